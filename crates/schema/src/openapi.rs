//! Schemas as OpenAPI definitions.

use std::collections::{HashSet, VecDeque};

use serde_json::{Value, json};

use crate::builtin;
use crate::model::{Field, List, ListType, Struct, StructRef, Type};

const PRESERVE_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
const MAP_TYPE: &str = "x-kubernetes-map-type";

/// A version of OpenAPI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    V2,
    V3,
}

impl Dialect {
    pub fn reference(self, name: &str) -> Value {
        match self {
            Self::V2 => json!({"$ref": format!("#/definitions/{name}")}),
            Self::V3 => json!({"$ref": format!("#/components/schemas/{name}")}),
        }
    }

    /// A reference that other keywords may join. v3 ignores whatever stands beside a `$ref`, so there it is wrapped.
    pub fn field(self, name: &str) -> Value {
        match self {
            Self::V2 => self.reference(name),
            Self::V3 => json!({"allOf": [self.reference(name)]}),
        }
    }
}

/// The definitions of some types and of every named type that they reach, each after one that refers to it.
///
/// Each comes with its name; an anonymous root has no definition of its own.
pub struct Definitions {
    dialect: Dialect,
    seen: HashSet<String>,
    pending: VecDeque<(String, Pending)>,
}

enum Pending {
    Struct(StructRef),
    Scalar(Value),
}

impl Iterator for Definitions {
    type Item = (String, Value);

    fn next(&mut self) -> Option<Self::Item> {
        Some(match self.pending.pop_front()? {
            (name, Pending::Struct(named)) => (name, self.define(&named)),
            (name, Pending::Scalar(definition)) => (name, definition),
        })
    }
}

impl Definitions {
    pub fn new(roots: Vec<Type>, dialect: Dialect) -> Self {
        let mut definitions = Self { dialect, seen: HashSet::new(), pending: VecDeque::new() };
        for root in &roots {
            definitions.describe(root);
        }
        definitions
    }

    fn define(&mut self, named: &Struct) -> Value {
        // A field may hold its own variant of a built-in struct; the definition is the shared one.
        let Some(entry) = builtin::named(&named.name) else { return self.object(named) };
        let mut definition = self.object(entry.get());
        let kinds: Vec<Value> = entry
            .kinds()
            .map(|[group, version, kind]| json!({"group": group, "version": version, "kind": kind}))
            .collect();
        if !kinds.is_empty() {
            definition["x-kubernetes-group-version-kind"] = kinds.into();
        }
        definition
    }

    fn describe(&mut self, ty: &Type) -> Value {
        match ty {
            Type::Bool => json!({"type": "boolean"}),
            Type::Int32 => json!({"type": "integer", "format": "int32"}),
            Type::Int64 => json!({"type": "integer", "format": "int64"}),
            Type::Number => json!({"type": "number", "format": "double"}),
            Type::String => json!({"type": "string"}),
            Type::Bytes => json!({"type": "string", "format": "byte"}),
            Type::Time => self.scalar("apis.meta.v1.Time", Some("date-time"), None),
            Type::MicroTime => self.scalar("apis.meta.v1.MicroTime", Some("date-time"), None),
            Type::Quantity => self.scalar("api.resource.Quantity", None, Some("number")),
            Type::IntOrString => self.scalar("util.intstr.IntOrString", Some("int-or-string"), Some("integer")),
            Type::Raw | Type::Union(_) => json!({PRESERVE_UNKNOWN: true}),
            Type::List(list) => self.list(list),
            Type::Map(map) => {
                let mut described = json!({"type": "object", "additionalProperties": self.describe(&map.value)});
                if map.atomic {
                    described[MAP_TYPE] = "atomic".into();
                }
                described
            }
            Type::Struct(anonymous) if anonymous.name().is_empty() => self.object(anonymous),
            Type::Struct(named) => self.refer(named.name(), Pending::Struct(named.clone())),
        }
    }

    /// A named string, which may also be written as `other_type`. Clients of v2 take any scalar for a string.
    fn scalar(&mut self, name: &str, format: Option<&str>, other_type: Option<&str>) -> Value {
        let mut definition = match other_type.filter(|_| self.dialect == Dialect::V3) {
            Some(other) => json!({"oneOf": [{"type": other}, {"type": "string"}]}),
            None => json!({"type": "string"}),
        };
        if let Some(format) = format {
            definition["format"] = format.into();
        }
        self.refer(&format!("io.k8s.apimachinery.pkg.{name}"), Pending::Scalar(definition))
    }

