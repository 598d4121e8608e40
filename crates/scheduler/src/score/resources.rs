use crate::{
    Request,
    node::{Candidate, nominal},
};

/// Prefers the node that would have the largest share of its CPU and memory left.
pub fn least_allocated(pod: Request<'_>, candidate: Candidate<'_>) -> f64 {
    let [cpu, memory] = shares(candidate, candidate.usage.nominal, nominal(pod.resources));
    1.0 - (cpu + memory) / 2.0
}

/// Prefers the node whose CPU and memory would run out together. A pod that requests neither changes no balance.
pub fn balanced(pod: Request<'_>, candidate: Candidate<'_>) -> f64 {
    let added = [pod.resources.milli_cpu, pod.resources.memory];
    if added == [0, 0] {
        return 1.0;
    }
    let [cpu, memory] = shares(candidate, ["cpu", "memory"].map(|name| candidate.usage.requested(name)), added);
    1.0 - (cpu - memory).abs() / 2.0
}

fn shares(candidate: Candidate<'_>, used: [i128; 2], added: [i64; 2]) -> [f64; 2] {
    let allocatable = &candidate.node.status.allocatable;
    let capacity = [allocatable.milli_cpu, allocatable.memory];
    [0, 1].map(|at| ((used[at] + i128::from(added[at])) as f64 / capacity[at].max(1) as f64).min(1.0))
}
