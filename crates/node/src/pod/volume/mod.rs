//! A pod's volumes. Each has a keeper, which prepares it and then keeps it current; [`mounts`] shows them to a container.
//!
//! A new type of volume is a variant of [`spec::Source`], with an arm in [`Keeper`] that prepares it and one in
//! [`PodDir::root`] that says where it is.

mod claim;
mod dir;
mod keeper;
mod local;
mod mounts;
mod payload;
mod projection;
pub mod spec;
mod token;
mod writer;

pub use dir::PodDir;
pub use keeper::{Keeper, Progress};
pub use mounts::{mounts, requests};

/// The kernel's limit.
const LONGEST_PATH: usize = 4095;

/// Clients and their users search for upstream's wording.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Skerry does not support {0}")]
    Unsupported(String),
    #[error("{kind} {name:?} not found")]
    NoObject { kind: String, name: String },
    #[error("{kind} references non-existent {word} key: {key}")]
    NoKey { kind: String, word: &'static str, key: String },
    #[error("failed to sync {0} cache: timed out waiting for the condition")]
    NoAnswer(String),
    #[error("failed to fetch token: {}", .0.message())]
    Token(#[from] skerry_reconcile::ApiError),
    #[error("a file cannot refer to {0}")]
    NoField(String),
    #[error("invalid path {0:?}: must be relative, and neither contain nor start with '..'")]
    BadPath(String),
    #[error("a path is longer than {LONGEST_PATH} bytes")]
    LongPath,
    #[error("hostPath type check failed: {path} is not a {expected}")]
    WrongType { path: String, expected: &'static str },
    #[error("error processing PVC {key}: {cause}")]
    Claim { key: skerry_reconcile::Key, cause: crate::storage::Unusable },
    #[error("path {0:?} does not exist, or is not a directory")]
    NoDirectory(std::path::PathBuf),
    #[error("cannot find volume {0:?} to mount into the container")]
    NoVolume(String),
    #[error("failed to prepare subPath for volumeMount {volume:?}: {cause}")]
    SubPath { volume: String, cause: String },
    #[error("the pod's volumes have been removed")]
    Removed,
    #[error(transparent)]
    Host(#[from] skerry_runtime::Error),
}
