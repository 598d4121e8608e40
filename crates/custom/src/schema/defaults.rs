//! Fills in a schema's defaults.

use serde_json::Value;

use super::Node;
use crate::budget::{Budget, text_steps};

/// A large default in each item of a long list would take memory without bound. An object that reaches this limit is
/// too large to store anyway, since a step stands for at least two bytes of JSON.
const MAX_ADDED_STEPS: usize = 800_000;

impl Node {
    pub fn apply_defaults(&self, value: &mut Value) {
        self.fill(value, &Budget::new(MAX_ADDED_STEPS));
    }

    fn fill(&self, value: &mut Value, budget: &Budget) {
        if value.is_null()
            && !self.nullable
            && let Some(default) = self.copy_default(budget)
        {
            *value = default;
        }
        if !self.has_defaults || budget.is_exhausted() {
            return;
        }
        match (value, &self.items) {
            (Value::Object(object), _) => {
                for name in &self.defaulted {
                    if !object.contains_key(&**name)
                        && budget.spend(text_steps(name.len()))
                        && let Some(default) = self.properties[name].copy_default(budget)
                    {
                        object.insert(name.to_string(), default);
                    }
                }
                for (key, value) in object {
                    if let Some(child) = self.child(key) {
                        child.fill(value, budget);
                    }
                }
            }
            (Value::Array(items), Some(schema)) => items.iter_mut().for_each(|item| schema.fill(item, budget)),
            _ => {}
        }
    }

    fn copy_default(&self, budget: &Budget) -> Option<Value> {
        let (value, steps) = self.default.as_deref()?;
        budget.spend(*steps).then(|| value.clone())
    }
}
