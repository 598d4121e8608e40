//! Manifests from git and chart repositories.
#![forbid(unsafe_code)]
