//! Where a pod's volumes are on the machine. Later releases must find them there.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use skerry_runtime::{files, mounts};

use super::super::Pod;
use super::Error;
use super::spec::{Source, Volume};
use crate::context::Context;

const VOLUMES: &str = "volumes";
const SUB_PATHS: &str = "subpaths";

/// Holds `volumes/NAME`, `subpaths/CONTAINER.INDEX` for each mount that has a subPath, and a virtual machine's `guest`.
#[derive(Clone)]
pub struct PodDir {
    path: PathBuf,
    /// Held while files change. Blocking work outlives a job that is aborted, and must not undo the removal.
    removed: Arc<Mutex<bool>>,
}

impl PodDir {
    pub fn of(context: &Context, pod: &Pod) -> Self {
        Self { path: context.volumes_dir.join(&*pod.meta.uid), removed: Arc::default() }
    }

    /// What a container sees of the volume.
    pub fn root(&self, volume: &Volume) -> PathBuf {
        match &volume.source {
            Source::HostPath(host) => PathBuf::from("/").join(&host.path),
            Source::EmptyDir(_) | Source::Projected(_) | Source::Claim(_) | Source::Unsupported(_) => {
                self.path.join(VOLUMES).join(&volume.name)
            }
        }
    }

    /// A virtual machine's overlays, generated disks and sockets.
    pub fn guest(&self) -> PathBuf {
        self.path.join("guest")
    }

    pub fn sub_path(&self, container: &str, index: usize) -> PathBuf {
        self.path.join(SUB_PATHS).join(format!("{container}.{index}"))
    }

    /// Runs blocking work on the volumes, unless they have been removed.
    pub async fn change<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let removed = self.removed.clone();
        files::blocking(move || {
            let removed = removed.lock();
            if *removed { Err(Error::Removed) } else { work() }
        })
        .await
    }

    /// Goes by what is on the disk, as the pod's spec may be gone.
    pub async fn remove(&self) -> Result<(), skerry_runtime::Error> {
        let Self { path, removed } = self.clone();
        files::blocking(move || {
            *removed.lock() = true;
            for dir in [SUB_PATHS, VOLUMES].map(|name| path.join(name)).iter().filter(|dir| dir.exists()) {
                files::entry_names(dir)?.iter().try_for_each(|name| files::unmount(&dir.join(name)))?;
            }
            mounts::remove_tree(&path)
        })
        .await
    }
}
