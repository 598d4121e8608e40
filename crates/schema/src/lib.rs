//! Values and their schemas: codecs, pruning, patches and server-side apply.
#![forbid(unsafe_code)]

pub mod codec;
pub mod field;
pub mod managed;
pub mod model;
pub mod names;
pub mod openapi;
pub mod patch;
pub mod quantity;
pub mod selector;

mod builtin;
mod normalize;

pub use model::Schema;
pub use normalize::TypeError;
pub use quantity::Quantity;
