//! The part of an object that a write may change.

use serde_json::Value;

use crate::catalog::Served;
use crate::value::ValueExt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Everything but a status that has a subresource of its own.
    Whole,
    Status,
    /// The finalizers in a Namespace's spec.
    Finalizers,
    /// The ephemeral containers in a Pod's spec.
    EphemeralContainers,
}

impl Part {
    /// The top-level fields of `object` that a write to this part cannot change.
    pub fn fixed_fields(self, served: &Served, object: &Value) -> Vec<String> {
        let keys = object.as_object().into_iter().flatten().map(|(key, _)| key);
        match self {
            Self::Status => keys.filter(|key| !["metadata", "status"].contains(&key.as_str())).cloned().collect(),
            _ if served.version.has_status => vec!["status".to_owned()],
            _ => Vec::new(),
        }
    }

    /// Takes back the changes in `new` that lie outside this part.
    pub fn confine(self, served: &Served, new: &mut Value, old: &Value) {
        if self == Self::EphemeralContainers {
            return skerry_kinds::prepare_ephemeral_containers_update(new, old);
        }
        for key in [self.fixed_fields(served, old), self.fixed_fields(served, new)].concat() {
            if new.get(&key) != old.get(&key) {
                new.copy_field(&key, old);
            }
        }
    }

    pub fn prepare(self, served: &Served, new: &mut Value, old: &Value) {
        match self {
            Self::Whole => served.strategy().prepare_update(new, old),
            Self::Status => served.strategy().prepare_status_update(new, old),
            Self::Finalizers | Self::EphemeralContainers => {}
        }
    }
}
