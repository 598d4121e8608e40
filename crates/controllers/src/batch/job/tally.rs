//! Counts every pod exactly once, whenever the server stops and whoever deletes the pod.
//!
//! A pod that has ended is first listed in the Job's status, then loses its finalizer, and only then leaves the list
//! for a counter. The success of an index needs no list, since recording it twice does no harm.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use skerry_reconcile::kinds::{Phase, PodSummary};

use super::{
    indexes::Indexes,
    object::{Job, Status},
    pod::{self, Failures},
    policy::Consequence,
};
use crate::pods::BURST;

/// How far a Job has come, with the pods that its status does not show yet.
pub struct Tally<'a> {
    pub job: &'a Job,
    pub active: Vec<&'a PodSummary>,
    pub terminating: Vec<&'a PodSummary>,
    /// The pods that hold the finalizer.
    pub tracked: Vec<&'a PodSummary>,
    /// Those of `tracked` that have failed, and that the status does not list yet.
    pub new_failures: Vec<&'a PodSummary>,
    pub succeeded: i64,
    pub failed: i64,
    pub completed_indexes: Indexes,
    pub failed_indexes: Indexes,
    /// The last failure of each index that awaits another try. It stays until its successor carries on its count.
    pub predecessors: HashMap<i64, &'a PodSummary>,
    listed: HashSet<&'a str>,
}

