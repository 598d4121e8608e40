//! Validation rules in the Common Expression Language.
//!
//! Parsing and the function library are kube-cel's. Expressions are walked here, because its interpreter has no
//! limit on time or memory, and copies a value at each step into it.

mod check;
mod eval;
mod library;
mod rule;
mod syntax;
mod values;

pub use check::Context;
pub use rule::{MAX_OBJECT_STEPS, REASONS, Rule, validate};
