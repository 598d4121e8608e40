//! Prepares one volume, insisting until it can, and keeps its files current.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use super::super::Pod;
use super::projection::Projection;
use super::spec::{ClaimSource, Source, Volume};
use super::{Error, PodDir, claim, local};
use crate::context::Context;

/// A new namespace's account and certificate may appear a moment after its first pod.
const FIRST_RETRY: Duration = Duration::from_millis(4);
/// A failure is worth an Event only once it has lasted about this long.
const PATIENCE: Duration = Duration::from_millis(500);
/// A claim is bound only after its first pod has come to the node.
const BINDING_PATIENCE: Duration = Duration::from_secs(2);
const LAST_RETRY: Duration = Duration::from_secs(30);

pub enum Progress {
    /// Comes once. A volume that can no longer be updated keeps its files.
    Ready,
    Failed(String),
}

pub struct Keeper {
    pub context: Arc<Context>,
    pub dir: PodDir,
    /// Ticks when the pod's labels or annotations change.
    pub pod: watch::Receiver<Arc<Pod>>,
    pub volume: Volume,
}

impl Keeper {
    /// Ends when the volume needs no more care.
    pub async fn run(self, report: impl Fn(Progress)) {
        let mut projection = match &self.volume.source {
            Source::Projected(projected) => Some(Projection::new(&self, projected)),
            Source::Claim(source) => return self.await_claim(source, report).await,
            _ => None,
        };
        let (mut ready, mut pause) = (false, FIRST_RETRY);
        loop {
            let outcome = match &mut projection {
                Some(projection) => projection.update().await,
                None => self.prepare().await,
            };
            match &outcome {
                Ok(()) if !std::mem::replace(&mut ready, true) => report(Progress::Ready),
                Err(error) if pause > PATIENCE => report(self.failure(error)),
                _ => {}
            }
            match (&mut projection, &outcome) {
                (None, Ok(())) => return,
                (None, Err(_)) => tokio::time::sleep(pause).await,
                (Some(projection), Ok(())) => projection.outdated().await,
                (Some(projection), Err(_)) => drop(tokio::time::timeout(pause, projection.changed()).await),
            }
            pause = if outcome.is_ok() { FIRST_RETRY } else { (pause * 2).min(LAST_RETRY) };
        }
    }

    /// Nodes' changes wake it too, so it complains by the clock and not by its tries.
    async fn await_claim(&self, source: &ClaimSource, report: impl Fn(Progress)) {
        let mut watch = self.context.storage.watch(claim::claim_key(&self.pod.borrow(), &self.volume, source));
        let (mut pause, mut complain_at) = (BINDING_PATIENCE, Instant::now() + BINDING_PATIENCE);
        loop {
            watch.changes.mark_unchanged();
            let Err(error) = claim::prepare(self, source, &watch).await else { return report(Progress::Ready) };
            if Instant::now() >= complain_at {
                report(self.failure(&error));
                pause = (pause * 2).min(LAST_RETRY);
                complain_at = Instant::now() + pause;
            }
            let _ = tokio::time::timeout_at(complain_at, watch.changes.changed()).await;
        }
    }

    fn failure(&self, error: &Error) -> Progress {
        Progress::Failed(format!("MountVolume.SetUp failed for volume {:?} : {error}", self.volume.name))
    }

    /// For the types whose content is not the node's business.
    async fn prepare(&self) -> Result<(), Error> {
        let (root, pod) = (self.dir.root(&self.volume), self.pod.borrow().clone());
        let memory = self.context.capacity.memory;
        match self.volume.source.clone() {
            Source::EmptyDir(spec) => self.dir.change(move || local::empty_dir(&root, &spec, &pod, memory)).await,
            Source::HostPath(spec) => self.dir.change(move || local::host_path(&root, &spec.r#type)).await,
            Source::Claim(_) | Source::Projected(_) => Ok(()),
            Source::Unsupported(name) => Err(Error::Unsupported(format!("{name} volumes"))),
        }
    }
}
