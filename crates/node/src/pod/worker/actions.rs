//! Starts what the planner asks for.

use std::time::Duration;

use jiff::Timestamp;
use skerry_reconcile::Event;
use skerry_runtime::Task;

use super::super::container::Ingredients;
use super::super::plan::Action;
use super::super::state::{Memo, Note, Run, SandboxState, Step};
use super::super::{Pod, container, image, sandbox, termination};
use super::{Job, Outcome, Worker};
use crate::context::Context;

pub(super) const CLEANUP_RETRY: Duration = Duration::from_secs(10);

impl Worker {
    pub(super) fn perform(&mut self, action: Action) {
        let (context, pod) = (self.context.clone(), self.pod.clone());
        match action {
            Action::Expire => self.expire(),
            Action::CreateSandbox => self.create_sandbox(),
            Action::DestroySandbox => self.destroy_sandbox(),
            Action::PrepareVolumes => self.prepare_volumes(),
            Action::RemoveVolumes => self.remove_volumes(),
            Action::FetchImage(index) => {
                let (name, events) = (pod.container(index).image.clone(), self.events(Some(index)));
                self.state.containers[index].step = Step::Fetching(name.clone());
                let fetch =
                    async move { Outcome::Image(index, name, image::fetch_for(&context, &pod, index, &events).await) };
                self.slots[index].image_job = Some(Job(self.spawn(fetch)));
            }
            Action::DropImage(index) => {
                self.state.containers[index].step = Step::Idle;
                (self.slots[index].image, self.slots[index].image_job) = (None, None);
            }
            Action::AnnounceBackOff(index) => {
                let (name, pod) = (&pod.container(index).name, pod.label());
                let message = format!("Back-off restarting failed container {name} in pod {pod}");
                self.events(Some(index))(Event::warning("BackOff", message));
                self.state.containers[index].latest.iter_mut().for_each(|run| run.back_off_announced = true);
            }
            Action::Start(index) => self.start(index),
            Action::RunHook(index, kind) => self.run_hook(index, kind, Timestamp::now()),
            Action::Stop(index, stop) => self.stop(index, stop),
            Action::Signal(index) => self.signal(index),
            Action::Kill(index) => self.kill(index),
        }
    }

    fn start(&mut self, index: usize) {
        let container = &mut self.state.containers[index];
        let ready = (self.slots[index].image.take(), &self.state.sandbox, self.state.address);
        let (Some(fetched), SandboxState::Ready { id }, Some(address)) = ready else {
            container.step = Step::Idle;
            return;
        };
        container.step = Step::Starting;
        let (context, pod, last) = (self.context.clone(), self.pod.clone(), container.latest.as_ref());
        let spec = pod.container(index);
        let mut note = Note {
            pod: pod.meta.uid.to_string(),
            sandbox: id.clone(),
            container: spec.name.clone(),
            attempt: last.map_or(0, |run| run.note.attempt + 1),
            streak: last.filter(|run| run.note.image == spec.image).map_or(0, |run| run.streak() + 1),
            image: spec.image.clone(),
            ..Note::default()
        };
        let (volumes, processes) = (self.volumes.dir.clone(), self.processes_for(index));
        let last_environment = self.slots[index].last_environment.clone();
        let with = Ingredients { fetched, address, volumes, processes, last_environment };
        self.spawn(async move {
            let launched = match container::start(&context, &pod, index, with, &mut note).await {
                Ok(task) => Ok((observe(&context, &pod, index, &task, note).await, task)),
                Err(problem) => Err(problem),
            };
            Outcome::Launch(index, Box::new(launched))
        });
    }

    /// Makes a run the container's latest, and follows it to its end.
    pub(super) fn adopt(&mut self, index: usize, run: Run, task: Task) {
        self.tasks.insert(run.id.clone(), task.clone());
        let has_ended = run.exit.is_some();
        let container = &mut self.state.containers[index];
        let oldest = std::mem::replace(&mut container.previous, container.latest.replace(run));
        if let Some(task) = oldest.and_then(|run| self.tasks.remove(&run.id)) {
            self.clean_up(task, Cleanup::Remove);
        }
        if has_ended {
            return self.clean_up(task, Cleanup::Release);
        }
        self.attend_guest(index);
        self.resume_hooks(index);
        self.begin_probes(index);
        let (context, pod) = (self.context.clone(), self.pod.clone());
        self.spawn(async move {
            let exit = task.ended().await;
            let message = termination::message(&sandbox::of(&context, &pod), pod.container(index), &task, &exit).await;
            Outcome::Exit(index, exit, message, task)
        });
    }

    /// Changes what is stored with a container's latest run.
    pub(super) fn remember(&mut self, index: usize, change: impl FnOnce(&mut Memo)) {
        let Some(run) = &mut self.state.containers[index].latest else { return };
        change(&mut run.memo);
        self.tasks.get(&run.id).into_iter().for_each(|task| store(task, &run.memo));
    }

    pub(super) fn running_task(&self, index: usize) -> Option<&Task> {
        self.tasks.get(&self.state.containers[index].running()?.id)
    }

    /// Insists, since the pod must not leave the API while it holds a process or a mount.
    pub(super) fn clean_up(&mut self, task: Task, cleanup: Cleanup) {
        self.state.cleanups += 1;
        let (context, events) = (self.context.clone(), self.events(None));
        self.spawn(async move {
            while let Err(error) = match cleanup {
                Cleanup::Release => container::release(&context, &task).await,
                Cleanup::Remove => container::remove(&context, &task).await,
            } {
                tracing::warn!(%error, "cannot clean up after a container");
                events(Event::warning("FailedKillPod", error.to_string()));
                tokio::time::sleep(CLEANUP_RETRY).await;
            }
            Outcome::Cleaned
        });
    }
}

#[derive(Clone, Copy)]
pub(super) enum Cleanup {
    /// Keeps the log.
    Release,
    Remove,
}

/// The run of a task whose launch is over.
pub(super) async fn observe(context: &Context, pod: &Pod, index: usize, task: &Task, note: Note) -> Run {
    let mut run =
        Run { memo: task.recall().unwrap_or_default(), ..Run::new(task.id().clone(), note, task.started_at()) };
    if task.has_ended() {
        let exit = run.exit.insert(task.ended().await);
        if run.memo.message.is_none() {
            let message = termination::message(&sandbox::of(context, pod), pod.container(index), task, exit).await;
            run.memo.message = Some(message);
            store(task, &run.memo);
        }
    }
    run
}

/// A full disk must not keep a container from stopping. At worst the next server repeats a step.
fn store(task: &Task, memo: &Memo) {
    if let Err(error) = task.remember(memo) {
        tracing::warn!(%error, "cannot record how far a container has come");
    }
}
