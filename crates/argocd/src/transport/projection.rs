//! The `fields` parameter: dotted paths to keep or, after a leading `-`, to drop. Lists are seen through.

use serde_json::Value;

#[derive(Clone)]
pub struct Projection {
    paths: Vec<String>,
    excludes: bool,
}

impl Projection {
    pub fn parse(text: &str) -> Option<Self> {
        let (paths, excludes) = text.strip_prefix('-').map_or((text, false), |paths| (paths, true));
        (!paths.is_empty()).then(|| Self { paths: paths.split(',').map(String::from).collect(), excludes })
    }

    pub fn apply(&self, value: &mut Value) {
        self.narrow(value, &self.paths.iter().map(String::as_str).collect::<Vec<_>>());
    }

    fn narrow(&self, value: &mut Value, paths: &[&str]) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.narrow(item, paths)),
            Value::Object(fields) => fields.retain(|name, field| {
                if paths.contains(&name.as_str()) {
                    return !self.excludes;
                }
                let below: Vec<_> =
                    paths.iter().filter_map(|path| path.strip_prefix(name)?.strip_prefix('.')).collect();
                if below.is_empty() {
                    return self.excludes;
                }
                self.narrow(field, &below);
                true
            }),
            _ => {}
        }
    }
}
