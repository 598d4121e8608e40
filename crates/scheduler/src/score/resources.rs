use crate::{
    node::{Candidate, nominal},
    request::Request,
};

/// Prefers the node that would have the largest share of its CPU and memory left.
pub fn least_allocated(request: &Request<'_>, candidates: &[Candidate<'_>]) -> Vec<f64> {
    let added = nominal(&request.pod.requests);
    let score = |candidate: &Candidate<'_>| {
        let [cpu, memory] = shares(candidate, candidate.state.usage.nominal, added);
        1.0 - (cpu + memory) / 2.0
    };
    candidates.iter().map(score).collect()
}

/// Prefers the node whose CPU and memory would run out together. A pod that requests neither changes no balance.
pub fn balanced(request: &Request<'_>, candidates: &[Candidate<'_>]) -> Vec<f64> {
    let added = [request.pod.requests.milli_cpu, request.pod.requests.memory];
    if added == [0, 0] {
        return vec![1.0; candidates.len()];
    }
    let score = |candidate: &Candidate<'_>| {
        let used = ["cpu", "memory"].map(|name| candidate.state.usage.requested(name));
        let [cpu, memory] = shares(candidate, used, added);
        1.0 - (cpu - memory).abs() / 2.0
    };
    candidates.iter().map(score).collect()
}

fn shares(candidate: &Candidate<'_>, used: [i128; 2], added: [i64; 2]) -> [f64; 2] {
    let allocatable = &candidate.node.status.allocatable;
    let capacity = [allocatable.milli_cpu, allocatable.memory];
    [0, 1].map(|at| ((used[at] + i128::from(added[at])) as f64 / capacity[at].max(1) as f64).min(1.0))
}
