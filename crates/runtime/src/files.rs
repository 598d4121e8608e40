//! Small file operations. Each can be repeated after a crash.

use std::fs::{self, Permissions};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::mount::UnmountFlags;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Context, Error};

/// Makes a record appear whole or not at all. It is not synced, since no process that it describes outlives a power cut.
pub fn write_record(path: &Path, record: &impl Serialize) -> Result<(), Error> {
    let draft = path.with_extension("draft");
    fs::write(&draft, serde_json::to_vec(record).context("encode", path)?).context("write", &draft)?;
    fs::rename(&draft, path).context("write", path)
}

/// A record that a power cut tore counts as never written.
pub fn read_record<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Creates a directory with exactly this mode, whatever the umask.
pub fn create_dir(path: &Path, mode: u32) -> Result<(), Error> {
    fs::create_dir_all(path).context("create", path)?;
    set_mode(path, mode)
}

/// Creates a directory for its owner alone, and returns a name for it that holds from any working directory.
pub fn create_private_dir(path: &Path) -> Result<PathBuf, Error> {
    create_dir(path, 0o700)?;
    path.canonicalize().context("resolve", path)
}

pub fn set_mode(path: &Path, mode: u32) -> Result<(), Error> {
    fs::set_permissions(path, Permissions::from_mode(mode)).context("set the mode of", path)
}

pub fn remove_dir(path: &Path) -> Result<(), Error> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.context("remove", path),
    }
}

pub fn entry_names(dir: &Path) -> Result<Vec<String>, Error> {
    let names = fs::read_dir(dir).context("list", dir)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into()));
    names.collect::<io::Result<_>>().context("list", dir)
}

/// Detaches whatever is mounted at `path`, if anything.
pub fn unmount(path: &Path) -> Result<(), Error> {
    loop {
        match rustix::mount::unmount(path, UnmountFlags::DETACH | UnmountFlags::NOFOLLOW) {
            Ok(()) => {}
            Err(Errno::INVAL | Errno::NOENT) => return Ok(()),
            Err(errno) => return Err(errno).context("unmount", path),
        }
    }
}

/// Runs file-system work off the async threads.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The executor is shutting down, and drops this future next.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// A short name without punctuation for any directory: socket addresses and mount options have little room.
pub(crate) struct Alias(OwnedFd);

impl Alias {
    pub fn of(dir: &Path) -> Result<Self, Error> {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        rustix::fs::open(dir, flags, Mode::empty()).map(Self).context("open", dir)
    }
}

impl std::fmt::Display for Alias {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "/proc/self/fd/{}", self.0.as_raw_fd())
    }
}
