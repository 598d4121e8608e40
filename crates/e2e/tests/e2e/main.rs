//! The real binary, driven by real clients. `cargo xtask test` runs these.

mod sandbox;
