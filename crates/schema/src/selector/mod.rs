//! Label and field selectors.

mod fields;
mod labels;
mod parse;
#[cfg(test)]
mod tests;

pub use fields::{FieldRequirement, FieldSelector};
pub use labels::{LabelRequirement, LabelSelector, Operator};

/// Why a selector was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SelectorError {
    #[error("unable to parse requirement: found '{found}', expected: {expected}")]
    Unexpected { found: String, expected: &'static str },
    #[error("invalid label key {key:?}: {problem}")]
    Key { key: String, problem: String },
    #[error("invalid values for the label {key:?}: {problem}")]
    Values { key: String, problem: String },
    #[error("{0:?} is not a valid label selector operator")]
    Operator(String),
    #[error("invalid label selector: {0}")]
    Shape(String),
    #[error("invalid field selector: {term:?} {problem}")]
    FieldTerm { term: String, problem: &'static str },
}
