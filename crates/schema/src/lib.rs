//! Values and their schemas: codecs, pruning, patches and server-side apply.
#![forbid(unsafe_code)]

pub mod field;
