//! Directories for work in progress.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use super::Lock;
use crate::error::{Context, Result, if_found};

/// A directory that is deleted on drop. Its lock tells other processes that its owner is still alive.
pub(super) struct Scratch {
    path: PathBuf,
    _lock: File,
}

pub(super) enum Claim {
    Abandoned(Scratch),
    InUse,
    Gone,
}

impl Scratch {
    /// The store's lock keeps others from claiming the directory before it is locked.
    pub fn create(parent: &Path, _store: &Lock) -> Result<Self> {
        let path = tempfile::tempdir_in(parent).on("create a directory in", parent)?.keep();
        let lock = File::open(&path).on("open", &path)?;
        lock.lock().on("lock", &path)?;
        Ok(Self { path, _lock: lock })
    }

    /// Takes over a directory if its owner has died.
    pub fn claim(path: &Path) -> Result<Claim> {
        let Some(lock) = if_found(File::open(path)).on("open", path)? else { return Ok(Claim::Gone) };
        match lock.try_lock() {
            Ok(()) => Ok(Claim::Abandoned(Self { path: path.to_owned(), _lock: lock })),
            Err(TryLockError::WouldBlock) => Ok(Claim::InUse),
            Err(error) => Err(error).on("lock", path),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Err(error) = if_found(fs::remove_dir_all(&self.path)) {
            tracing::warn!("cannot delete {}: {error}", self.path.display());
        }
    }
}
