//! What is in use on a node.

use std::{collections::BTreeMap, sync::Arc};

use skerry_reconcile::{
    Key,
    kinds::{HostPort, NodeSummary, PodSummary, Resources},
};

/// A node that exists.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub node: &'a NodeSummary,
    pub state: &'a NodeState,
}

/// Pods can name a node that does not exist, or not yet.
#[derive(Default)]
pub struct NodeState {
    pub node: Option<Arc<NodeSummary>>,
    pub usage: Usage,
    /// By priority.
    pub pods: BTreeMap<(i32, Key), Arc<PodSummary>>,
    pub nominees: BTreeMap<Key, Arc<PodSummary>>,
}

impl NodeState {
    pub fn candidate(&self) -> Option<Candidate<'_>> {
        Some(Candidate { node: self.node.as_ref()?, state: self })
    }

    pub fn is_unused(&self) -> bool {
        self.node.is_none() && self.usage.pods == 0 && self.pods.is_empty() && self.nominees.is_empty()
    }

    pub fn pods_below(&self, priority: i32) -> impl Iterator<Item = &Arc<PodSummary>> {
        self.pods.values().take_while(move |pod| pod.priority < priority)
    }
}

/// Sums of requests. They are wide enough never to overflow, so a removal undoes an addition exactly.
#[derive(Clone, Default)]
pub struct Usage {
    pub pods: i64,
    milli_cpu: i128,
    memory: i128,
    other: BTreeMap<Box<str>, i128>,
    /// The sum of each pod's [`nominal`] CPU and memory.
    pub nominal: [i128; 2],
    pub ports: Vec<HostPort>,
}

impl Usage {
    pub fn requested(&self, resource: &str) -> i128 {
        match resource {
            "cpu" => self.milli_cpu,
            "memory" => self.memory,
            _ => self.other.get(resource).copied().unwrap_or(0),
        }
    }

    /// Adds a pod, with a `change` of 1, or takes it away, with -1.
    pub fn count(&mut self, PodSummary { requests, host_ports, .. }: &PodSummary, change: i64) {
        let times = |amount: i64| i128::from(amount) * i128::from(change);
        self.pods += change;
        self.milli_cpu += times(requests.milli_cpu);
        self.memory += times(requests.memory);
        for (name, amount) in &requests.other {
            *self.other.entry(name.clone()).or_default() += times(*amount);
        }
        self.other.retain(|_, sum| *sum != 0);
        self.nominal.iter_mut().zip(nominal(requests)).for_each(|(sum, amount)| *sum += times(amount));
        for port in host_ports {
            if change > 0 {
                self.ports.push(*port);
            } else if let Some(at) = self.ports.iter().position(|used| used == port) {
                self.ports.swap_remove(at);
            }
        }
    }
}

/// CPU and memory for scoring. A pod that requests none counts as a small one, so that such pods spread too.
pub fn nominal(requests: &Resources) -> [i64; 2] {
    let or = |requested, default| if requested == 0 { default } else { requested };
    [or(requests.milli_cpu, 100), or(requests.memory, 200 << 20)]
}
