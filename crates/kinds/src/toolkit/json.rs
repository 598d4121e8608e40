//! Reads and edits values by dotted paths, such as `spec.template.metadata`.

use serde_json::{Map, Value};

/// Reading what is absent gives the zero value, as it would from upstream's Go struct.
///
/// Map keys that users choose may hold dots: index with `value[key]` for those.
pub trait Json {
    fn at(&self, path: &str) -> &Value;
    fn at_mut(&mut self, path: &str) -> Option<&mut Value>;

    /// The place at `path`, made with its parents if need be. A new place holds null.
    fn place(&mut self, path: &str) -> &mut Value;

    /// Removes a field and gives it back.
    fn unset(&mut self, path: &str) -> Option<Value>;

    fn has(&self, path: &str) -> bool {
        !self.at(path).is_null()
    }

    fn text(&self, path: &str) -> &str {
        self.at(path).as_str().unwrap_or_default()
    }

    fn int(&self, path: &str) -> i64 {
        self.at(path).as_i64().unwrap_or_default()
    }

    fn flag(&self, path: &str) -> bool {
        self.at(path).as_bool().unwrap_or_default()
    }

    fn list(&self, path: &str) -> &[Value] {
        self.at(path).as_array().map_or(&[], Vec::as_slice)
    }

    fn list_mut(&mut self, path: &str) -> &mut [Value] {
        self.at_mut(path).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
    }

    fn texts<'v>(&'v self, path: &str) -> impl Iterator<Item = &'v str> {
        self.list(path).iter().filter_map(Value::as_str)
    }

    fn entries<'v>(&'v self, path: &str) -> impl Iterator<Item = (&'v str, &'v Value)> {
        self.at(path).as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
    }

    fn set(&mut self, path: &str, value: impl Into<Value>) {
        *self.place(path) = value.into();
    }

    /// The default of a pointer field, where zero is a value like any other.
    fn set_default(&mut self, path: &str, value: impl Into<Value>) {
        if !self.has(path) {
            self.set(path, value);
        }
    }

    /// The default of a string that is present even when it is empty.
    fn set_if_empty(&mut self, path: &str, value: &str) {
        if self.text(path).is_empty() {
            self.set(path, value);
        }
    }

    /// For a list that is shown even when it is empty: upstream's store does not tell an empty one from none.
    fn null_if_empty(&mut self, path: &str) {
        if self.at(path).as_array().is_some_and(Vec::is_empty) {
            self.set(path, Value::Null);
        }
    }

    /// Gives `path` what it holds in `source`, which may be nothing.
    fn copy_from(&mut self, source: &Value, path: &str) {
        match source.at(path) {
            Value::Null => drop(self.unset(path)),
            value => self.set(path, value.clone()),
        }
    }

    fn rename(&mut self, from: &str, to: &str) {
        if let Some(value) = self.unset(from) {
            self.set(to, value);
        }
    }

    /// Edits the value at `path` if there is one.
    fn edit(&mut self, path: &str, edit: impl FnOnce(&mut Value)) {
        if let Some(value) = self.at_mut(path) {
            edit(value);
        }
    }

    /// Sets one entry of the map at `path`.
    fn set_entry(&mut self, path: &str, key: &str, value: impl Into<Value>) {
        as_map(self.place(path)).insert(key.to_owned(), value.into());
    }

    /// Removes one entry of the map at `path`, and the map with its last entry.
    fn unset_entry(&mut self, path: &str, key: &str) -> Option<Value> {
        let map = self.at_mut(path)?.as_object_mut()?;
        let removed = map.remove(key)?;
        if map.is_empty() {
            self.unset(path);
        }
        Some(removed)
    }
}

impl Json for Value {
    fn at(&self, path: &str) -> &Value {
        names(path).try_fold(self, |value, name| member(value.as_object()?, name)).unwrap_or(&Value::Null)
    }

    fn at_mut(&mut self, path: &str) -> Option<&mut Value> {
        names(path).try_fold(self, |value, name| value.get_mut(name)).filter(|value| !value.is_null())
    }

    fn place(&mut self, path: &str) -> &mut Value {
        names(path).fold(self, |value, name| as_map(value).entry(name).or_insert(Value::Null))
    }

    fn unset(&mut self, path: &str) -> Option<Value> {
        let (parent, name) = match path.rsplit_once('.') {
            Some((parent, name)) => (self.at_mut(parent)?, name),
            None => (self, path),
        };
        parent.as_object_mut()?.remove(name)
    }
}

/// `split` with a character sets up a search that costs more than these few bytes do.
fn names(path: &str) -> impl Iterator<Item = &str> {
    path.split(['.'])
}

/// Most names that are asked for are absent from a small object, which their lengths show without comparing a byte.
fn member<'v>(object: &'v Map<String, Value>, name: &str) -> Option<&'v Value> {
    match object.len() {
        ..=24 => object.iter().find(|(key, _)| *key == name).map(|(_, value)| value),
        _ => object.get(name),
    }
}

fn as_map(value: &mut Value) -> &mut Map<String, Value> {
    match value {
        Value::Object(map) => map,
        other => {
            *other = Map::new().into();
            as_map(other)
        }
    }
}
