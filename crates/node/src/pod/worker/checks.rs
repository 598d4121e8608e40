//! Starts a container's hooks and probes, and takes in their results.

use jiff::Timestamp;
use skerry_reconcile::Event;
use skerry_reconcile::kinds::migration::Order;
use skerry_runtime::TaskId;

use super::super::container;
use super::super::state::HookState;
use super::{Job, Outcome, Worker};
use crate::probe::{self, Finding, HookKind, ProbeKind, Target};

impl Worker {
    fn target(&self, index: usize) -> Option<Target> {
        Some(Target {
            container: self.pod.container(index).clone(),
            task: self.running_task(index)?.clone(),
            // Without an address the sandbox was lost, and the container is about to be stopped.
            address: self.state.address?,
            since: self.state.containers[index].running()?.started_at.unwrap_or_default(),
        })
    }

    /// A preStop hook takes the place of a postStart hook that still runs.
    pub(super) fn run_hook(&mut self, index: usize, kind: HookKind, since: Timestamp) {
        let Some(target) = self.target(index) else {
            return self.remember(index, |memo| *memo.hook(kind) = HookState::Failed("the sandbox was lost".into()));
        };
        self.remember(index, |memo| *memo.hook(kind) = HookState::Running { since });
        let hook = async move { Outcome::Hook(index, target.task.id().clone(), kind, kind.run(&target, since).await) };
        self.slots[index].hook = Some(Job(self.spawn(hook)));
    }

    /// Runs a hook again whose result an earlier server did not live to see.
    pub(super) fn resume_hooks(&mut self, index: usize) {
        let Some(memo) = self.state.containers[index].running().map(|run| &run.memo) else { return };
        match (&memo.post_start, &memo.pre_stop) {
            (_, &HookState::Running { since }) if !memo.signalled => self.run_hook(index, HookKind::PreStop, since),
            (&HookState::Running { since }, _) if memo.stop.is_none() => {
                self.run_hook(index, HookKind::PostStart, since)
            }
            _ => {}
        }
    }

    pub(super) fn hook_ended(&mut self, index: usize, id: &TaskId, kind: HookKind, result: Result<(), String>) {
        if self.running_task(index).is_none_or(|task| task.id() != id) {
            return;
        }
        if let Err(why) = &result {
            // A command's output may hold secrets, and more users can read Events than pods.
            tracing::info!(pod = self.pod.label(), ?kind, ?why, "a hook failed");
            self.events(Some(index))(match kind {
                HookKind::PostStart => Event::warning("FailedPostStartHook", "PostStartHook failed"),
                HookKind::PreStop => Event::warning("FailedPreStopHook", "PreStopHook failed"),
            });
        }
        self.remember(index, |memo| *memo.hook(kind) = result.map_or_else(HookState::Failed, |()| HookState::Passed));
        if kind == HookKind::PostStart {
            self.begin_probes(index);
        }
    }

    /// Does nothing while the postStart hook is awaited.
    pub(super) fn begin_probes(&mut self, index: usize) {
        // A guest that has yet to arrive would fail them.
        if Order::is_to_receive(&self.pod.meta) {
            return;
        }
        let awaits_hook = self.life().awaits_post_start(index);
        let Some(run) = self.state.containers[index].latest.as_mut().filter(|_| !awaits_hook) else { return };
        let spec = self.pod.container(index);
        run.started |= spec.startup_probe.is_none();
        run.ready |= spec.readiness_probe.is_none();
        let (outbox, id, started) = (self.outbox.clone(), run.id.clone(), run.started);
        let Some(mut target) = self.target(index) else { return };

        let (container, mut environment) = (&mut target.container, container::base_environment(&self.context));
        // A probe's command sees only the variables that the spec spells out. They fitted when the container started.
        let mut literals = container.env.iter().filter(|variable| variable.value_from.is_none());
        let _ = literals.try_for_each(|variable| environment.declare(&variable.name, &variable.value));
        let probes = [&mut container.startup_probe, &mut container.liveness_probe, &mut container.readiness_probe];
        for exec in probes.into_iter().flatten().filter_map(|probe| probe.exec.as_mut()) {
            exec.command = environment.expand_all(&exec.command).unwrap_or_else(|_| exec.command.clone());
        }
        let report = move |finding| drop(outbox.send(Outcome::Probe(index, id.clone(), finding)));
        self.slots[index].probes =
            Some(Job(self.jobs.spawn(async move { probe::run(&target, started, &report).await })));
    }

    pub(super) fn probed(&mut self, index: usize, id: &TaskId, finding: Finding) {
        let (events, is_ending) = (self.events(Some(index)), self.life().is_ending());
        let latest = self.state.containers[index].latest.as_mut();
        let Some(run) = latest.filter(|run| run.id == *id && run.exit.is_none()) else { return };
        match finding {
            Finding::Started => run.started = true,
            Finding::Ready(ready) => run.ready = ready,
            Finding::Dead(kind) => run.failed_probe = Some(kind),
            // A program that is shutting down need not look alive.
            Finding::Failure(ProbeKind::Startup | ProbeKind::Liveness, _) if is_ending => {}
            Finding::Failure(kind, why) => {
                events(Event::warning("Unhealthy", format!("{} probe failed: {why}", kind.name())))
            }
        }
    }
}