    fn refer(&mut self, name: &str, definition: Pending) -> Value {
        if self.seen.insert(name.to_owned()) {
            self.pending.push_back((name.to_owned(), definition));
        }
        self.dialect.field(name)
    }

    fn list(&mut self, list: &List) -> Value {
        let mut described = json!({"type": "array", "items": self.describe(&list.item)});
        described["x-kubernetes-list-type"] = match &list.list_type {
            ListType::Atomic => "atomic".into(),
            ListType::Set => "set".into(),
            ListType::Map(keys) => {
                described["x-kubernetes-list-map-keys"] = json!(keys);
                "map".into()
            }
        };
        described
    }

    fn object(&mut self, declared: &Struct) -> Value {
        let mut described = json!({"type": "object"});
        for field in declared.fields() {
            described["properties"][&*field.name] = self.property(field);
        }
        let required: Vec<&str> =
            declared.fields().iter().filter(|field| field.required).map(|field| &*field.name).collect();
        if !required.is_empty() {
            described["required"] = required.into();
        }
        if declared.atomic {
            described[MAP_TYPE] = "atomic".into();
        }
        if declared.preserve_unknown {
            described[PRESERVE_UNKNOWN] = true.into();
        }
        described
    }

    fn property(&mut self, field: &Field) -> Value {
        let mut described = self.describe(&field.ty);
        if let (Some(default), Dialect::V3) = (&field.default, self.dialect) {
            described["default"] = default.clone();
        }
        if field.atomic {
            described[MAP_TYPE] = "atomic".into();
        }
        let patch = &field.patch;
        let strategies = [(patch.merge, "merge"), (patch.retain_keys, "retainKeys"), (patch.replace, "replace")];
        let strategies: Vec<&str> = strategies.into_iter().filter_map(|(set, name)| set.then_some(name)).collect();
        if !strategies.is_empty() {
            described["x-kubernetes-patch-strategy"] = strategies.join(",").into();
        }
        if let Some(key) = &patch.merge_key {
            described["x-kubernetes-patch-merge-key"] = json!(key);
        }
        described
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Schema;

    fn definitions(roots: &[Schema]) -> Value {
        Definitions::new(roots.iter().map(|root| root.root().clone()).collect(), Dialect::V3).collect()
    }

    #[test]
    fn definitions_carry_what_kubectl_merges_by() {
        let found = definitions(&[Schema::builtin("extensions", "v1beta1", "Deployment").unwrap()]);
        let kinds = &found["io.k8s.api.extensions.v1beta1.Deployment"]["x-kubernetes-group-version-kind"];
        assert_eq!(*kinds, json!([{"group": "extensions", "version": "v1beta1", "kind": "Deployment"}]));
        let pod = &found["io.k8s.api.core.v1.PodSpec"];
        assert_eq!(pod["required"], json!(["containers"]));
        let volumes = json!({
            "type": "array",
            "items": {"allOf": [{"$ref": "#/components/schemas/io.k8s.api.core.v1.Volume"}]},
            "x-kubernetes-list-type": "map",
            "x-kubernetes-list-map-keys": ["name"],
            "x-kubernetes-patch-strategy": "merge,retainKeys",
            "x-kubernetes-patch-merge-key": "name",
        });
        assert_eq!(pod["properties"]["volumes"], volumes);
    }

    #[test]
    fn every_reference_resolves() {
        let kinds = builtin::entries().iter().flat_map(builtin::Entry::kinds);
        let roots: Vec<Schema> =
            kinds.map(|[group, version, kind]| Schema::builtin(group, version, kind).unwrap()).collect();
        let found = definitions(&roots);
        let text = found.to_string();
        let targets: Vec<&str> =
            text.split("#/components/schemas/").skip(1).filter_map(|rest| rest.split('"').next()).collect();
        assert!(targets.len() > 1000);
        for target in targets {
            assert!(found[target].is_object(), "{target}");
        }
    }
}
