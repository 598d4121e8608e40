//! The scheduler's decisions, as a state machine without I/O.

mod verdict;
mod wake;

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use foldhash::HashMap;
use skerry_reconcile::{Key, kinds::PodSummary};
pub use verdict::{Verdict, Wait};

use crate::{
    NAME,
    catalog::Catalog,
    cluster::{Cluster, Placed},
};

pub struct Decision {
    pub pod: Arc<PodSummary>,
    pub verdict: Verdict,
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
    /// The uids of the pods last preempted for it.
    condemned: Vec<Arc<str>>,
}

/// A pod that fits nowhere.
struct Parked {
    pod: Arc<PodSummary>,
    wait: Wait,
}

#[derive(Default)]
pub struct Planner {
    cluster: Cluster,
    catalog: Catalog,
    /// Each is in `ready`, in `parked`, assumed, or waiting for a `retry`.
    pending: HashMap<Key, Pending>,
    ready: BTreeMap<Turn, Key>,
    parked: BTreeMap<Turn, Parked>,
    arrivals: u64,
    /// Where the last search for a node ended.
    cursor: Arc<str>,
}

impl Planner {
    pub fn observe_pod(&mut self, key: &Key, pod: Option<Arc<PodSummary>>) {
        let pod = pod.filter(|pod| !pod.is_finished());
        let waiting = pod.as_ref().filter(|pod| is_ours(pod));
        if let Some((pod, pending)) = waiting.zip(self.pending.get_mut(key))
            && pod.metadata.uid == pending.pod.metadata.uid
        {
            pending.pod = pod.clone();
            let turn = pending.turn;
            match self.parked.get_mut(&turn) {
                Some(parked) if parked.answers(pod) => parked.pod = pod.clone(),
                _ => self.unpark(turn),
            }
            return;
        }
        if let Some(Pending { turn, .. }) = self.pending.remove(key) {
            self.ready.remove(&turn);
            self.parked.remove(&turn);
        }
        self.place(key, pod.as_ref().and_then(|pod| at(pod.node_name.as_ref(), pod)));
        // After a restart, only the pod's status tells of the room that was made for it.
        self.nominate(key, waiting.and_then(|pod| at(pod.placement.as_ref()?.nominated_node.as_ref(), pod)));
        if let Some(pod) = waiting {
            self.admit(key, pod.clone());
        }
    }

    pub fn next(&mut self) -> Option<Decision> {
        let (turn, key) = self.ready.pop_first()?;
        let pod = self.pending.get(&key)?.pod.clone();
        let verdict = self.judge(&pod, pod.placement.as_ref()?);
        let pending = self.pending.get_mut(&key)?;
        let failures = pending.failures;
        match &verdict {
            Verdict::Bind { node, claims } => {
                pending.assumed = true;
                self.catalog.assumed_nodes.extend(claims.iter().map(|claim| (claim.metadata.key(), node.clone())));
                self.place(&key, at(Some(node), &pod));
                self.nominate(&key, None);
            }
            Verdict::Wait(wait) => {
                if !wait.victims.is_empty() {
                    pending.condemned = wait.victims.iter().map(|victim| victim.metadata.uid.clone()).collect();
                }
                self.nominate(&key, at(wait.nominated_node.as_ref(), &pod));
                wait.nominated_node.iter().for_each(|node| self.dismiss_nominees_below(pod.priority, node));
                self.parked
                    .insert(turn, Parked { pod: pod.clone(), wait: Wait { victims: Vec::new(), ..wait.clone() } });
            }
        }
        Some(Decision { pod, verdict, failures })
    }

    /// Takes back what was assumed of a decision. The pod then waits for [`Planner::retry`].
    pub fn write_failed(&mut self, Decision { pod, verdict, .. }: &Decision) {
        if let Verdict::Bind { claims, .. } = verdict {
            claims.iter().for_each(|claim| self.forget_assumed_node(&claim.metadata.key()));
        }
        let Some(pending) = self.pending_mut(pod) else { return };
        pending.condemned.clear();
        if matches!(verdict, Verdict::Bind { .. }) {
            pending.assumed = false;
            self.place(&pod.metadata.key(), None);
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
        self.pending.insert(key.clone(), Pending { pod, turn, failures: 0, assumed: false, condemned: Vec::new() });
    }

    fn place(&mut self, key: &Key, new: Option<Placed>) {
        let old = self.cluster.place(key, new.clone());
        self.pod_moved(old.as_ref(), new.as_ref());
    }

    fn nominate(&mut self, key: &Key, new: Option<Placed>) {
        // A nominee can only be in others' way, so nobody waits for one to come.
        let node = new.as_ref().map(|new| new.node.clone());
        let left = self.cluster.nominate(key, new).filter(|old| Some(&old.node) != node.as_ref());
        self.pod_moved(left.as_ref(), None);
    }

    /// The room that they were waiting for may go to a more important pod, so they must look again.
    fn dismiss_nominees_below(&mut self, priority: i32, node: &str) {
        let nominees = self.cluster.candidate(node).into_iter().flat_map(|candidate| &candidate.state.nominees);
        let outranked: Vec<_> =
            nominees.filter(|(_, pod)| pod.priority < priority).map(|(key, _)| key.clone()).collect();
        for key in outranked {
            self.nominate(&key, None);
            if let Some(pending) = self.pending.get(&key) {
                self.unpark(pending.turn);
            }
        }
    }

    fn unpark(&mut self, turn: Turn) {
        self.ready.extend(self.parked.remove(&turn).map(|parked| (turn, parked.pod.metadata.key())));
    }
}

impl Parked {
    /// Whether the pod, as it is now, still asks the same, and its status gives the verdict.
    fn answers(&self, now: &PodSummary) -> bool {
        let (Some(before), Some(after)) = (&self.pod.placement, &now.placement) else { return false };
        self.wait.is_stated_in(after)
            && self.pod.requests == now.requests
            && self.pod.metadata.labels == now.metadata.labels
            && before.rules == after.rules
    }
}

fn at(node: Option<&Arc<str>>, pod: &Arc<PodSummary>) -> Option<Placed> {
    Some(Placed { node: node?.clone(), pod: pod.clone() })
}

fn is_ours(pod: &PodSummary) -> bool {
    let open = pod.placement.as_ref().is_some_and(|placement| &*placement.scheduler_name == NAME && !placement.gated);
    open && !pod.metadata.is_deleting()
}
