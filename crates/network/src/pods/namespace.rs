//! Work inside a pod's network namespace. Everything here blocks.

use std::fs::{self, File};
use std::os::fd::AsFd;
use std::path::Path;
use std::{panic, thread};

use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use super::PodNetworkError as Error;

pub(crate) struct Namespace<'a> {
    pub file: File,
    path: &'a Path,
}

impl<'a> Namespace<'a> {
    pub fn open(path: &'a Path) -> Result<Self, Error> {
        let file = File::open(path).map_err(|cause| Error::Namespace { path: path.into(), cause })?;
        Ok(Self { file, path })
    }

    /// Runs `work` on a thread of its own, so that no shared thread ever leaves the node's namespace.
    pub fn visit<T: Send, E: From<Error> + Send>(&self, work: impl FnOnce() -> Result<T, E> + Send) -> Result<T, E> {
        let failed = |cause| Error::Namespace { path: self.path.into(), cause };
        thread::scope(|scope| {
            let visitor = thread::Builder::new().spawn_scoped(scope, || {
                move_into_link_name_space(self.file.as_fd(), Some(LinkNameSpaceType::Network))
                    .map_err(|errno| failed(errno.into()))?;
                work()
            });
            visitor.map_err(failed)?.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
        })
    }
}

/// Sets a sysctl of the calling thread's namespace.
pub(crate) fn set_sysctl(name: &str, value: &str) -> Result<(), Error> {
    fs::write(Path::new("/proc/sys").join(name), value).map_err(|cause| Error::Sysctl { name: name.into(), cause })
}

pub(crate) fn enable(name: &str) -> Result<(), Error> {
    set_sysctl(name, "1")
}
