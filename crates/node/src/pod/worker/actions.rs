//! Starts what the planner asks for.

use std::time::Duration;

use skerry_reconcile::Event;
use skerry_runtime::{Signal, Task, parse_signal};

use super::super::container::Ingredients;
use super::super::plan::Action;
use super::super::state::{Failure, Note, Run, SandboxState, Step, Stop, StopCause};
use super::super::{container, image, sandbox};
use super::{Job, Outcome, Worker};
use crate::probe::{self, Target};

pub(super) const CLEANUP_RETRY: Duration = Duration::from_secs(10);

impl Worker {
    pub(super) fn perform(&mut self, action: Action) {
        let (context, pod) = (self.context.clone(), self.pod.clone());
        match action {
            Action::Expire => self.fail(Failure::past_deadline()),
            Action::CreateSandbox => {
                self.state.sandbox = SandboxState::Changing;
                self.spawn(async move { Outcome::Sandbox(sandbox::create(&context, &pod).await.map(Some)) });
            }
            Action::DestroySandbox => {
                self.state.sandbox = SandboxState::Changing;
                self.spawn(async move { Outcome::Sandbox(sandbox::destroy(&context, &pod).await.map(|()| None)) });
            }
            Action::PrepareVolumes => self.prepare_volumes(),
            Action::RemoveVolumes => self.remove_volumes(),
            Action::FetchImage(index) => {
                let (name, events) = (pod.container(index).image.clone(), self.events(Some(index)));
                self.state.containers[index].step = Step::Fetching(name.clone());
                let fetch = async move {
                    Outcome::Image(index, name, image::fetch(&context, &pod, pod.container(index), &events).await)
                };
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
            Action::Stop(index, stop) => self.stop(index, stop),
            Action::Kill(index) => {
                let Some(run) = &mut self.state.containers[index].latest else { return };
                run.stop.iter_mut().for_each(|stop| stop.kill_at = None);
                self.tasks.get(&run.id).into_iter().for_each(|task| task.signal(Signal::KILL));
            }
        }
    }

    /// The first failure stands, and a pod that has ended keeps its outcome.
    pub(super) fn fail(&mut self, failure: Failure) {
        if self.state.failure.is_none() && !self.life().phase().is_final() {
            let event = if failure.is_eviction { Event::warning } else { Event::normal };
            self.events(None)(event(failure.reason, failure.message.clone()));
            self.state.failure = Some(failure);
        }
    }

    fn start(&mut self, index: usize) {
        let container = &mut self.state.containers[index];
        let ready = (self.slots[index].image.take(), &self.state.sandbox, self.state.address);
        let (Some(image), SandboxState::Ready { id }, Some(address)) = ready else {
            container.step = Step::Idle;
            return;
        };
        container.step = Step::Starting;
        let (context, pod, last) = (self.context.clone(), self.pod.clone(), container.latest.as_ref());
        let spec = pod.container(index);
        let note = Note {
            pod: pod.meta.uid.to_string(),
            sandbox: id.clone(),
            container: spec.name.clone(),
            attempt: last.map_or(0, |run| run.note.attempt + 1),
            streak: last.filter(|run| run.note.image == spec.image).map_or(0, |run| run.streak() + 1),
            image: spec.image.clone(),
            image_id: image.status_id().to_owned(),
            stop_signal: image.config.stop_signal.clone(),
        };
        let with = Ingredients { image, address, volumes: self.volumes.dir.clone(), note: note.clone() };
        self.spawn(async move {
            let launched = match container::start(&context, &pod, index, with).await {
                Ok(task) => Ok((observe(&task, note).await, task)),
                Err(problem) => Err(problem),
            };
            Outcome::Launch(index, Box::new(launched))
        });
    }

    fn stop(&mut self, index: usize, stop: Stop) {
        let (events, name) = (self.events(Some(index)), &self.pod.container(index).name);
        let Some(run) = &mut self.state.containers[index].latest else { return };
        if run.stop.replace(stop).is_some() {
            return;
        }
        let message = match stop.cause {
            StopCause::PodEnding => format!("Stopping container {name}"),
            StopCause::SandboxLost => format!("Stopping container {name}, since the pod's sandbox was lost"),
            StopCause::ImageChanged => format!("Container {name} definition changed, will be restarted"),
            StopCause::Probe(kind) => {
                format!("Container {name} failed {} probe, will be restarted", kind.name().to_lowercase())
            }
        };
        events(Event::normal("Killing", message));
        let signal = parse_signal(&run.note.stop_signal).unwrap_or(Signal::TERM);
        self.tasks.get(&run.id).into_iter().for_each(|task| task.signal(signal));
    }

    /// Makes a run the container's latest, and follows it to its end.
    pub(super) fn adopt(&mut self, index: usize, mut run: Run, task: Task) {
        self.tasks.insert(run.id.clone(), task.clone());
        if run.exit.is_some() {
            self.clean_up(task, Cleanup::Release);
        } else {
            let spec = self.pod.container(index);
            run.started |= spec.startup_probe.is_none();
            run.ready |= spec.readiness_probe.is_none();
            self.probe(index, &run, task.clone());
            self.spawn(async move { Outcome::Exit(index, task.ended().await, task) });
        }
        let container = &mut self.state.containers[index];
        let oldest = std::mem::replace(&mut container.previous, container.latest.replace(run));
        if let Some(task) = oldest.and_then(|run| self.tasks.remove(&run.id)) {
            self.clean_up(task, Cleanup::Remove);
        }
    }

    fn probe(&mut self, index: usize, run: &Run, task: Task) {
        // Without an address the sandbox was lost, and the container is about to be stopped.
        let Some(address) = self.state.address else { return };
        let mut container = self.pod.container(index).clone();
        let mut environment = container::base_environment(&self.context);
        // A probe's command sees only the variables that the spec spells out. They fitted when the container started.
        let mut literals = container.env.iter().filter(|variable| variable.value_from.is_none());
        let _ = literals.try_for_each(|variable| environment.declare(&variable.name, &variable.value));
        let probes = [&mut container.startup_probe, &mut container.liveness_probe, &mut container.readiness_probe];
        for exec in probes.into_iter().flatten().filter_map(|probe| probe.exec.as_mut()) {
            exec.command = environment.expand_all(&exec.command).unwrap_or_else(|_| exec.command.clone());
        }
        let target = Target { container, task, address, since: run.started_at.unwrap_or_default() };
        let (outbox, id, started) = (self.outbox.clone(), run.id.clone(), run.started);
        let report = move |finding| drop(outbox.send(Outcome::Probe(index, id.clone(), finding)));
        self.slots[index].probes =
            Some(Job(self.jobs.spawn(async move { probe::run(&target, started, &report).await })));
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
pub(super) async fn observe(task: &Task, note: Note) -> Run {
    let run = Run::new(task.id().clone(), note, task.started_at());
    if task.has_ended() { Run { exit: Some(task.ended().await), ..run } } else { run }
}
