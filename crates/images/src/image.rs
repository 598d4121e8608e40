use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::manifest::null_as_default;

/// An image in the store, ready to mount.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// The digest of the image's configuration, which Docker shows as the image id.
    pub id: String,
    /// `registry/repository@digest`, if the image came with a manifest.
    pub repo_digest: Option<String>,
    /// The bytes in the files of all layers.
    pub size: u64,
    pub config: ImageConfig,
    /// Absolute paths in the order of overlayfs's `lowerdir`, topmost first. Never empty, and none is repeated.
    pub layers: Vec<PathBuf>,
}

impl Image {
    /// What a container's status reports as `imageID`.
    pub fn status_id(&self) -> &str {
        self.repo_digest.as_deref().unwrap_or(&self.id)
    }
}

/// How an image wants to be run. What it leaves unset is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct ImageConfig {
    /// Variables as `NAME=value`.
    #[serde(deserialize_with = "null_as_default")]
    pub env: Vec<String>,
    #[serde(deserialize_with = "null_as_default")]
    pub entrypoint: Vec<String>,
    #[serde(deserialize_with = "null_as_default")]
    pub cmd: Vec<String>,
    #[serde(deserialize_with = "null_as_default")]
    pub working_dir: String,
    /// `user` or `user:group`, each a name or a number.
    #[serde(deserialize_with = "null_as_default")]
    pub user: String,
    #[serde(deserialize_with = "null_as_default")]
    pub stop_signal: String,
    /// Labels, volumes, ports and the rest, as the image states them.
    #[serde(flatten)]
    pub other: serde_json::Map<String, serde_json::Value>,
}
