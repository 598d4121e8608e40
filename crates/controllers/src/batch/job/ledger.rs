//! What the controller remembers between reconciles. All of it is rebuilt from the caches after a restart.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::HashMap;
use skerry_reconcile::{Change, Key, kinds::PodSummary};

use super::{backoff::Streak, pod};

/// The pods that still matter to each Job, by its uid. A reconcile reads these alone, and so costs the same however
/// many pods the Job has been through.
#[derive(Default)]
pub struct OpenPods(HashMap<Arc<str>, BTreeSet<Key>>);

impl OpenPods {
    pub fn update(&mut self, change: &Change<'_, PodSummary>) {
        let (old, new) = (change.old.and_then(open_for), change.new.and_then(open_for));
        if old == new {
            return;
        }
        let key = change.object.metadata.key();
        if let Some(job) = old
            && let Some(keys) = self.0.get_mut(job)
            && keys.remove(&key)
            && keys.is_empty()
        {
            self.0.remove(job);
        }
        if let Some(job) = new {
            self.0.entry(job.clone()).or_default().insert(key);
        }
    }

    pub fn of(&self, job: &str) -> Vec<Key> {
        self.0.get(job).into_iter().flatten().cloned().collect()
    }
}

fn open_for(pod: &PodSummary) -> Option<&Arc<str>> {
    let job = pod.metadata.controller().filter(|owner| &*owner.kind == "Job")?;
    (!pod.is_finished() || pod::is_tracked(pod)).then_some(&job.uid)
}

/// Of one Job that has not finished.
pub struct Notes {
    pub job: Arc<str>,
    pub streak: Streak,
}

impl Notes {
    /// Pods that are being deleted say nothing here: they may have been stopped on purpose.
    pub fn recall(job: &Arc<str>, pods: &[Arc<PodSummary>]) -> Self {
        let mut streak = Streak::default();
        pods.iter().filter(|pod| pod.is_finished() && !pod.metadata.is_deleting()).for_each(|pod| streak.note(pod));
        Self { job: job.clone(), streak }
    }
}
