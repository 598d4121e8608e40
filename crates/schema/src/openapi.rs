//! Schemas as OpenAPI v3 definitions.

use serde_json::{Map, Value, json};

use crate::builtin;
use crate::model::{Field, List, ListType, Schema, Struct, StructRef, Type};

const PRESERVE_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
const MAP_TYPE: &str = "x-kubernetes-map-type";

/// The `components.schemas` of a document about `roots`: them, and every named type that they reach.
///
/// Each is under its [`Schema::definition_name`]; an anonymous root has no definition of its own.
pub fn definitions(roots: &[Schema]) -> Map<String, Value> {
    let mut definitions = Definitions::default();
    for root in roots {
        definitions.describe(root.root());
    }
    while let Some(named) = definitions.pending.pop() {
        if !definitions.done.contains_key(named.name()) {
            let definition = definitions.define(&named);
            definitions.done.insert(named.name().to_owned(), definition);
        }
    }
    definitions.done
}

#[derive(Default)]
struct Definitions {
    done: Map<String, Value>,
    pending: Vec<StructRef>,
}

impl Definitions {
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
            Type::Time => self.shared("apis.meta.v1.Time", || json!({"type": "string", "format": "date-time"})),
            Type::MicroTime => {
                self.shared("apis.meta.v1.MicroTime", || json!({"type": "string", "format": "date-time"}))
            }
            Type::Quantity => {
                self.shared("api.resource.Quantity", || json!({"oneOf": [{"type": "string"}, {"type": "number"}]}))
            }
            Type::IntOrString => self.shared(
                "util.intstr.IntOrString",
                || json!({"format": "int-or-string", "oneOf": [{"type": "integer"}, {"type": "string"}]}),
            ),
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
            Type::Struct(named) => {
                self.pending.push(named.clone());
                reference(named.name())
            }
        }
    }

    fn shared(&mut self, name: &str, definition: fn() -> Value) -> Value {
        let name = format!("io.k8s.apimachinery.pkg.{name}");
        self.done.entry(&name).or_insert_with(definition);
        reference(&name)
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
        if let Some(default) = &field.default {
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

/// Wrapped, because OpenAPI ignores whatever stands beside a `$ref`.
fn reference(name: &str) -> Value {
    json!({"allOf": [{"$ref": format!("#/components/schemas/{name}")}]})
}

#[cfg(test)]
mod tests {
    use super::*;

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
        let found = Value::from(definitions(&roots));
        let text = found.to_string();
        let targets: Vec<&str> =
            text.split("#/components/schemas/").skip(1).filter_map(|rest| rest.split('"').next()).collect();
        assert!(targets.len() > 1000);
        for target in targets {
            assert!(found[target].is_object(), "{target}");
        }
    }
}
