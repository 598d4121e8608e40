//! Where and how far sources may reach.

use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Config {
    /// Created when first needed. All that is in it can be fetched again.
    pub cache_dir: PathBuf,
    /// The folder below which repositories may be named by a path. Without one, none may.
    pub local_root: Option<PathBuf>,
    pub limits: Limits,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// For one run of git, helm or kustomize.
    pub time: Duration,
    /// The memory of one such run.
    pub memory_bytes: u64,
    /// What one download may add to the disk.
    pub repository_bytes: u64,
    /// The files of one commit.
    pub checkout_bytes: u64,
    /// The manifests of one source, as text.
    pub manifest_bytes: u64,
    /// How many programs may download at once, and how many more may render.
    pub children: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(90),
            memory_bytes: 2 << 30,
            repository_bytes: 1 << 30,
            checkout_bytes: 1 << 30,
            manifest_bytes: 32 << 20,
            children: 8,
        }
    }
}
