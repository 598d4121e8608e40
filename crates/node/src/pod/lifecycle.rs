//! The rules of a pod's life that the planner and the status must agree on.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::spec::{Pod, RestartPolicy};
use super::state::{ContainerState, PodState, Run, SandboxState, Step, StopCause, back_off};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
    #[serde(other)]
    Unknown,
}

impl Phase {
    pub fn is_final(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }
}

/// A pod as it is wanted, together with what is known of it.
#[derive(Clone, Copy)]
pub struct Lifecycle<'a> {
    pub pod: &'a Pod,
    pub state: &'a PodState,
}

impl Lifecycle<'_> {
    fn inits(&self) -> &[ContainerState] {
        &self.state.containers[..self.pod.spec.init_containers.len()]
    }

    fn mains(&self) -> &[ContainerState] {
        &self.state.containers[self.pod.spec.init_containers.len()..]
    }

    pub fn is_deleted(&self) -> bool {
        self.state.gone || self.pod.meta.is_deleting()
    }

    /// Somebody wants the pod to end, whatever its containers do.
    pub fn is_cancelled(&self) -> bool {
        self.is_deleted() || self.state.failure.is_some()
    }

    /// When the pod will have been active for too long.
    pub fn deadline(&self) -> Option<Timestamp> {
        Some(self.pod.status.start_time? + SignedDuration::from_secs(self.pod.spec.active_deadline_seconds?.into()))
    }

    /// No container runs, or is about to.
    pub fn is_quiet(&self) -> bool {
        self.state.containers.iter().all(|container| container.running().is_none() && container.step != Step::Starting)
    }

    /// Init containers prepare one sandbox, so they run again in the next.
    fn is_stale(&self, run: &Run) -> bool {
        matches!(&self.state.sandbox, SandboxState::Ready { id } if *id != run.note.sandbox)
    }

    pub fn has_initialised(&self, container: &ContainerState) -> bool {
        container.latest.as_ref().is_some_and(|run| run.succeeded() && !self.is_stale(run))
    }

    /// The init container whose turn it is.
    pub fn pending_init(&self) -> Option<usize> {
        let mains_began = self.mains().iter().filter_map(|main| main.latest.as_ref()).any(|run| !self.is_stale(run));
        self.inits().iter().position(|init| !mains_began && !self.has_initialised(init))
    }

    /// Whether another run is to follow the latest, or the first is still to come.
    pub fn wants_run(&self, index: usize) -> bool {
        if self.is_cancelled() || self.pod.status.phase.is_final() {
            return false;
        }
        let Some(run) = &self.state.containers[index].latest else { return true };
        let cause = run.stop.map(|stop| stop.cause);
        match self.pod.spec.restart_policy {
            _ if run.exit.is_none() => false,
            _ if self.pod.is_init(index) && run.succeeded() => self.is_stale(run) && self.pending_init().is_some(),
            _ if cause == Some(StopCause::ImageChanged) => true,
            RestartPolicy::Always => true,
            RestartPolicy::OnFailure => !run.succeeded() || cause.is_some(),
            RestartPolicy::Never => false,
        }
    }

    /// When the back-off after the latest run is over. A new image deserves a try at once.
    pub fn restart_at(&self, index: usize) -> Option<Timestamp> {
        let run = self.state.containers[index].latest.as_ref()?;
        let exit = run.exit.as_ref().filter(|_| run.note.image == self.pod.container(index).image)?;
        (run.streak() > 0).then(|| exit.at + back_off(run.streak()))
    }

    pub fn phase(&self) -> Phase {
        let succeeded = self.mains().iter().all(|main| main.latest.as_ref().is_some_and(Run::succeeded));
        let outcome = if succeeded && self.state.failure.is_none() { Phase::Succeeded } else { Phase::Failed };
        let mut mains = self.inits().len()..self.state.containers.len();
        let may_go_on = match self.pending_init() {
            Some(init) => self.wants_run(init),
            None => mains.any(|main| self.wants_run(main)),
        };
        match self.pod.status.phase {
            phase if phase.is_final() => phase,
            _ if self.is_quiet() && !may_go_on => outcome,
            _ if self.mains().iter().any(|main| main.latest.is_none()) => Phase::Pending,
            _ => Phase::Running,
        }
    }
}
