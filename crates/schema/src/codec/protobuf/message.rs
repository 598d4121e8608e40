//! The messages of Argo CD's gRPC services, which travel without an envelope.

use serde_json::Value;

use super::{EncodeError, decode, encode};
use crate::builtin;
use crate::codec::DecodeError;
use crate::model::{Presence, StructRef, Type};

/// A message, whose JSON form is that of Argo CD's REST API. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Message {
    declared: StructRef,
    ty: Type,
}

impl Message {
    /// By its full name, such as `application.ApplicationQuery`. Argo CD's API types are in the package `v1alpha1`.
    pub fn named(name: &str) -> Option<Self> {
        let declared = StructRef::builtin(builtin::message(name)?);
        Some(Self { ty: Type::Struct(declared.clone()), declared })
    }

    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// Go sends every field that is not a pointer, set or not. Those that are zero are left out, unless JSON always
    /// has them. Fields with unknown tags are skipped.
    pub fn decode(&self, bytes: &[u8]) -> Result<Value, DecodeError> {
        let mut value = decode::object(&self.ty, bytes)?;
        drop_zeros(&self.ty, &mut value);
        Ok(value)
    }

    /// Skips unknown keys, and writes a required field that is absent as zero.
    pub fn encode(&self, value: &Value) -> Result<Vec<u8>, EncodeError> {
        encode::object(&self.declared, value)
    }
}

/// Returns whether `value` is Go's zero value of its type.
fn drop_zeros(ty: &Type, value: &mut Value) -> bool {
    match (ty, value) {
        (Type::Struct(declared), Value::Object(object)) => {
            let mut is_all_zero = true;
            object.retain(|name, value| {
                let Some(field) = declared.field(name).filter(|_| !value.is_null()) else { return false };
                let is_zero = drop_zeros(&field.ty, value) && field.presence != Presence::Optional;
                is_all_zero &= is_zero;
                !is_zero || field.presence == Presence::Always
            });
            is_all_zero
        }
        (Type::List(list), Value::Array(items)) => {
            items.iter_mut().for_each(|item| _ = drop_zeros(&list.item, item));
            items.is_empty()
        }
        (Type::Map(map), Value::Object(entries)) => {
            entries.values_mut().for_each(|entry| _ = drop_zeros(&map.value, entry));
            entries.is_empty()
        }
        (_, value) => *value == false || *value == 0 || *value == "",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn round_trip(name: &str, value: &Value) -> Value {
        let message = Message::named(name).unwrap();
        message.decode(&message.encode(value).unwrap()).unwrap()
    }

    #[test]
    fn only_the_zeros_of_pointers_and_of_mandatory_fields_stay() {
        let sent = json!({
            "kind": "Application",
            "metadata": {"name": "web", "generation": 0, "uid": ""},
            "spec": {
                "project": "",
                "destination": {"server": "", "namespace": "web"},
                "source": {"repoURL": "r", "path": "", "directory": {"jsonnet": {}, "recurse": false}},
                "syncPolicy": {"automated": {"enabled": false}},
                "revisionHistoryLimit": 0,
            },
            "status": {"sync": {"status": "", "comparedTo": {"destination": {}}}, "health": {}},
        });
        let spec = json!({
            "project": "",
            "destination": {"namespace": "web"},
            "source": {"repoURL": "r", "directory": {}},
            "syncPolicy": {"automated": {"enabled": false}},
            "revisionHistoryLimit": 0,
        });
        assert_eq!(round_trip("v1alpha1.Application", &sent), json!({"metadata": {"name": "web"}, "spec": spec}));
    }

    #[test]
    fn required_fields_are_always_written() {
        let bytes = Message::named("application.LogEntry").unwrap().encode(&json!({"last": true})).unwrap();
        assert_eq!(bytes, [0x0a, 0, 0x12, 0, 0x18, 1, 0x22, 0, 0x2a, 0]);
    }

    #[test]
    fn inlined_structs_times_and_raw_values_survive() {
        let tree = json!({"nodes": [{"kind": "Pod", "name": "a", "createdAt": "2026-01-02T03:04:05Z"}]});
        assert_eq!(round_trip("v1alpha1.ApplicationTree", &tree), tree);
        let source = json!({"repoURL": "r", "helm": {"valuesObject": {"replicas": 0, "tag": null}}});
        assert_eq!(round_trip("v1alpha1.ApplicationSource", &source), source);
        assert_eq!(round_trip("google.protobuf.Empty", &json!({"a": 1})), json!({}));
    }

    #[test]
    fn what_does_not_fit_is_refused() {
        let query = Message::named("application.ApplicationQuery").unwrap();
        assert_eq!(query.decode(b"\x0a\x03web").unwrap(), json!({"name": "web"}));
        assert!(query.decode(b"\x0a\x09web").is_err());
        assert_eq!(query.encode(&json!({"name": 1})), Err(EncodeError::Mismatch("name".to_owned())));
        assert!(Message::named("io.k8s.api.core.v1.Pod").is_none());
    }
}
