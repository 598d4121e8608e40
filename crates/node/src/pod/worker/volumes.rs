//! Starts and ends the keepers of a pod's volumes.

use std::collections::HashSet;
use std::sync::Arc;

use skerry_reconcile::Event;
use tokio::sync::watch;

use super::super::Pod;
use super::super::state::VolumeState;
use super::super::volume::{Keeper, PodDir, Progress};
use super::actions::CLEANUP_RETRY;
use super::{Job, Outcome, Worker};
use crate::context::Context;

pub(super) struct Volumes {
    pub dir: PodDir,
    pod: watch::Sender<Arc<Pod>>,
    keepers: Vec<Job>,
}

impl Volumes {
    pub fn new(context: &Context, pod: &Arc<Pod>) -> Self {
        let dir = PodDir::of(context, pod);
        Self { dir, pod: watch::Sender::new(pod.clone()), keepers: Vec::new() }
    }

    /// Wakes the keepers only for what a file can show.
    pub fn follow(&self, pod: &Arc<Pod>) {
        self.pod.send_if_modified(|held| {
            let old = std::mem::replace(held, pod.clone());
            old.meta.labels != pod.meta.labels || old.meta.annotations != pod.meta.annotations
        });
    }
}

impl Worker {
    /// As upstream, a volume that no container mounts is left alone.
    pub(super) fn prepare_volumes(&mut self) {
        self.volumes = Volumes::new(&self.context, &self.pod);
        let pod = self.pod.clone();
        let mounts = pod.containers().flat_map(|container| &container.volume_mounts);
        let used: HashSet<_> = mounts.map(|mount| &mount.name).collect();
        for volume in pod.spec.volumes.iter().filter(|volume| used.contains(&volume.name)).cloned() {
            let (context, outbox) = (self.context.clone(), self.outbox.clone());
            let keeper = Keeper { context, dir: self.volumes.dir.clone(), pod: self.volumes.pod.subscribe(), volume };
            let job = self.jobs.spawn(keeper.run(move |progress| drop(outbox.send(Outcome::Volume(progress)))));
            self.volumes.keepers.push(Job(job));
        }
        self.state.volumes = VolumeState::Kept { unready: self.volumes.keepers.len() };
    }

    pub(super) fn volume_progressed(&mut self, progress: Progress) {
        let VolumeState::Kept { unready } = &mut self.state.volumes else { return };
        match progress {
            Progress::Ready => *unready = unready.saturating_sub(1),
            Progress::Failed(message) => self.events(None)(Event::warning("FailedMount", message)),
        }
    }

    /// Insists, since the pod must not leave the API while it holds a mount.
    pub(super) fn remove_volumes(&mut self) {
        self.state.volumes = VolumeState::Removing;
        self.volumes.keepers.clear();
        let (dir, events) = (self.volumes.dir.clone(), self.events(None));
        self.spawn(async move {
            while let Err(error) = dir.remove().await {
                tracing::warn!(%error, "cannot remove a pod's volumes");
                events(Event::warning("FailedKillPod", error.to_string()));
                tokio::time::sleep(CLEANUP_RETRY).await;
            }
            Outcome::VolumesRemoved
        });
    }
}
