//! The nodes and the pods on them, kept up to date one change at a time.

use std::{
    collections::BTreeMap,
    ops::Bound::{Excluded, Included, Unbounded},
    sync::Arc,
};

use foldhash::HashMap;
use skerry_reconcile::{
    Key,
    kinds::{NodeSummary, Resources},
};

use crate::{
    Request,
    filter::{self, Reason},
    node::NodeState,
    score,
};

#[derive(Default)]
pub struct Cluster {
    nodes: BTreeMap<Arc<str>, NodeState>,
    /// Bound pods, and those whose binding is on its way.
    placed: HashMap<Key, (Arc<str>, Resources)>,
    /// The last node looked at. The next search starts after it, so that a large cluster fills evenly.
    cursor: Arc<str>,
}

impl Cluster {
    pub fn set_node(&mut self, name: &Arc<str>, node: Option<Arc<NodeSummary>>) {
        self.nodes.entry(name.clone()).or_default().node = node;
        self.drop_if_unused(name);
    }

    /// Counts a pod against a node, or against none. Returns the node on which this made room.
    pub fn place(&mut self, pod: &Key, place: Option<(Arc<str>, Resources)>) -> Option<Arc<str>> {
        if self.placed.get(pod) == place.as_ref() {
            return None;
        }
        let (left, requests) = match place {
            Some((node, requests)) => {
                self.nodes.entry(node.clone()).or_default().usage.add(&requests);
                self.placed.insert(pod.clone(), (node, requests))?
            }
            None => self.placed.remove(pod)?,
        };
        self.nodes.get_mut(&left)?.usage.remove(&requests);
        self.drop_if_unused(&left);
        Some(left)
    }

    pub fn fits(&self, pod: Request<'_>, node: &str) -> bool {
        let candidate = self.nodes.get(node).and_then(NodeState::candidate);
        candidate.is_some_and(|candidate| filter::admits(pod, candidate, &mut Vec::new()))
    }

    /// The best node for a pod, or why there is none.
    pub fn choose(&mut self, pod: Request<'_>) -> Result<Arc<str>, String> {
        // A DaemonSet has such a pod for every node, so a search for each would be quadratic.
        if let Some(node) = pod.placement.rules.pinned_node().filter(|node| self.fits(pod, node)) {
            return Ok(node.into());
        }
        let after = self.nodes.range::<str, _>((Excluded(&*self.cursor), Unbounded));
        let before = self.nodes.range::<str, _>((Unbounded, Included(&*self.cursor)));
        let enough = enough_to_compare(self.nodes.len());
        let (mut reasons, mut fitting, mut tried) = (Vec::new(), Vec::new(), 0);
        for candidate in after.chain(before).filter_map(|(_, state)| state.candidate()) {
            tried += 1;
            if filter::admits(pod, candidate, &mut reasons) {
                fitting.push((score::total(pod, candidate), candidate));
            }
            if fitting.len() == enough {
                break;
            }
        }
        let best = fitting
            .iter()
            .max_by(|(a, first), (b, second)| a.total_cmp(b).then_with(|| second.usage.pods.cmp(&first.usage.pods)));
        let (Some((_, best)), Some((_, last))) = (best, fitting.last()) else { return Err(explain(tried, &reasons)) };
        let best = best.node.metadata.name.clone();
        self.cursor = last.node.metadata.name.clone();
        Ok(best)
    }

    fn drop_if_unused(&mut self, name: &str) {
        if self.nodes.get(name).is_some_and(|state| state.node.is_none() && state.usage.pods == 0) {
            self.nodes.remove(name);
        }
    }
}

/// A twentieth of a large cluster is as good a sample as all of it.
fn enough_to_compare(nodes: usize) -> usize {
    (nodes / 20).max(100)
}

fn explain(nodes: usize, reasons: &[Reason<'_>]) -> String {
    if nodes == 0 {
        return "no nodes available to schedule pods".into();
    }
    let mut counts = BTreeMap::<_, usize>::new();
    reasons.iter().for_each(|reason| *counts.entry(reason.to_string()).or_default() += 1);
    let mut parts: Vec<_> = counts.iter().map(|(reason, count)| format!("{count} {reason}")).collect();
    parts.sort();
    format!("0/{nodes} nodes are available: {}.", parts.join(", "))
}
