//! Ends containers, and pods that would have gone on.

use skerry_reconcile::Event;
use skerry_runtime::{Signal, parse_signal};

use super::super::state::{Failure, Stop, StopCause};
use super::Worker;

impl Worker {
    /// The first failure stands, and a pod that has ended keeps its outcome.
    pub(super) fn fail(&mut self, failure: Failure) {
        if self.state.failure.is_none() && !self.life().phase().is_final() {
            self.events(None)(Event::warning(failure.reason, failure.message.clone()));
            self.state.failure = Some(failure);
        }
    }

    pub(super) fn expire(&mut self) {
        let (reason, message) = ("DeadlineExceeded", "Pod was active on the node longer than the specified deadline");
        self.events(None)(Event::normal(reason, message));
        self.state.failure = Some(Failure { reason, message: message.into(), is_eviction: false });
    }

    pub(super) fn stop(&mut self, index: usize, stop: Stop) {
        let is_news = self.state.containers[index].running().is_some_and(|run| run.memo.stop.is_none());
        self.remember(index, |memo| memo.stop = Some(stop));
        if !is_news {
            return;
        }
        let name = &self.pod.container(index).name;
        let message = match stop.cause {
            StopCause::PodEnding => format!("Stopping container {name}"),
            StopCause::SandboxLost => format!("Stopping container {name}, since the pod's sandbox was lost"),
            StopCause::ImageChanged => format!("Container {name} definition changed, will be restarted"),
            StopCause::PostStartFailed => "FailedPostStartHook".to_owned(),
            StopCause::Probe(kind) => {
                format!("Container {name} failed {} probe, will be restarted", kind.name().to_lowercase())
            }
        };
        self.events(Some(index))(Event::normal("Killing", message));
    }

    pub(super) fn signal(&mut self, index: usize) {
        if !self.shut_down_guest(index)
            && let Some((task, run)) = self.running_task(index).zip(self.state.containers[index].running())
        {
            task.signal(parse_signal(&run.note.stop_signal).unwrap_or(Signal::TERM));
        }
        self.remember(index, |memo| memo.signalled = true);
    }

    pub(super) fn kill(&mut self, index: usize) {
        self.running_task(index).into_iter().for_each(|task| task.signal(Signal::KILL));
        self.remember(index, |memo| memo.stop.iter_mut().for_each(|stop| stop.kill_at = None));
    }
}
