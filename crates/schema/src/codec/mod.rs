//! The three encodings of the API.

pub mod json;
pub mod protobuf;
pub mod yaml;
