//! Takes in what jobs report.

use jiff::Timestamp;
use skerry_reconcile::kinds::migration::{Order, Stage};
use skerry_reconcile::{Event, Key};
use skerry_runtime::{Exit, Task, TaskId};

use super::super::image::Fetched;
use super::super::state::{Problem, Run, SandboxState, Setback, Step, VolumeState};
use super::super::volume::Progress;
use super::super::{image, sandbox};
use super::actions::Cleanup;
use super::{Job, Worker};
use crate::probe::{Finding, HookKind};
use crate::vm;

/// Each names its container by index.
pub(super) enum Outcome {
    /// The sandbox that exists now, if any.
    Sandbox(Result<Option<sandbox::Made>, sandbox::Error>),
    PauseEnded(TaskId),
    Volume(Progress),
    VolumesRemoved,
    Image(usize, String, Result<Fetched, Problem>),
    /// The image or object that the container was waiting for has come.
    Arrived(usize),
    Launch(usize, Box<Result<(Run, Task), Problem>>),
    /// With the termination message.
    Exit(usize, Exit, String, Task),
    Hook(usize, TaskId, HookKind, Result<(), String>),
    Probe(usize, TaskId, Finding),
    Guest(usize, TaskId, vm::Report),
    Migration(Order, Stage),
    Cleaned,
}

impl Worker {
    pub(super) fn absorb(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Sandbox(Ok(Some(made))) => self.use_sandbox(made),
            Outcome::Sandbox(Ok(None)) => self.state.sandbox = SandboxState::Absent,
            Outcome::Sandbox(Err(error)) => self.sandbox_failed(&error),
            Outcome::PauseEnded(id) => self.pause_ended(&id),
            Outcome::Volume(progress) => self.volume_progressed(progress),
            Outcome::VolumesRemoved => self.state.volumes = VolumeState::Removed,
            // The fetch was called off just as it finished.
            Outcome::Image(index, name, _) if self.state.containers[index].step != Step::Fetching(name.clone()) => {}
            Outcome::Image(index, name, Ok(image)) => {
                self.slots[index].image = Some(image);
                self.state.containers[index].step = Step::Fetched(name);
            }
            Outcome::Image(index, name, Err(problem)) => self.fetch_failed(index, name, problem),
            Outcome::Arrived(index) => self.state.containers[index].setback = None,
            Outcome::Launch(index, launched) => match *launched {
                Ok((run, task)) => self.launched(index, run, task),
                Err(problem) => self.launch_failed(index, problem),
            },
            Outcome::Hook(index, id, kind, result) => self.hook_ended(index, &id, kind, result),
            Outcome::Exit(index, exit, message, task) => {
                let slot = &mut self.slots[index];
                (slot.probes, slot.hook, slot.care) = (None, None, None);
                self.remember(index, |memo| memo.message = Some(message));
                self.state.containers[index].latest.iter_mut().for_each(|run| run.exit = Some(exit.clone()));
                self.clean_up(task, Cleanup::Release);
            }
            Outcome::Probe(index, id, finding) => self.probed(index, &id, finding),
            Outcome::Guest(index, id, report) => self.guest_reported(index, &id, report),
            Outcome::Migration(order, stage) => self.migration_reported(order, stage),
            Outcome::Cleaned => self.state.cleanups -= 1,
        }
    }

    fn fetch_failed(&mut self, index: usize, name: String, problem: Problem) {
        let events = self.events(Some(index));
        events(Event::warning("Failed", format!("Error: {}", problem.reason)));
        if let Some(request) = problem.image.as_ref().filter(|_| problem.reason == image::PULL_FAILED) {
            events(Event::normal("BackOff", format!("Back-off pulling image {:?}", request.name)));
        }
        if let Some(request) = problem.image.as_ref().filter(|request| image::import_would_help(request, &problem)) {
            let (context, name) = (self.context.clone(), request.name.clone());
            let job = self.spawn(async move {
                image::imported(&context, &name).await;
                Outcome::Arrived(index)
            });
            self.slots[index].image_job = Some(Job(job));
        }
        self.set_back(index, name, problem);
    }

    fn launch_failed(&mut self, index: usize, problem: Problem) {
        self.events(Some(index))(Event::warning("Failed", format!("Error: {}", problem.message)));
        self.slots[index].object_job = problem.object.as_ref().map(|(kind, name)| {
            let watch = self.context.objects.watch(*kind, Key::new(&self.pod.meta.namespace, name));
            Job(self.spawn(async move {
                watch.exists().await;
                Outcome::Arrived(index)
            }))
        });
        self.set_back(index, self.pod.container(index).image.clone(), problem);
    }

    fn set_back(&mut self, index: usize, image: String, problem: Problem) {
        let container = &mut self.state.containers[index];
        let before =
            container.setback.take().filter(|last| last.image == image && last.problem.reason == problem.reason);
        let count = before.map_or(1, |last| last.count + 1);
        container.setback = Some(Setback { problem, image, at: Timestamp::now(), count });
        container.step = Step::Idle;
    }

    fn launched(&mut self, index: usize, run: Run, task: Task) {
        let (events, name) = (self.events(Some(index)), &self.pod.container(index).name);
        events(Event::normal("Created", format!("Created container: {name}")));
        events(match run.exit.as_ref().and_then(|exit| exit.launch_error.as_ref()) {
            Some(error) => Event::warning("Failed", format!("Error: {error}")),
            None => Event::normal("Started", format!("Started container {name}")),
        });
        let container = &mut self.state.containers[index];
        (container.step, container.setback) = (Step::Idle, None);
        self.adopt(index, run, task);
    }
}
