//! Decides what to do next for a pod, without doing it.

mod running;
#[cfg(test)]
mod tests;

use jiff::Timestamp;

use super::lifecycle::Lifecycle;
use super::spec::Role;
use super::state::{HookState, SandboxState, Step, Stop, VolumeState};
use crate::probe::HookKind;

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
    RunHook(usize, HookKind),
    /// Begins a container's grace period, or moves its end.
    Stop(usize, Stop),
    /// Sends the stop signal.
    Signal(usize),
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
    let ending = life.is_ending();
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

    fn resting(&mut self, index: usize) {
        let has_turn = match self.life.pod.role(index) {
            Role::Init => self.pending_init == Some(index),
            Role::Sidecar => self.pending_init.is_none_or(|init| index <= init),
            Role::Main => self.pending_init.is_none(),
            Role::Ephemeral => true,
        };
        let wanted = !self.ending && has_turn && self.life.wants_run(index);
        let image = &self.life.pod.container(index).image;
        let has_sandbox = matches!(self.life.state.sandbox, SandboxState::Ready { .. });
        let has_volumes = self.life.state.volumes == VolumeState::READY;
        match &self.life.state.containers[index].step {
            Step::Fetching(name) | Step::Fetched(name) if !wanted || name != image => {
                self.act(Action::DropImage(index))
            }
            Step::Fetched(_) if has_sandbox && has_volumes && !self.is_held(index) => self.act(Action::Start(index)),
            Step::Idle if wanted => self.begin(index),
            _ => {}
        }
    }

    /// A postStart hook holds back the first start of the main containers after it, as service meshes count on.
    fn is_held(&self, index: usize) -> bool {
        let (pod, containers) = (self.life.pod, &self.life.state.containers);
        let holds = |earlier: usize| match &containers[earlier].latest {
            _ if pod.container(earlier).lifecycle.post_start.is_none() => false,
            Some(run) => run.exit.is_none() && !matches!(run.memo.post_start, HookState::Passed | HookState::Failed(_)),
            None => containers[earlier].setback.is_none(),
        };
        pod.role(index) == Role::Main && containers[index].latest.is_none() && (pod.mains().start..index).any(holds)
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
