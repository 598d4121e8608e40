//! A set's pods by their ordinals, and the revisions that they should run.

use std::{collections::BTreeMap, time::Duration};

use foldhash::HashSet;
use jiff::Timestamp;
use skerry_reconcile::kinds::{Phase, PodSummary};

use super::{StatefulSet, object::Status};
use crate::{
    history::{HASH_LABEL, History},
    pods,
    template::Template,
};

pub struct Version<'a> {
    pub revision: String,
    pub template: &'a Template,
}

pub struct Roster<'a> {
    pub set: &'a StatefulSet,
    pub pods: BTreeMap<i64, &'a PodSummary>,
    current: Version<'a>,
    update: Version<'a>,
    now: Timestamp,
}

impl<'a> Roster<'a> {
    pub fn new(
        set: &'a StatefulSet,
        history: &'a History<'_>,
        controlled: impl Iterator<Item = &'a PodSummary>,
        now: Timestamp,
    ) -> Self {
        let latest = || Version { revision: history.latest_name(), template: &set.spec.template };
        let revision = set.status.current_revision.clone();
        let current = history.template_of(&revision).map_or_else(latest, |template| Version { revision, template });
        let pods = controlled.filter_map(|pod| Some((set.ordinal_of(&pod.metadata)?, pod))).collect();
        Self { set, pods, current, update: latest(), now }
    }

    /// What a new pod with this ordinal is made from.
    pub fn version_for(&self, ordinal: i64) -> &Version<'a> {
        if self.set.holds_back(ordinal) { &self.current } else { &self.update }
    }

    /// The pods beyond the set's ordinals, lowest first.
    pub fn surplus(&self) -> impl DoubleEndedIterator<Item = &'a PodSummary> {
        let wanted = self.set.ordinals();
        self.pods.iter().filter(move |(ordinal, _)| !wanted.contains(ordinal)).map(|(_, pod)| *pod)
    }

    /// Available, and going to stay.
    pub fn is_healthy(&self, pod: &PodSummary) -> bool {
        !pod.metadata.is_deleting() && self.until_available(pod) == Some(Duration::ZERO)
    }

    pub fn is_updated(&self, pod: &PodSummary) -> bool {
        revision(pod) == self.update.revision
    }

    pub fn revisions_in_use(&self) -> HashSet<&str> {
        self.pods.values().map(|pod| revision(pod)).chain([&*self.current.revision, &*self.update.revision]).collect()
    }

    pub fn next_availability(&self) -> Option<Duration> {
        self.pods.values().filter_map(|pod| self.until_available(pod)).filter(|wait| !wait.is_zero()).min()
    }

    pub fn status(&self) -> Status {
        let count = |counts: &dyn Fn(&PodSummary) -> bool| self.pods.values().filter(|pod| counts(pod)).count() as i64;
        let running =
            |version: &Version<'_>| count(&|pod| !pod.metadata.is_deleting() && revision(pod) == version.revision);
        let (ready_replicas, updated_replicas) = (count(&is_ready), running(&self.update));
        let is_complete = self.set.rolls() && ready_replicas.min(updated_replicas) >= self.set.spec.replicas;
        let current = if is_complete { &self.update } else { &self.current };
        Status {
            observed_generation: self.set.metadata.generation,
            replicas: self.pods.len() as i64,
            ready_replicas,
            available_replicas: count(&|pod| self.until_available(pod) == Some(Duration::ZERO)),
            current_replicas: running(current),
            updated_replicas,
            current_revision: current.revision.clone(),
            update_revision: self.update.revision.clone(),
            collision_count: self.set.status.collision_count,
        }
    }

    fn until_available(&self, pod: &PodSummary) -> Option<Duration> {
        pods::until_available(pod, self.set.spec.min_ready_seconds, self.now).filter(|_| is_ready(pod))
    }
}

fn is_ready(pod: &PodSummary) -> bool {
    pod.ready && pod.phase == Phase::Running
}

fn revision(pod: &PodSummary) -> &str {
    pod.metadata.labels.get(HASH_LABEL).unwrap_or_default()
}
