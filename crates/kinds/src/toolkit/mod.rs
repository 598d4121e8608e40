//! What a kind is written with.
//!
//! A kind is a module with a `resource()` function that describes it through [`Kind`]. Its defaults edit a value
//! through [`Json`], its validation walks one with a [`Field`], and each [`Column`] computes its own cell.
//! `coordination.rs` is the smallest example.
//!
//! Objects arrive normalized and must stay so. As in upstream's Go structs, an optional scalar is either absent when
//! zero or a pointer, for which zero is a value; so checks skip what is absent and judge whatever is there.

mod field;
mod json;
mod kind;
mod seen;
pub mod table;

pub use field::{Field, NameRule};
pub use json::Json;
pub use kind::{Kind, OtherVersion, Retired};
pub use seen::Seen;
pub use table::{Column, Row};

/// The warnings whose conditions hold.
pub fn applicable<const N: usize>(warnings: [(bool, &str); N]) -> Vec<String> {
    warnings.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning.into()).collect()
}
