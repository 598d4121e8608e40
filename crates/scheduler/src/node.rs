//! What is in use on a node.

use std::{collections::BTreeMap, sync::Arc};

use skerry_reconcile::kinds::{NodeSummary, Resources};

/// A node as filters and scores see it.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub node: &'a NodeSummary,
    pub usage: &'a Usage,
}

/// Pods can name a node that does not exist, or not yet.
#[derive(Default)]
pub struct NodeState {
    pub node: Option<Arc<NodeSummary>>,
    pub usage: Usage,
}

impl NodeState {
    pub fn candidate(&self) -> Option<Candidate<'_>> {
        Some(Candidate { node: self.node.as_ref()?, usage: &self.usage })
    }
}

/// Sums of requests. They are wide enough never to overflow, so a removal undoes an addition exactly.
#[derive(Default)]
pub struct Usage {
    pub pods: i64,
    milli_cpu: i128,
    memory: i128,
    other: BTreeMap<Box<str>, i128>,
    /// The sum of each pod's [`nominal`] CPU and memory.
    pub nominal: [i128; 2],
}

impl Usage {
    pub fn requested(&self, resource: &str) -> i128 {
        match resource {
            "cpu" => self.milli_cpu,
            "memory" => self.memory,
            _ => self.other.get(resource).copied().unwrap_or(0),
        }
    }

    pub fn add(&mut self, requests: &Resources) {
        self.count(requests, 1);
    }

    pub fn remove(&mut self, requests: &Resources) {
        self.count(requests, -1);
    }

    fn count(&mut self, requests: &Resources, pods: i64) {
        let times = |amount: i64| i128::from(amount) * i128::from(pods);
        self.pods += pods;
        self.milli_cpu += times(requests.milli_cpu);
        self.memory += times(requests.memory);
        for (name, amount) in &requests.other {
            *self.other.entry(name.clone()).or_default() += times(*amount);
        }
        self.other.retain(|_, sum| *sum != 0);
        self.nominal.iter_mut().zip(nominal(requests)).for_each(|(sum, amount)| *sum += times(amount));
    }
}

/// CPU and memory for scoring. A pod that requests none counts as a small one, so that such pods spread too.
pub fn nominal(requests: &Resources) -> [i64; 2] {
    let or = |requested, default| if requested == 0 { default } else { requested };
    [or(requests.milli_cpu, 100), or(requests.memory, 200 << 20)]
}
