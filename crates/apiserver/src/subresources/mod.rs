//! Subresources that take or give something other than their object.

pub mod binding;
pub mod log;
pub mod rollback;
pub mod scale;
pub mod token;
