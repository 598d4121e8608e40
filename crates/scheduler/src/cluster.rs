//! The nodes and the pods on them, kept up to date one change at a time.

use std::{
    collections::BTreeMap,
    ops::Bound::{Excluded, Included, Unbounded},
    sync::Arc,
};

use foldhash::HashMap;
use skerry_reconcile::{
    Key,
    kinds::{NodeSummary, PodSummary},
};

use crate::{
    cohorts::{Census, Cohorts},
    node::{Candidate, NodeState},
};

#[derive(Clone)]
pub struct Placed {
    pub node: Arc<str>,
    pub pod: Arc<PodSummary>,
}

#[derive(Default)]
pub struct Cluster {
    nodes: BTreeMap<Arc<str>, NodeState>,
    /// Bound pods, and those whose binding is on its way.
    placed: HashMap<Key, Placed>,
    /// Pods that wait for the room which preemption is making for them.
    nominated: HashMap<Key, Arc<str>>,
    pub cohorts: Cohorts,
    claim_users: HashMap<Key, i64>,
}

impl Cluster {
    /// Returns the node as it was.
    pub fn set_node(&mut self, name: &Arc<str>, node: Option<Arc<NodeSummary>>) -> Option<Arc<NodeSummary>> {
        self.edit_node(name, |state| std::mem::replace(&mut state.node, node))
    }

    /// Counts a pod against a node, or against none. Returns where it was.
    pub fn place(&mut self, key: &Key, place: Option<Placed>) -> Option<Placed> {
        let old = self.placed.remove(key);
        if let Some(old) = &old {
            self.edit_node(&old.node, |state| state.pods.remove(&(old.pod.priority, key.clone())));
            self.count(old, -1);
        }
        if let Some(new) = place {
            self.edit_node(&new.node, |state| state.pods.insert((new.pod.priority, key.clone()), new.pod.clone()));
            self.count(&new, 1);
            self.placed.insert(key.clone(), new);
        }
        old
    }

    /// Holds room for a pod on a node, or on none. Returns where it was held.
    pub fn nominate(&mut self, key: &Key, place: Option<Placed>) -> Option<Placed> {
        let old = self.nominated.remove(key).and_then(|node| {
            let pod = self.edit_node(&node, |state| state.nominees.remove(key))?;
            Some(Placed { node, pod })
        });
        if let Some(Placed { node, pod }) = place {
            self.edit_node(&node, |state| state.nominees.insert(key.clone(), pod));
            self.nominated.insert(key.clone(), node);
        }
        old
    }

    pub fn nominated_node(&self, pod: &Key) -> Option<&Arc<str>> {
        self.nominated.get(pod)
    }

    pub fn candidate(&self, name: &str) -> Option<Candidate<'_>> {
        self.nodes.get(name)?.candidate()
    }

    pub fn candidates(&self) -> impl Iterator<Item = Candidate<'_>> {
        self.nodes.values().filter_map(NodeState::candidate)
    }

    /// Every node, starting with the one whose name follows `last`.
    pub fn candidates_after(&self, last: &str) -> impl Iterator<Item = Candidate<'_>> + use<'_> {
        let after = self.nodes.range::<str, _>((Excluded(last), Unbounded));
        let before = self.nodes.range::<str, _>((Unbounded, Included(last)));
        after.chain(before).filter_map(|(_, state)| state.candidate())
    }

    /// A twentieth of a large cluster is as good a sample as all of it.
    pub fn enough_to_compare(&self) -> usize {
        (self.nodes.len() / 20).max(100)
    }

    /// The nodes of a census that exist, each with its number of pods.
    pub fn locate<'a>(&'a self, census: &'a Census) -> impl Iterator<Item = (&'a NodeSummary, i64)> + Clone {
        census.iter().filter_map(|(name, count)| Some((self.candidate(name)?.node, *count)))
    }

    pub fn users_of(&self, claim: &Key) -> i64 {
        self.claim_users.get(claim).copied().unwrap_or(0)
    }

    fn count(&mut self, Placed { node, pod }: &Placed, change: i64) {
        self.edit_node(node, |state| state.usage.count(pod, change));
        self.cohorts.count(pod, node, change);
        for claim in pod.claims.iter().map(|name| Key::new(&pod.metadata.namespace, name)) {
            match self.users_of(&claim) + change {
                0 => self.claim_users.remove(&claim),
                users => self.claim_users.insert(claim, users),
            };
        }
    }

    fn edit_node<T>(&mut self, name: &Arc<str>, edit: impl FnOnce(&mut NodeState) -> T) -> T {
        let state = self.nodes.entry(name.clone()).or_default();
        let result = edit(state);
        if state.is_unused() {
            self.nodes.remove(name);
        }
        result
    }
}
