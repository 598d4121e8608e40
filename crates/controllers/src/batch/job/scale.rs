//! Which pods a running Job creates and deletes.

use std::cmp::Reverse;

use foldhash::HashSet;
use jiff::Timestamp;
use skerry_reconcile::kinds::{Phase, PodSummary};

use super::{
    backoff::{self, Streak},
    pod::{self, Failures},
    tally::Tally,
};
use crate::{
    action::Action,
    pods::{self, BURST},
};

pub fn plan(tally: &Tally<'_>, streak: &Streak, now: Timestamp) -> Vec<Action> {
    let (job, spec, wanted) = (tally.job, &tally.job.spec, wanted(tally));
    let surplus = surplus(tally, wanted);
    if !surplus.is_empty() {
        // They lose the finalizer first, so that they do not count as failures.
        let releases = surplus.iter().copied().filter(|pod| pod::is_tracked(pod)).map(pod::release).collect();
        return vec![
            Action::Concurrently(releases),
            Action::Concurrently(surplus.into_iter().map(pods::delete).collect()),
        ];
    }
    let leaving = if spec.awaits_termination() { &tally.terminating[..] } else { &[] };
    let missing = wanted.saturating_sub(tally.active.len() + leaving.len());
    if missing == 0 {
        return Vec::new();
    }
    if let Some(pause) = streak.pause(now).filter(|_| spec.backoff_limit_per_index.is_none()) {
        return vec![Action::RecheckAfter(pause)];
    }
    if spec.is_indexed() {
        return create_indexed(tally, leaving, missing, now);
    }
    pods::slow_start(std::iter::repeat_n(pods::create(&job.metadata.namespace, pod::new(job)), missing))
}

fn wanted(tally: &Tally<'_>) -> usize {
    let spec = &tally.job.spec;
    let wanted = match spec.completions {
        _ if spec.suspend => 0,
        Some(completions) => spec.parallelism.min(completions - tally.succeeded),
        // A success says that the work queue is empty: the others finish what they have taken.
        None if tally.succeeded > 0 => return tally.active.len(),
        None => spec.parallelism,
    };
    wanted.try_into().unwrap_or(0)
}

/// The pods without an index of their own, and then those that have come least far.
fn surplus<'a>(tally: &Tally<'a>, wanted: usize) -> Vec<&'a PodSummary> {
    let (spec, mut active) = (&tally.job.spec, tally.active.clone());
    active.sort_by_key(|pod| {
        let progress = (pod.node_name.is_some(), pod.phase == Phase::Running, pod.ready);
        (Reverse(progress), pod.restarts, pod.metadata.creation_timestamp)
    });
    let mut taken = HashSet::default();
    let is_useful = |pod: &&PodSummary| !spec.is_indexed() || pod::index(pod, spec).is_some_and(|at| taken.insert(at));
    let (useful, useless): (Vec<_>, Vec<_>) = active.into_iter().partition(is_useful);
    useless.into_iter().chain(useful.into_iter().skip(wanted).rev()).take(BURST).collect()
}

fn create_indexed(tally: &Tally<'_>, leaving: &[&PodSummary], missing: usize, now: Timestamp) -> Vec<Action> {
    let (job, spec) = (tally.job, &tally.job.spec);
    let occupied = tally.active.iter().chain(leaving).filter_map(|pod| pod::index(pod, spec));
    let taken = tally.completed_indexes.union(&tally.failed_indexes).with(occupied);
    let (mut due, mut pauses) = (Vec::new(), Vec::new());
    for index in taken.missing(spec.completions.unwrap_or(0)).take(missing) {
        let Some(last) = tally.predecessors.get(&index) else {
            due.push((index, Failures::default()));
            continue;
        };
        match backoff::pause(Failures::before(last).total(), pod::end_time(last), now) {
            Some(pause) => pauses.push(pause),
            None => due.push((index, Failures::including(last, spec))),
        }
    }
    let create = |(index, failures)| pods::create(&job.metadata.namespace, pod::new_indexed(job, index, failures));
    let recheck = pauses.into_iter().min().map(Action::RecheckAfter);
    recheck.into_iter().chain(pods::slow_start(due.into_iter().map(create))).collect()
}
