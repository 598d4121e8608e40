//! Set-up, tests, the demo and generators.

fn main() {}
