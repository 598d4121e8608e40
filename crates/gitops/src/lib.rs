//! The controller that compares and syncs Applications.
#![forbid(unsafe_code)]