impl<'a> Tally<'a> {
    pub fn new(job: &'a Job, pods: &[&'a PodSummary]) -> Self {
        let (spec, status, uncounted) = (&job.spec, &job.status, &job.status.uncounted_terminated_pods);
        let those = |test: fn(&PodSummary) -> bool| pods.iter().copied().filter(|pod| test(pod)).collect::<Vec<_>>();
        let listed: HashSet<_> = uncounted.succeeded.iter().chain(&uncounted.failed).map(|uid| &**uid).collect();
        let tracked = those(pod::is_tracked);
        let new = tracked.iter().copied().filter(|pod| needs_counting(job, &listed, pod));
        let new_successes: Vec<_> = new.clone().filter(|pod| pod.phase == Phase::Succeeded).collect();
        let new_failures: Vec<_> = new.filter(|pod| pod::has_failed(pod, spec)).collect();
        let counted = new_failures.iter().filter(|pod| spec.pod_failure_policy.consequence(pod) != Consequence::Ignore);
        let mut tally = Self {
            job,
            active: those(PodSummary::is_active),
            terminating: those(pod::is_terminating),
            succeeded: status.succeeded + (uncounted.succeeded.len() + new_successes.len()) as i64,
            failed: status.failed + (uncounted.failed.len() + counted.count()) as i64,
            completed_indexes: Indexes::default(),
            failed_indexes: Indexes::default(),
            predecessors: HashMap::default(),
            tracked,
            new_failures,
            listed,
        };
        if let Some(completions) = spec.completions.filter(|_| spec.is_indexed()) {
            tally.note_successes(completions, &new_successes);
        }
        if let Some(limit) = spec.backoff_limit_per_index {
            tally.note_failures(limit);
        }
        tally
    }

    fn note_successes(&mut self, completions: i64, pods: &[&PodSummary]) {
        let Job { spec, status, .. } = self.job;
        self.failed_indexes = Indexes::parse(status.failed_indexes.as_deref().unwrap_or_default(), completions);
        let indexes = pods.iter().filter_map(|pod| pod::index(pod, spec));
        let indexes = indexes.filter(|index| !self.failed_indexes.contains(*index));
        self.completed_indexes = Indexes::parse(&status.completed_indexes, completions).with(indexes);
        self.succeeded = self.completed_indexes.count();
    }

    fn note_failures(&mut self, limit: i64) {
        let spec = &self.job.spec;
        let is_last_try = |pod: &PodSummary| match spec.pod_failure_policy.consequence(pod) {
            Consequence::FailIndex => true,
            Consequence::Ignore => false,
            Consequence::Count | Consequence::FailJob => i64::from(Failures::before(pod).counted) >= limit,
        };
        let failures = self.new_failures.iter().filter_map(|pod| Some((pod::index(pod, spec)?, *pod)));
        let mut failures: Vec<_> = failures.filter(|(index, _)| !self.completed_indexes.contains(*index)).collect();
        let lost = failures.iter().filter(|(_, pod)| is_last_try(pod)).map(|(index, _)| *index);
        self.failed_indexes = self.failed_indexes.with(lost);
        let running: HashSet<_> = self.active.iter().filter_map(|pod| pod::index(pod, spec)).collect();
        failures.retain(|(index, _)| !self.failed_indexes.contains(*index) && !running.contains(index));
        failures.sort_by_cached_key(|(_, pod)| (Failures::before(pod).total(), pod::end_time(pod)));
        self.predecessors = failures.into_iter().collect();
    }

    /// Brings the counts of `status` up to date. Returns the pods to release once that is stored.
    pub fn record(&self, status: &mut Status, stage: Stage) -> Vec<&'a PodSummary> {
        let spec = &self.job.spec;
        let held: HashSet<_> = self.tracked.iter().map(|pod| &pod.metadata.uid).collect();
        let drain_released = |uids: &mut Vec<Arc<str>>| uids.extract_if(.., |uid| !held.contains(&*uid)).count() as i64;
        let uncounted = &mut status.uncounted_terminated_pods;
        status.succeeded += drain_released(&mut uncounted.succeeded);
        status.failed += drain_released(&mut uncounted.failed);

        // Those that are listed come first, so that the list never holds more than a burst.
        let (listed, others): (Vec<_>, Vec<_>) =
            self.tracked.iter().copied().partition(|pod| self.listed.contains(&*pod.metadata.uid));
        let others = others.into_iter().filter(|pod| stage != Stage::Running || self.is_settled(pod));
        let released: Vec<_> = listed.into_iter().chain(others).take(BURST).collect();
        for pod in released.iter().filter(|pod| needs_counting(self.job, &self.listed, pod)) {
            let is_failure = pod::has_failed(pod, spec) || stage == Stage::Failing;
            if pod.phase == Phase::Succeeded {
                uncounted.succeeded.extend((!spec.is_indexed()).then(|| pod.metadata.uid.clone()));
            } else if is_failure && spec.pod_failure_policy.consequence(pod) != Consequence::Ignore {
                uncounted.failed.push(pod.metadata.uid.clone());
            }
        }

        if spec.is_indexed() {
            status.succeeded = self.succeeded;
            status.completed_indexes = self.completed_indexes.to_string();
            status.failed_indexes = spec.backoff_limit_per_index.map(|_| self.failed_indexes.to_string());
        }
        status.active = self.active.len() as i64;
        status.ready = Some(self.active.iter().filter(|pod| pod.ready).count() as i64);
        status.terminating = Some(self.terminating.len() as i64);
        released
    }

    /// Whether a Job that goes on has no more use for this pod.
    fn is_settled(&self, pod: &PodSummary) -> bool {
        let predecessor = pod::index(pod, &self.job.spec).and_then(|index| self.predecessors.get(&index));
        let is_needed = predecessor.is_some_and(|last| last.metadata.uid == pod.metadata.uid);
        pod.phase == Phase::Succeeded || (pod::has_failed(pod, &self.job.spec) && !is_needed)
    }

    /// No pod runs, and all are counted.
    pub fn is_at_rest(&self) -> bool {
        self.active.is_empty() && self.terminating.is_empty() && self.tracked.is_empty()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Running,
    /// The pods that still run count as failures.
    Failing,
    /// The Job has succeeded or is being deleted, so the pods that still run count as nothing.
    Ending,
}

fn needs_counting(job: &Job, listed: &HashSet<&str>, pod: &PodSummary) -> bool {
    !listed.contains(&*pod.metadata.uid) && (!job.spec.is_indexed() || pod::index(pod, &job.spec).is_some())
}
