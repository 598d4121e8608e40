//! JSON patch, merge patch and strategic merge patch.
//!
//! A patch that fails may have been applied in part, so patch a copy.

mod list_order;
mod operations;
mod strategic;
#[cfg(test)]
mod tests;

use serde_json::Value;

pub use self::operations::json;
pub use self::strategic::strategic;

const MAX_OPERATIONS: usize = 10_000;

/// Why a patch was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatchError {
    #[error("cannot decode the patch: {0}")]
    Malformed(String),
    #[error("cannot apply operation {index} of the JSON patch, at {path:?}: {problem}")]
    Operation { index: usize, path: String, problem: &'static str },
    #[error("the allowed maximum operations in a JSON patch is {MAX_OPERATIONS}, got {0}")]
    TooManyOperations(usize),
    #[error("cannot apply the patch: it goes over the same lists too many times")]
    TooRepetitive,
}

impl PatchError {
    /// Whether the patch is wrong whatever it is applied to (400), as opposed to not fitting the object (422).
    pub fn is_malformed(&self) -> bool {
        matches!(self, Self::Malformed(_))
    }

    /// Whether the patch was refused for its size (413).
    pub fn is_too_large(&self) -> bool {
        matches!(self, Self::TooManyOperations(_) | Self::TooRepetitive)
    }

    fn not_an_object() -> Self {
        Self::Malformed("it must be a JSON object".into())
    }
}

/// Applies a JSON merge patch (RFC 7386).
pub fn merge(target: &mut Value, patch: &Value) -> Result<(), PatchError> {
    if !patch.is_object() {
        return Err(PatchError::not_an_object());
    }
    json_patch::merge(target, patch);
    Ok(())
}

/// What a patch may still spend, so that a small one cannot cause unbounded work.
struct Allowance(usize);

impl Allowance {
    /// Whether there was enough left.
    #[must_use]
    fn spend(&mut self, cost: usize) -> bool {
        self.0.checked_sub(cost).map(|left| self.0 = left).is_some()
    }
}
