//! The scheduler's decisions, as a state machine without I/O.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use foldhash::HashMap;
use skerry_reconcile::{
    Key,
    kinds::{NodeSummary, PodSummary},
};

use crate::{NAME, Request, cluster::Cluster};

pub struct Decision {
    pub pod: Arc<PodSummary>,
    /// The node to bind it to, or why there is none.
    pub node: Result<Arc<str>, String>,
    /// How often writing a decision about this pod has failed.
    pub failures: u32,
}

/// Higher priority first, then in order of arrival.
type Turn = (Reverse<i32>, u64);

struct Pending {
    pod: Arc<PodSummary>,
    turn: Turn,
    failures: u32,
    /// It counts against its node already, although the cache does not show the binding yet.
    assumed: bool,
}

#[derive(Default)]
pub struct Planner {
    cluster: Cluster,
    /// Each is in `ready`, in `parked`, assumed, or waiting for a `retry`.
    pending: HashMap<Key, Pending>,
    ready: BTreeMap<Turn, Key>,
    /// Pods that fit nowhere, with the reason.
    parked: BTreeMap<Turn, (Key, String)>,
    arrivals: u64,
}

impl Planner {
    pub fn observe_node(&mut self, name: &Arc<str>, node: Option<Arc<NodeSummary>>) {
        self.cluster.set_node(name, node);
        self.ready.extend(std::mem::take(&mut self.parked).into_iter().map(|(turn, (key, _))| (turn, key)));
    }

    pub fn observe_pod(&mut self, key: &Key, pod: Option<Arc<PodSummary>>) {
        let pod = pod.filter(|pod| !pod.is_finished());
        let waiting = pod.as_ref().filter(|pod| is_ours(pod));
        if let Some((pod, pending)) = waiting.zip(self.pending.get_mut(key))
            && pod.metadata.uid == pending.pod.metadata.uid
        {
            let old = std::mem::replace(&mut pending.pod, pod.clone());
            let turn = pending.turn;
            if self.parked.get(&turn).is_some_and(|(_, reason)| !is_answered(&old, pod, reason)) {
                self.unpark(turn);
            }
            return;
        }
        if let Some(Pending { turn, .. }) = self.pending.remove(key) {
            self.ready.remove(&turn);
            self.parked.remove(&turn);
        }
        let place = pod.as_ref().and_then(|pod| Some((pod.node_name.clone()?, pod.requests.clone())));
        if let Some(node) = self.cluster.place(key, place) {
            self.made_room(&node);
        }
        if let Some(pod) = waiting {
            self.admit(key, pod.clone());
        }
    }

    pub fn next(&mut self) -> Option<Decision> {
        let (turn, key) = self.ready.pop_first()?;
        let pending = self.pending.get_mut(&key)?;
        let node = self.cluster.choose(Request::of(&pending.pod)?);
        match &node {
            Ok(node) => {
                pending.assumed = true;
                self.cluster.place(&key, Some((node.clone(), pending.pod.requests.clone())));
            }
            Err(reason) => drop(self.parked.insert(turn, (key, reason.clone()))),
        }
        Some(Decision { pod: pending.pod.clone(), node, failures: pending.failures })
    }

    /// Gives back the room of a pod whose binding failed. It then waits for [`Planner::retry`].
    pub fn binding_failed(&mut self, pod: &PodSummary) {
        let Some(pending) = self.pending_mut(pod) else { return };
        pending.assumed = false;
        if let Some(node) = self.cluster.place(&pod.metadata.key(), None) {
            self.made_room(&node);
        }
    }

    pub fn retry(&mut self, pod: &PodSummary) {
        let Some(pending) = self.pending_mut(pod).filter(|pending| !pending.assumed) else { return };
        pending.failures += 1;
        let turn = pending.turn;
        self.parked.remove(&turn);
        self.ready.insert(turn, pod.metadata.key());
    }

    fn pending_mut(&mut self, pod: &PodSummary) -> Option<&mut Pending> {
        self.pending.get_mut(&pod.metadata.key()).filter(|pending| pending.pod.metadata.uid == pod.metadata.uid)
    }

    fn admit(&mut self, key: &Key, pod: Arc<PodSummary>) {
        self.arrivals += 1;
        let turn = (Reverse(pod.priority), self.arrivals);
        self.ready.insert(turn, key.clone());
        self.pending.insert(key.clone(), Pending { pod, turn, failures: 0, assumed: false });
    }

    fn unpark(&mut self, turn: Turn) {
        self.ready.extend(self.parked.remove(&turn).map(|(key, _)| (turn, key)));
    }

    fn made_room(&mut self, node: &str) {
        let fits = |key| {
            let request = self.pending.get(key).and_then(|pending| Request::of(&pending.pod));
            request.is_some_and(|request| self.cluster.fits(request, node))
        };
        let hopeful: Vec<_> = self.parked.iter().filter(|(_, (key, _))| fits(key)).map(|(turn, _)| *turn).collect();
        hopeful.into_iter().for_each(|turn| self.unpark(turn));
    }
}

fn is_ours(pod: &PodSummary) -> bool {
    let open = pod.placement.as_ref().is_some_and(|placement| &*placement.scheduler_name == NAME && !placement.gated);
    open && !pod.metadata.is_deleting()
}

/// Whether a parked pod still asks the same, and its status gives the reason.
fn is_answered(old: &PodSummary, new: &PodSummary, reason: &str) -> bool {
    let (Some(before), Some(after)) = (Request::of(old), Request::of(new)) else { return false };
    after.placement.unscheduled_because.as_deref() == Some(reason)
        && before.resources == after.resources
        && before.placement.rules == after.placement.rules
}
