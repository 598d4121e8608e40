//! Works out a pod's state from what an earlier server left on the machine and in the API.

use jiff::Timestamp;
use skerry_runtime::Task;

use super::super::state::Note;
use super::super::status::containers::{container_id, remembered_run};
use super::actions::{Cleanup, observe};
use super::{Leftovers, Worker};

impl Worker {
    pub(super) async fn recover(&mut self, mut leftovers: Leftovers) {
        if leftovers.sandbox {
            self.recover_sandbox(&mut leftovers.runs);
        }
        leftovers.runs.sort_by_key(|(note, _)| note.attempt);
        for (note, task) in leftovers.runs {
            match (self.pod.index_of(&note.container), task.launched().await) {
                (Some(index), true) => self.recover_run(index, note, task).await,
                _ => self.clean_up(task, Cleanup::Remove),
            }
        }
        for (container, spec) in self.state.containers.iter_mut().zip(self.pod.containers()) {
            let reported = self.pod.status.containers().find(|status| status.name == spec.name);
            container.latest = container.latest.take().or_else(|| remembered_run(reported?, Timestamp::now()));
        }
    }

    async fn recover_run(&mut self, index: usize, note: Note, task: Task) {
        let mut run = observe(&self.context, &self.pod, index, &task, note).await;
        // Probes' verdicts stand until they change, so that a restart takes no pod out of its Services.
        let id = Some(container_id(&run.id));
        if let Some(reported) = self.pod.status.containers().find(|status| status.container_id == id) {
            (run.started, run.ready) = (reported.started == Some(true), reported.ready);
        }
        self.adopt(index, run, task);
    }
}
