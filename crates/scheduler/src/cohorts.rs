//! Placed pods, grouped by all that affinity and spread can tell apart.
//!
//! A workload's replicas form one cohort, so a selector is tested once for all of them.

use std::{
    hash::{Hash, Hasher},
    sync::Arc,
};

use foldhash::HashMap;
use skerry_reconcile::kinds::PodSummary;

/// How many of a cohort's pods each node has.
pub type Census = HashMap<Arc<str>, i64>;

type Group = HashMap<Likeness, Census>;

#[derive(Default)]
pub struct Cohorts {
    by_namespace: HashMap<Arc<str>, Group>,
    /// These can bind a pod that has no rules of its own.
    with_affinity: Group,
}

impl Cohorts {
    pub fn count(&mut self, pod: &Arc<PodSummary>, node: &Arc<str>, change: i64) {
        let namespace = &pod.metadata.namespace;
        let group = self.by_namespace.entry(namespace.clone()).or_default();
        count(group, pod, node, change);
        if group.is_empty() {
            self.by_namespace.remove(namespace);
        }
        if pod.affinity.is_some() {
            count(&mut self.with_affinity, pod, node, change);
        }
    }

    pub fn all(&self) -> impl Iterator<Item = (&PodSummary, &Census)> {
        self.by_namespace.values().flat_map(members)
    }

    pub fn in_namespace(&self, namespace: &str) -> impl Iterator<Item = (&PodSummary, &Census)> {
        self.by_namespace.get(namespace).into_iter().flat_map(members)
    }

    pub fn with_affinity(&self) -> impl Iterator<Item = (&PodSummary, &Census)> {
        members(&self.with_affinity)
    }
}

pub fn are_alike(a: &PodSummary, b: &PodSummary) -> bool {
    a.metadata.namespace == b.metadata.namespace
        && a.metadata.labels == b.metadata.labels
        && a.metadata.controller() == b.metadata.controller()
        && a.metadata.is_deleting() == b.metadata.is_deleting()
        && a.affinity == b.affinity
}

fn members(group: &Group) -> impl Iterator<Item = (&PodSummary, &Census)> {
    group.iter().map(|(Likeness(pod), census)| (&**pod, census))
}

fn count(group: &mut Group, pod: &Arc<PodSummary>, node: &Arc<str>, change: i64) {
    let census = group.entry(Likeness(pod.clone())).or_default();
    let count = census.entry(node.clone()).or_default();
    *count += change;
    if *count == 0 {
        census.remove(node);
    }
    if census.is_empty() {
        group.remove(&Likeness(pod.clone()));
    }
}

/// Any pod of a cohort stands for it.
struct Likeness(Arc<PodSummary>);

impl PartialEq for Likeness {
    fn eq(&self, other: &Self) -> bool {
        are_alike(&self.0, &other.0)
    }
}

impl Eq for Likeness {}

impl Hash for Likeness {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let metadata = &self.0.metadata;
        (&metadata.namespace, metadata.controller().map(|controller| &controller.uid)).hash(state);
        metadata.labels.iter().for_each(|label| label.hash(state));
    }
}
