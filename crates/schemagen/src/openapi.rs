//! The facts that only OpenAPI documents hold.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::Value;

#[derive(Default)]
pub struct Definitions(BTreeMap<String, Value>);

impl Definitions {
    /// Adds the definitions of a v2 or v3 document that are not known yet.
    pub fn add(&mut self, json: &[u8]) -> Result<()> {
        let document: Value = serde_json::from_slice(json)?;
        let definitions = document["definitions"].as_object().or(document["components"]["schemas"].as_object());
        for (name, definition) in definitions.context("the document defines no schemas")? {
            self.0.entry(name.clone()).or_insert_with(|| definition.clone());
        }
        Ok(())
    }

    pub fn is_atomic(&self, name: &str) -> bool {
        self.get(name)["x-kubernetes-map-type"] == "atomic"
    }

    /// The table's attributes for a field. A merged list with no declared type is keyed as strategic merge keys it.
    pub fn attributes(&self, name: &str, field: &str, merged: bool, merge_key: Option<&str>) -> Vec<String> {
        let definition = self.get(name);
        let property = &definition["properties"][field];
        let mut words = Vec::new();
        if strings(&definition["required"]).contains(&field) {
            words.push("required".to_owned());
        }
        if let Some(default) = property.get("default").filter(|default| !default.is_object()) {
            words.push(format!("default={default}"));
        }
        words.extend(property["x-kubernetes-map-type"].as_str().map(str::to_owned));
        match (property["x-kubernetes-list-type"].as_str(), merged, merge_key) {
            (Some("map"), ..) => {
                words.push(format!("keys={}", strings(&property["x-kubernetes-list-map-keys"]).join(",")));
            }
            (None, true, Some(key)) => words.push(format!("keys={key}")),
            (Some("set"), ..) | (None, true, None) => words.push("set".to_owned()),
            _ => {}
        }
        words
    }

    pub fn get(&self, name: &str) -> &Value {
        self.0.get(name).unwrap_or(&Value::Null)
    }
}

fn strings(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_first_document_decides_and_merge_keys_stand_in_for_list_types() {
        let ports = json!({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["port", "protocol"]});
        let current = json!({"components": {"schemas": {"A": {"properties": {"ports": ports}}}}});
        let retired = json!({"definitions": {"A": {"required": ["ports"]}, "B": {"required": ["ports"]}}});
        let mut definitions = Definitions::default();
        for document in [current, retired] {
            definitions.add(document.to_string().as_bytes()).unwrap();
        }
        assert_eq!(definitions.attributes("A", "ports", true, Some("port")), ["keys=port,protocol"]);
        assert_eq!(definitions.attributes("B", "ports", true, Some("port")), ["required", "keys=port"]);
        assert_eq!(definitions.attributes("B", "names", true, None), ["set"]);
    }
}
