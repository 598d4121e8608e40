//! What to do with a container that runs: its postStart hook, and the steps of its stop.

use jiff::{SignedDuration, Timestamp};

use super::super::spec::Role;
use super::super::state::{HookState, Run, SandboxState, Stop, StopCause};
use super::{Action, Planner};
use crate::probe::HookKind;

/// Even a forced deletion, or a hook that took all the time, leaves a process this long to react to its signal.
const SHORTEST_GRACE: SignedDuration = SignedDuration::from_secs(2);

impl Planner<'_> {
    pub(super) fn running(&mut self, index: usize, run: &Run) {
        let wanted = self.stop_cause(index, run).map(|cause| (cause, self.now + self.grace(index, cause)));
        match (run.memo.stop, wanted) {
            (None, Some((cause, deadline))) => self.act(Action::Stop(index, Stop { cause, kill_at: Some(deadline) })),
            (None, None) if self.life.awaits_post_start(index) && run.memo.post_start == HookState::NotBegun => {
                self.act(Action::RunHook(index, HookKind::PostStart))
            }
            (Some(stop @ Stop { kill_at: Some(kill_at), .. }), _) => match wanted {
                Some((_, sooner)) if sooner < kill_at => {
                    self.act(Action::Stop(index, Stop { kill_at: Some(sooner), ..stop }))
                }
                _ => self.stopping(index, run, stop.cause, kill_at),
            },
            _ => {}
        }
    }

    fn stopping(&mut self, index: usize, run: &Run, cause: StopCause, kill_at: Timestamp) {
        let is_over = self.is_due(kill_at);
        let has_hook = self.life.pod.container(index).lifecycle.pre_stop.is_some();
        match run.memo.pre_stop {
            _ if run.memo.signalled => self.plan.actions.extend(is_over.then_some(Action::Kill(index))),
            HookState::NotBegun if has_hook && !is_over => self.act(Action::RunHook(index, HookKind::PreStop)),
            HookState::Running { .. } if !is_over => {}
            _ if self.is_still_needed(index, cause) && !is_over => {}
            _ => {
                if kill_at < self.now + SHORTEST_GRACE {
                    self.act(Action::Stop(index, Stop { cause, kill_at: Some(self.now + SHORTEST_GRACE) }));
                }
                self.act(Action::Signal(index));
            }
        }
    }

    /// When the whole pod stops, a sidecar outlasts everything that started after it.
    fn is_still_needed(&self, index: usize, cause: StopCause) -> bool {
        let mut later = index + 1..self.life.pod.mains().end;
        self.life.pod.role(index) == Role::Sidecar
            && matches!(cause, StopCause::PodEnding | StopCause::SandboxLost)
            && later.any(|later| self.life.state.containers[later].is_busy())
    }

    fn stop_cause(&self, index: usize, run: &Run) -> Option<StopCause> {
        if self.ending {
            Some(StopCause::PodEnding)
        } else if !matches!(self.life.state.sandbox, SandboxState::Ready { .. }) {
            Some(StopCause::SandboxLost)
        } else if run.note.image != self.life.pod.container(index).image {
            Some(StopCause::ImageChanged)
        } else if matches!(run.memo.post_start, HookState::Failed(_)) {
            Some(StopCause::PostStartFailed)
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
        SignedDuration::from_secs(seconds.min(i32::MAX.into())).max(SHORTEST_GRACE)
    }
}
