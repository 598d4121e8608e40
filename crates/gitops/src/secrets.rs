//! Keeps the values of Secrets out of whatever is shown.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Map, Value};
use skerry_kinds::toolkit::Json;

use crate::diff::LAST_APPLIED;

const FIELDS: [&str; 2] = ["data", "stringData"];
const MASK: &str = "++++++++";

fn is_secret(object: &Value) -> bool {
    object["kind"] == "Secret" && !object.text("apiVersion").contains('/')
}

pub fn hide_secret(object: &mut Value) {
    hide_secrets(&mut [object]);
}

/// Masks several states of one object. Equal values get equal masks, so a diff still shows which keys changed.
pub fn hide_secrets(states: &mut [&mut Value]) {
    let mut seen = foldhash::HashMap::<String, Vec<Value>>::default();
    for state in states.iter_mut().filter(|state| is_secret(state)) {
        mask(state, &mut |key, value| {
            let values = seen.entry(key.to_owned()).or_default();
            let position = values.iter().position(|known| *known == value).unwrap_or(values.len());
            values.extend((position == values.len()).then_some(value));
            format!("{MASK}{}", "++++".repeat(position))
        });
        if let Some(applied) = state.at_mut("metadata.annotations").and_then(|all| all.get_mut(LAST_APPLIED)) {
            let parsed = serde_json::from_str(applied.as_str().unwrap_or_default());
            *applied = without_values(parsed.ok().filter(is_secret).unwrap_or(Map::new().into())).to_string().into();
        }
    }
}

/// A Secret's keys alone, which is all that a later three-way merge needs. Other objects stay whole.
pub fn without_values(mut object: Value) -> Value {
    if is_secret(&object) {
        mask(&mut object, &mut |_, _| MASK.into());
    }
    object
}

fn mask(secret: &mut Value, replace: &mut dyn FnMut(&str, Value) -> String) {
    for field in FIELDS {
        match secret.get_mut(field) {
            Some(Value::Object(entries)) => {
                entries.iter_mut().for_each(|(key, value)| *value = replace(key, value.take()).into());
            }
            Some(Value::Null) | None => {}
            Some(malformed) => *malformed = MASK.into(),
        }
    }
}

/// Moves `stringData` into `data`, as the server would, so that a manifest can be compared with the live object.
pub fn encode_string_data(object: &mut Value) {
    let is_plain = object["stringData"].as_object().is_some_and(|entries| entries.values().all(Value::is_string));
    if !is_secret(object) || !is_plain || !(object["data"].is_null() || object["data"].is_object()) {
        return;
    }
    let plain = object.unset("stringData").unwrap_or_default();
    for (key, text) in plain.as_object().into_iter().flatten() {
        object["data"][key] = BASE64_STANDARD.encode(text.as_str().unwrap_or_default()).into();
    }
}

/// Takes a Secret's values out of the server's complaint about it.
pub fn scrub(mut message: String, object: &Value) -> String {
    /// Anything shorter would match in the message's own words.
    const SHORTEST: usize = 3;
    for field in FIELDS.map(|field| &object[field]).into_iter().filter(|_| is_secret(object)) {
        let values = field.as_object().map_or_else(|| vec![field], |entries| entries.values().collect());
        for value in values.into_iter().filter(|value| !value.is_null()) {
            let quoted = value.to_string();
            for text in [quoted.trim_matches('"'), value.as_str().unwrap_or_default()] {
                if text.len() >= SHORTEST {
                    message = message.replace(text, MASK);
                }
            }
        }
    }
    message
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn secret(data: Value) -> Value {
        json!({"apiVersion": "v1", "kind": "Secret", "data": data})
    }

    #[test]
    fn masks_differ_exactly_where_values_do() {
        let (mut old, mut new) = (secret(json!({"a": "b25l", "b": "dHdv"})), secret(json!({"a": "b25l", "b": "bmV3"})));
        let applied = json!({"apiVersion": "v1", "kind": "Secret", "stringData": {"a": "hunter2"}});
        old["metadata"] = json!({"annotations": {LAST_APPLIED: applied.to_string()}});
        hide_secrets(&mut [&mut old, &mut new]);
        assert_eq!(old["data"], json!({"a": MASK, "b": MASK}));
        assert_eq!(new["data"], json!({"a": MASK, "b": "++++++++++++"}));
        assert!(!old.to_string().contains("hunter2"), "{old}");
    }

    #[test]
    fn malformed_values_stay_out_of_messages() {
        let message = scrub("data.pin: 123456 is no string".into(), &secret(json!({"pin": 123456})));
        assert_eq!(message, "data.pin: ++++++++ is no string");
        assert_eq!(without_values(secret("hunter2".into()))["data"], MASK);
    }
}
