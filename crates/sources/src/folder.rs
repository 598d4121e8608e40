//! Folders that go with their owner.

use std::fs::{self, Permissions};
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{io, mem, panic};

use tokio::runtime::Handle;
use walkdir::WalkDir;

use crate::error::{Problem, Result};

/// Removed when dropped, off the runtime's threads.
pub struct Folder(PathBuf);

impl Folder {
    /// The name ends in random letters, so that no link in a repository can name it.
    pub fn create(parent: &Path, prefix: &str) -> Result<Self> {
        let private = Permissions::from_mode(0o700);
        Ok(Self(tempfile::Builder::new().prefix(prefix).permissions(private).tempdir_in(parent)?.keep()))
    }

    pub fn adopt(path: PathBuf) -> Self {
        Self(path)
    }
}

impl Deref for Folder {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let path = mem::take(&mut self.0);
        let remove = move || match fs::remove_dir_all(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                tracing::warn!("cannot remove {}: {error}", path.display());
            }
            _ => {}
        };
        match Handle::try_current() {
            Ok(runtime) => drop(runtime.spawn_blocking(remove)),
            Err(_) => remove(),
        }
    }
}

/// The bytes of all files below some folders, which may be changing.
pub async fn size_of(dirs: Vec<PathBuf>) -> Result<u64> {
    let entries = dirs.into_iter().flat_map(WalkDir::new).flatten();
    blocking(|| Ok(entries.filter_map(|entry| entry.metadata().ok()).map(|file| file.len()).sum())).await
}

/// Runs work on many files off the runtime's threads.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| match error.try_into_panic() {
        Ok(cause) => panic::resume_unwind(cause),
        Err(_) => Err(Problem::Invalid("the server is stopping".into())),
    })
}
