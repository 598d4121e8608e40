//! The live objects of applications, their health and their trees.
#![forbid(unsafe_code)]
