//! Decides what to do next for a pod, without doing it.

#[cfg(test)]
mod tests;

use jiff::{SignedDuration, Timestamp};

use super::lifecycle::Lifecycle;
use super::state::{Run, SandboxState, Step, Stop, StopCause, VolumeState};

/// Even a forced deletion leaves a process this long to react.
const SHORTEST_GRACE: i64 = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    /// Fails the pod, which is past its deadline.
    Expire,
    CreateSandbox,
    DestroySandbox,
    PrepareVolumes,
    RemoveVolumes,
    FetchImage(usize),
    /// Drops the image that is being fetched or was fetched, as no run will use it.
    DropImage(usize),
    AnnounceBackOff(usize),
    Start(usize),
    /// Asks a container to stop, or brings forward the deadline of one that has been asked.
    Stop(usize, Stop),
    Kill(usize),
}

#[derive(Debug, Default, PartialEq)]
pub struct Plan {
    pub actions: Vec<Action>,
    /// When to plan again if nothing happens before.
    pub wake_at: Option<Timestamp>,
    /// Nothing of the pod is left but logs, and nothing will start again.
    pub finished: bool,
}

pub fn plan(life: Lifecycle<'_>, now: Timestamp) -> Plan {
    let ending = life.is_cancelled() || life.phase().is_final();
    let mut planner = Planner { life, now, ending, pending_init: life.pending_init(), plan: Plan::default() };
    if !ending && life.deadline().is_some_and(|deadline| planner.is_due(deadline)) {
        return Plan { actions: vec![Action::Expire], ..Plan::default() };
    }
    planner.sandbox();
    planner.volumes();
    for (index, container) in life.state.containers.iter().enumerate() {
        match container.running() {
            Some(run) => planner.running(index, run),
            None => planner.resting(index),
        }
    }
    let cleaned = life.state.sandbox == SandboxState::Absent
        && life.state.volumes == VolumeState::Removed
        && life.state.cleanups == 0;
    Plan { finished: ending && life.is_quiet() && cleaned, ..planner.plan }
}

struct Planner<'a> {
    life: Lifecycle<'a>,
    now: Timestamp,
    ending: bool,
    pending_init: Option<usize>,
    plan: Plan,
}

impl Planner<'_> {
    fn act(&mut self, action: Action) {
        self.plan.actions.push(action);
    }

    /// Whether the moment has come. If not, the plan asks to be made again then.
    fn is_due(&mut self, moment: Timestamp) -> bool {
        if moment > self.now {
            self.plan.wake_at = Some(self.plan.wake_at.map_or(moment, |other| other.min(moment)));
        }
        moment <= self.now
    }

    fn sandbox(&mut self) {
        if !self.life.is_quiet() {
            return;
        }
        match self.life.state.sandbox.clone() {
            SandboxState::Absent if !self.ending => self.act(Action::CreateSandbox),
            SandboxState::Ready { .. } if self.ending => self.act(Action::DestroySandbox),
            SandboxState::Broken { retry_at } if self.is_due(retry_at) => self.act(Action::DestroySandbox),
            _ => {}
        }
    }

    fn volumes(&mut self) {
        let state = self.life.state;
        // The processes that a container leaves behind may write until its cgroup has been cleaned up.
        let unused =
            self.ending && self.life.is_quiet() && state.sandbox == SandboxState::Absent && state.cleanups == 0;
        match state.volumes {
            VolumeState::Unknown | VolumeState::Removed if !self.ending => self.act(Action::PrepareVolumes),
            VolumeState::Unknown | VolumeState::Kept { .. } if unused => self.act(Action::RemoveVolumes),
            _ => {}
        }
    }

    fn running(&mut self, index: usize, run: &Run) {
        let wanted = self.stop_cause(index, run).map(|cause| (cause, self.now + self.grace(index, cause)));
        match (run.stop, wanted) {
            (None, Some((cause, deadline))) => self.act(Action::Stop(index, Stop { cause, kill_at: Some(deadline) })),
            (Some(stop @ Stop { kill_at: Some(kill_at), .. }), _) => match wanted {
                Some((_, sooner)) if sooner < kill_at => {
                    self.act(Action::Stop(index, Stop { kill_at: Some(sooner), ..stop }))
                }
                _ if self.is_due(kill_at) => self.act(Action::Kill(index)),
                _ => {}
            },
            _ => {}
        }
    }

    fn stop_cause(&self, index: usize, run: &Run) -> Option<StopCause> {
        if self.ending {
            Some(StopCause::PodEnding)
        } else if !matches!(self.life.state.sandbox, SandboxState::Ready { .. }) {
            Some(StopCause::SandboxLost)
        } else if run.note.image != self.life.pod.container(index).image {
            Some(StopCause::ImageChanged)
        } else {
            run.failed_probe.map(StopCause::Probe)
        }
    }

    fn grace(&self, index: usize, cause: StopCause) -> SignedDuration {
        let pod = self.life.pod;
        let is_evicted = self.life.state.failure.as_ref().is_some_and(|failure| failure.is_eviction);
        let special = match cause {
            _ if self.life.state.gone || is_evicted => Some(0),
            StopCause::Probe(kind) => kind.of(pod.container(index)).and_then(|p| p.termination_grace_period_seconds),
            _ => pod.meta.deletion_grace_period_seconds,
        };
        let seconds = special.unwrap_or(pod.spec.termination_grace_period_seconds);
        SignedDuration::from_secs(seconds.clamp(SHORTEST_GRACE, i32::MAX.into()))
    }

    fn resting(&mut self, index: usize) {
        let has_turn = self.pending_init.map_or(!self.life.pod.is_init(index), |init| init == index);
        let wanted = !self.ending && has_turn && self.life.wants_run(index);
        let image = &self.life.pod.container(index).image;
        let has_sandbox = matches!(self.life.state.sandbox, SandboxState::Ready { .. });
        let has_volumes = self.life.state.volumes == VolumeState::READY;
        match &self.life.state.containers[index].step {
            Step::Fetching(name) | Step::Fetched(name) if !wanted || name != image => {
                self.act(Action::DropImage(index))
            }
            Step::Fetched(_) if has_sandbox && has_volumes => self.act(Action::Start(index)),
            Step::Idle if wanted => self.begin(index),
            _ => {}
        }
    }

    fn begin(&mut self, index: usize) {
        let (container, image) = (&self.life.state.containers[index], &self.life.pod.container(index).image);
        if self.life.restart_at(index).is_some_and(|moment| !self.is_due(moment)) {
            if container.latest.as_ref().is_some_and(|run| !run.back_off_announced) {
                self.act(Action::AnnounceBackOff(index));
            }
        } else if container.setback.as_ref().is_none_or(|last| last.image != *image || self.is_due(last.retry_at())) {
            self.act(Action::FetchImage(index));
        }
    }
}
