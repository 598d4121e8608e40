//! Makes and removes a pod's sandbox, and watches the process that holds its PID namespace.

use jiff::{SignedDuration, Timestamp};
use skerry_reconcile::Event;
use skerry_runtime::{Processes, Task, TaskId};

use super::super::sandbox::{self, Error, Made};
use super::super::state::{Note, SandboxState};
use super::actions::Cleanup;
use super::{Outcome, Worker};

impl Worker {
    pub(super) fn create_sandbox(&mut self) {
        self.state.sandbox = SandboxState::Changing;
        let (context, pod, events) = (self.context.clone(), self.pod.clone(), self.events(None));
        self.spawn(async move { Outcome::Sandbox(sandbox::create(&context, &pod, &events).await.map(Some)) });
    }

    pub(super) fn destroy_sandbox(&mut self) {
        self.state.sandbox = SandboxState::Changing;
        self.pause.take().into_iter().for_each(|pause| self.clean_up(pause, Cleanup::Remove));
        let (context, pod) = (self.context.clone(), self.pod.clone());
        self.spawn(async move { Outcome::Sandbox(sandbox::destroy(&context, &pod).await.map(|()| None)) });
    }

    /// Takes the sandbox's own task out of `tasks`.
    pub(super) fn recover_sandbox(&mut self, tasks: &mut Vec<(Note, Task)>) {
        let record = sandbox::recover(&self.context, &self.pod);
        let is_pause = |note: &Note| note.is_pause() && record.as_ref().is_some_and(|record| record.id == note.sandbox);
        let found = tasks.iter().position(|(note, task)| is_pause(note) && !task.has_ended());
        let pause = found.map(|position| tasks.remove(position).1);
        match record.filter(|_| pause.is_some() || !self.pod.spec.share_process_namespace) {
            Some(record) => self.use_sandbox(Made { record, pause }),
            None => self.state.sandbox = SandboxState::Broken { retry_at: Timestamp::MIN },
        }
    }

    pub(super) fn use_sandbox(&mut self, Made { record, pause }: Made) {
        self.state.sandbox = SandboxState::Ready { id: record.id };
        self.state.address = Some(record.address);
        self.sandbox_failures = 0;
        if let Some(pause) = pause {
            self.pause = Some(pause.clone());
            self.spawn(async move {
                pause.ended().await;
                Outcome::PauseEnded(pause.id().clone())
            });
        }
    }

    pub(super) fn pause_ended(&mut self, id: &TaskId) {
        if self.pause.as_ref().is_some_and(|pause| pause.id() == id) {
            self.events(None)(Event::normal(
                "SandboxChanged",
                "Pod sandbox changed, it will be killed and re-created.",
            ));
            self.state.sandbox = SandboxState::Broken { retry_at: Timestamp::now() + SignedDuration::from_secs(1) };
        }
    }

    pub(super) fn sandbox_failed(&mut self, error: &Error) {
        let event = match self.life().is_ending() {
            true => Event::warning("FailedKillPod", format!("Failed to remove pod sandbox: {error}")),
            false => Event::warning("FailedCreatePodSandBox", format!("Failed to create pod sandbox: {error}")),
        };
        tracing::warn!(pod = self.pod.label(), "{}", event.message);
        self.events(None)(event);
        let pause = SignedDuration::from_secs(1 << self.sandbox_failures.min(3));
        self.sandbox_failures += 1;
        self.state.sandbox = SandboxState::Broken { retry_at: Timestamp::now() + pause };
    }

    /// Which processes a container is to see. Nothing if the one whose namespace that is does not run.
    pub(super) fn processes_for(&self, index: usize) -> Option<Processes> {
        match self.pod.container(index).target_container_name.as_str() {
            _ if self.pod.spec.host_pid => Some(Processes::Host),
            _ if self.pod.spec.share_process_namespace => self.pause.as_ref()?.processes(),
            "" => Some(Processes::Own),
            target => self.running_task(self.pod.index_of(target)?)?.processes(),
        }
    }
}
