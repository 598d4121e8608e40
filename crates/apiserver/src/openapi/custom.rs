//! The definitions of custom kinds.
//!
//! Go clients refuse a whole document over one schema that they cannot read, so only keywords that are
//! known to be safe are published.

use itertools::Itertools;
use serde_json::{Map, Value, json};
use skerry_descriptions::{common_field, list_of};
use skerry_schema::openapi::Dialect;

use crate::catalog::{Served, WireKind};
use crate::storage::Parts;
use crate::value::ValueExt;

const OBJECT_META: &str = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta";
const LIST_META: &str = "io.k8s.apimachinery.pkg.apis.meta.v1.ListMeta";
const PRESERVE_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];

/// The definitions of a custom kind and of its list.
pub fn definitions(served: &Served, dialect: Dialect) -> [(String, Value); 2] {
    let (wire, list_kind) = (&served.wire, &served.resource.list_kind);
    let definition = served.definition.as_ref().and_then(|stored| stored.parse::<Value>(Parts::UNMANAGED).ok());
    let declared = definition.map(|definition| skerry_custom::openapi_schema(&definition, &wire.version));
    let kinds = [(&wire.kind, object(&declared.unwrap_or_default(), dialect)), (list_kind, list(wire, dialect))];
    kinds.map(|(kind, mut schema)| {
        schema["x-kubernetes-group-version-kind"] =
            json!([{"group": wire.group, "version": wire.version, "kind": kind}]);
        (name(wire, kind), schema)
    })
}

/// `com.example.v1.Widget`. Where a built-in type might have that name, it gets a suffix that no kind can have.
pub fn name(wire: &WireKind, kind: &str) -> String {
    let name = format!("{}.{}.{kind}", wire.group.rsplit('.').join("."), wire.version);
    let is_reserved = name.starts_with("io.k8s.api.") || (name.starts_with("io.k8s.") && name.contains(".pkg."));
    if is_reserved { name + "_custom" } else { name }
}

fn object(declared: &Value, dialect: Dialect) -> Value {
    let mut schema = publish(declared, dialect);
    schema["type"] = "object".into();
    if !is_opaque(declared, dialect) {
        add_header(&mut schema, OBJECT_META, dialect);
    }
    schema
}

fn list(wire: &WireKind, dialect: Dialect) -> Value {
    let item = dialect.reference(&name(wire, &wire.kind));
    let mut schema = json!({
        "description": list_of(&wire.kind),
        "type": "object",
        "required": ["items"],
        "properties": {"items": {"description": common_field("items"), "type": "array", "items": item}},
    });
    add_header(&mut schema, LIST_META, dialect);
    schema
}

fn add_header(schema: &mut Value, metadata: &str, dialect: Dialect) {
    let text = || json!({"type": "string"});
    for (name, mut property) in [("apiVersion", text()), ("kind", text()), ("metadata", dialect.field(metadata))] {
        property["description"] = common_field(name).into();
        schema["properties"][name] = property;
    }
}

/// v2 cannot allow `null` or undeclared fields, so it says nothing of the shape, lest clients refuse what is valid.
fn is_opaque(declared: &Value, dialect: Dialect) -> bool {
    dialect == Dialect::V2 && (declared["nullable"] == true || declared[PRESERVE_UNKNOWN] == true)
}

fn publish(declared: &Value, dialect: Dialect) -> Value {
    let is_opaque = is_opaque(declared, dialect);
    let keywords = declared.as_object().into_iter().flatten();
    let keywords = keywords.filter(|(key, _)| {
        !(is_opaque && matches!(key.as_str(), "type" | "properties" | "additionalProperties" | "items" | "required"))
    });
    let mut schema: Value = keywords.filter_map(|(key, value)| Some((key, keyword(key, value, dialect)?))).collect();
    if declared["x-kubernetes-embedded-resource"] == true && !is_opaque {
        add_header(&mut schema, OBJECT_META, dialect);
    }
    if schema["type"] == "array" && schema.get("items").is_none() {
        schema.remove("type");
    }
    if dialect == Dialect::V2
        && let Some(Value::Array(required)) = schema.get_mut("required")
    {
        // Clients take a `null` for a missing field, and know nothing of defaults.
        required.retain(|name| {
            let property = declared["properties"].get(name.text()).unwrap_or(&declared["additionalProperties"]);
            property["nullable"] != true && property.get("default").is_none()
        });
    }
    schema
}

