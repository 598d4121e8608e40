//! Tells the server when any process changes the store.

use std::io;
use std::path::Path;

use rustix::fs::inotify;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::ImageStore;
use crate::error::{Context, Result};
use crate::{Image, Reference};

pub(super) struct Watcher {
    changes: watch::Sender<()>,
    _task: AbortOnDropHandle<()>,
}

impl ImageStore {
    /// A receiver that fires whenever the set of images changes from now on. Call it within a Tokio runtime.
    pub fn subscribe(&self) -> Result<watch::Receiver<()>> {
        let root = &self.shared.root;
        match &mut *self.shared.watcher.lock() {
            Some(watcher) => Ok(watcher.changes.subscribe()),
            slot => Ok(slot.insert(Watcher::start(root).on("watch", root)?).changes.subscribe()),
        }
    }

    /// Waits until the store has an image of that name.
    pub async fn wait_for(&self, reference: &Reference) -> Result<Image> {
        let mut changes = self.subscribe()?;
        loop {
            if let Some(image) = self.get(reference)? {
                return Ok(image);
            }
            changes.changed().await.map_err(io::Error::other).on("watch", &self.shared.root)?;
        }
    }
}

impl Watcher {
    fn start(root: &Path) -> io::Result<Self> {
        let events = inotify::init(inotify::CreateFlags::CLOEXEC | inotify::CreateFlags::NONBLOCK)?;
        // The index is the only file that is ever renamed into the root.
        inotify::add_watch(&events, root, inotify::WatchFlags::MOVED_TO)?;
        let changes = watch::Sender::new(());
        // It reads like a pipe, and that wrapper needs no `unsafe`.
        let task = tokio::spawn(forward(pipe::Receiver::from_owned_fd_unchecked(events)?, changes.clone()));
        Ok(Self { changes, _task: AbortOnDropHandle::new(task) })
    }
}

async fn forward(mut events: pipe::Receiver, changes: watch::Sender<()>) {
    let mut buffer = [0; 1024];
    loop {
        match events.read(&mut buffer).await {
            Ok(_) => changes.send_replace(()),
            Err(error) => return tracing::warn!("cannot watch the image store any longer: {error}"),
        }
    }
}
