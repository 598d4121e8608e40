//! Which of the nodes that fit is best. A new preference is a function and a line in `SCORES`.

mod resources;

use skerry_reconcile::kinds::TaintEffect;

use crate::{node::Candidate, request::Request, rules::Spread};

/// For each candidate, from 0 to 1; higher is better.
type Score = fn(&Request<'_>, &[Candidate<'_>]) -> Vec<f64>;

/// Each with upstream's weight.
const SCORES: [(Score, f64); 6] = [
    (soft_taints, 3.0),
    (node_affinity, 2.0),
    (spread, 2.0),
    (pod_affinity, 2.0),
    (resources::least_allocated, 1.0),
    (resources::balanced, 1.0),
];

/// Of equals, that with the fewest pods.
pub fn best<'a>(request: &Request<'_>, candidates: &[Candidate<'a>]) -> Option<Candidate<'a>> {
    if candidates.len() < 2 {
        return candidates.first().copied();
    }
    let mut totals = vec![0.0; candidates.len()];
    for (score, weight) in SCORES {
        totals.iter_mut().zip(score(request, candidates)).for_each(|(total, score)| *total += weight * score);
    }
    let best = totals.iter().zip(candidates).max_by(|(a, first), (b, second)| {
        a.total_cmp(b).then_with(|| second.state.usage.pods.cmp(&first.state.usage.pods))
    });
    best.map(|(_, candidate)| *candidate)
}

/// Prefers nodes with fewer PreferNoSchedule taints that the pod does not tolerate.
fn soft_taints(request: &Request<'_>, candidates: &[Candidate<'_>]) -> Vec<f64> {
    let counts = candidates.iter().map(|candidate| {
        let soft = candidate.node.spec.taints.iter().filter(|taint| taint.effect == TaintEffect::PreferNoSchedule);
        soft.filter(|taint| !request.rules().tolerates(taint)).count() as i64
    });
    shares_of_most(counts.collect(), 0).map(|share| 1.0 - share).collect()
}

fn node_affinity(request: &Request<'_>, candidates: &[Candidate<'_>]) -> Vec<f64> {
    let weights = candidates.iter().map(|candidate| request.rules().preference_for(candidate.node));
    shares_of_most(weights.collect(), 0).collect()
}

fn pod_affinity(request: &Request<'_>, candidates: &[Candidate<'_>]) -> Vec<f64> {
    let weights: Vec<_> = candidates.iter().map(|candidate| request.affinity.attraction(candidate.node)).collect();
    let least = weights.iter().min().copied().unwrap_or(0);
    shares_of_most(weights, least).collect()
}

fn spread(request: &Request<'_>, candidates: &[Candidate<'_>]) -> Vec<f64> {
    let Request { pod, placement, cluster, catalog, .. } = request;
    let crowding = Spread::preferred(pod, placement, cluster, catalog).crowding(candidates);
    let known = || crowding.iter().flatten().copied();
    let (least, most) = (known().fold(f64::INFINITY, f64::min), known().fold(0.0, f64::max));
    let score = |crowding: f64| if most > 0.0 { 1.0 - (crowding - least) / most } else { 1.0 };
    crowding.iter().map(|crowding| crowding.map_or(0.0, score)).collect()
}

/// Maps `base` to 0 and the largest value to 1.
fn shares_of_most(values: Vec<i64>, base: i64) -> impl Iterator<Item = f64> {
    let range = values.iter().map(|value| value - base).fold(1, i64::max);
    values.into_iter().map(move |value| (value - base) as f64 / range as f64)
}