fn keyword(key: &str, value: &Value, dialect: Dialect) -> Option<Value> {
    let is_v3 = dialect == Dialect::V3;
    let is_kept = match (key, value) {
        ("properties", Value::Object(properties)) => {
            let published = properties.iter().map(|(name, property)| (name.clone(), publish(property, dialect)));
            return Some(Map::from_iter(published).into());
        }
        ("items" | "additionalProperties", Value::Object(_)) => return Some(publish(value, dialect)),
        ("not", Value::Object(_)) if is_v3 => return Some(publish(value, dialect)),
        ("allOf" | "anyOf" | "oneOf", Value::Array(all)) if is_v3 => {
            return Some(all.iter().map(|one| publish(one, dialect)).collect());
        }
        ("default" | "example", _) | ("nullable", Value::Bool(_)) => is_v3,
        ("type", Value::String(name)) => TYPES.contains(&name.as_str()),
        ("required", Value::Array(names)) => names.iter().all(Value::is_string),
        ("enum", _) => value.is_array(),
        ("description" | "format" | "pattern" | "title", _) => value.is_string(),
        ("additionalProperties" | "exclusiveMaximum" | "exclusiveMinimum" | "uniqueItems", _) => value.is_boolean(),
        ("maximum" | "minimum" | "multipleOf", _) => value.is_number(),
        ("maxItems" | "minItems" | "maxLength" | "minLength" | "maxProperties" | "minProperties", _) => value.is_i64(),
        _ => key.starts_with("x-kubernetes-") && key != "x-kubernetes-group-version-kind",
    };
    is_kept.then(|| value.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn v2_drops_what_it_cannot_say_and_v3_keeps_it() {
        let text = json!({"type": "string"});
        for (declared, v2) in [
            (json!({"type": "string", "default": "a", "anyOf": [{"enum": ["a"]}]}), text.clone()),
            (json!({"type": "array", "items": text, "nullable": true, "minItems": 1}), json!({"minItems": 1})),
            (
                json!({"type": "object", "properties": {"a": text}, PRESERVE_UNKNOWN: true}),
                json!({PRESERVE_UNKNOWN: true}),
            ),
            (
                json!({"required": ["a", "b", "c"], "properties": {"a": text, "b": {"nullable": true}, "c": {"default": 1}}}),
                json!({"required": ["a"], "properties": {"a": text, "b": {}, "c": {}}}),
            ),
        ] {
            assert_eq!(publish(&declared, Dialect::V2), v2);
            assert_eq!(publish(&declared, Dialect::V3), declared);
        }
    }

    #[test]
    fn what_clients_cannot_read_is_not_published() {
        for declared in [
            json!({"$ref": "#/definitions/nowhere"}),
            json!({"type": "array"}),
            json!({"type": "array", "items": [{"type": "string"}]}),
            json!({"type": "null", "description": 1, "required": [1], "maxLength": 0.5, "properties": []}),
            json!("text"),
        ] {
            assert_eq!([Dialect::V2, Dialect::V3].map(|dialect| publish(&declared, dialect)), [json!({}), json!({})]);
        }
    }

    #[test]
    fn a_custom_kind_cannot_take_the_name_of_a_built_in_type() {
        let pod = WireKind::builtin("", "v1", "Pod");
        let named = |group: &str| name(&WireKind { group: group.into(), ..pod.clone() }, "Pod");
        assert_eq!(named("example.com"), "com.example.v1.Pod");
        assert_eq!(named("core.api.k8s.io"), "io.k8s.api.core.v1.Pod_custom");
    }
}
