//! Bounds work whose amount is the product of two things that users write, such as a schema and an object.

use std::cell::Cell;

use serde_json::Value;

/// How many bytes of text count as one step.
const BYTES_PER_STEP: usize = 16;

/// The steps that are left. A step takes some tens of nanoseconds, and as many bytes.
pub struct Budget(Cell<Option<usize>>);

impl Budget {
    pub fn new(steps: usize) -> Self {
        Self(Cell::new(Some(steps)))
    }

    /// Whether there was enough. Once there was not, there never is again.
    pub fn spend(&self, steps: usize) -> bool {
        self.0.set(self.0.get().and_then(|left| left.checked_sub(steps)));
        !self.is_exhausted()
    }

    pub fn left(&self) -> usize {
        self.0.get().unwrap_or(0)
    }

    pub fn is_exhausted(&self) -> bool {
        self.0.get().is_none()
    }
}

pub fn text_steps(bytes: usize) -> usize {
    1 + bytes / BYTES_PER_STEP
}

/// The steps that it takes to copy or compare a value.
pub fn value_steps(value: &Value) -> usize {
    match value {
        Value::String(text) => text_steps(text.len()),
        Value::Array(items) => 1 + items.iter().map(value_steps).sum::<usize>(),
        Value::Object(entries) => {
            1 + entries.iter().map(|(key, value)| text_steps(key.len()) + value_steps(value)).sum::<usize>()
        }
        _ => 1,
    }
}
