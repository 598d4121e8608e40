//! YAML 1.1 as Kubernetes reads it, where `yes` is a boolean and `0644` is octal.
//!
//! A library parses the syntax. What scalars, keys and merges mean is decided here, since no library agrees with
//! Kubernetes on all of them.

mod decode;
mod encode;
mod scalar;
#[cfg(test)]
mod tests;

pub use decode::{decode, decode_all};
pub use encode::encode;
