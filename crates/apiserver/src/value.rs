//! Short ways to read and edit the JSON form of an object.

use jiff::Timestamp;
use serde_json::Value;

pub trait ValueExt {
    /// The string, or `""` for anything else.
    fn text(&self) -> &str;

    /// The items, or none for anything but a list.
    fn items(&self) -> &[Value];

    fn items_mut(&mut self) -> &mut [Value];

    fn remove(&mut self, key: &str) -> Option<Value>;

    /// Makes `key` what it is in `source`, where it may be absent.
    fn copy_field(&mut self, key: &str, source: &Value);

    /// Appends to a list, which it creates if need be.
    fn push(&mut self, item: Value);
}

impl ValueExt for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn items_mut(&mut self) -> &mut [Value] {
        self.as_array_mut().map_or(&mut [], Vec::as_mut_slice)
    }

    fn remove(&mut self, key: &str) -> Option<Value> {
        self.as_object_mut()?.remove(key)
    }

    fn copy_field(&mut self, key: &str, source: &Value) {
        match source.get(key) {
            Some(value) => self[key] = value.clone(),
            None => drop(self.remove(key)),
        }
    }

    fn push(&mut self, item: Value) {
        match self {
            Value::Array(items) => items.push(item),
            other => *other = Value::Array(vec![item]),
        }
    }
}

/// A time as the API writes it: UTC, in whole seconds.
pub fn format_time(time: Timestamp) -> String {
    format!("{time:.0}")
}

/// Puts `condition`, as of `now`, in place of the one of its type in the object's status.
pub fn set_condition(object: &mut Value, mut condition: Value, now: Timestamp) {
    condition["lastTransitionTime"] = format_time(now).into();
    let conditions = &mut object["status"]["conditions"];
    match conditions.items_mut().iter_mut().find(|known| known["type"] == condition["type"]) {
        Some(known) => *known = condition,
        None => conditions.push(condition),
    }
}
