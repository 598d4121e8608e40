//! Which nodes can take a pod. A new rule is a line in `FILTERS`, and its `Reason`.

mod reason;

pub use reason::{Reason, explain};
use skerry_reconcile::kinds::{NodeRules, NodeSummary, PodSummary, Taint, TaintEffect};

use crate::{node::Usage, request::Request};

/// Adds the reasons why a node cannot take a pod, if there are any.
type Filter = for<'a> fn(&Request<'a>, &NodeSummary, &Usage, &mut Vec<Reason<'a>>);

/// In upstream's order, which decides what a pod is told.
const FILTERS: [Filter; 5] = [
    |request, node, _, reasons| reasons.extend(unsuitability(request.rules(), node)),
    |request, node, usage, reasons| lack_of_room(request.pod, node, usage, reasons),
    |request, node, _, reasons| request.volumes.object(node, reasons),
    |request, node, _, reasons| reasons.extend(request.spread.objection(node)),
    |request, node, _, reasons| reasons.extend(request.affinity.objection(node)),
];

/// Whether the pod fits. If not, adds the reasons of the first filter that objects.
pub fn admits<'a>(request: &Request<'a>, node: &NodeSummary, usage: &Usage, reasons: &mut Vec<Reason<'a>>) -> bool {
    let before = reasons.len();
    FILTERS.iter().all(|filter| {
        filter(request, node, usage, reasons);
        reasons.len() == before
    })
}

/// What rules a node out whatever runs on it.
pub fn unsuitability(rules: &NodeRules, node: &NodeSummary) -> Option<Reason<'static>> {
    // `spec.unschedulable` acts as a taint, which daemons tolerate.
    let cordon = || Taint::new(Taint::UNSCHEDULABLE, TaintEffect::NoSchedule);
    if rules.pinned_node().is_some_and(|name| *name != *node.metadata.name) {
        Some(Reason::PinnedElsewhere)
    } else if node.spec.unschedulable && !rules.tolerates(&cordon()) {
        Some(Reason::Cordoned)
    } else if !tolerates_all(rules, node) {
        Some(Reason::Untolerated)
    } else {
        (!rules.selects(node)).then_some(Reason::NotSelected)
    }
}

pub fn tolerates_all(rules: &NodeRules, node: &NodeSummary) -> bool {
    node.spec.taints.iter().all(|taint| taint.effect == TaintEffect::PreferNoSchedule || rules.tolerates(taint))
}

pub fn lack_of_room<'a>(pod: &'a PodSummary, node: &NodeSummary, usage: &Usage, reasons: &mut Vec<Reason<'a>>) {
    if pod.host_ports.iter().any(|wanted| usage.ports.iter().any(|used| used.conflicts_with(wanted))) {
        return reasons.push(Reason::PortsTaken);
    }
    let allocatable = &node.status.allocatable;
    if usage.pods >= allocatable.get("pods") {
        reasons.push(Reason::TooManyPods);
    }
    for (resource, amount) in pod.requests.iter() {
        let capacity = allocatable.get(resource);
        if usage.requested(resource) + i128::from(amount) > capacity.into() {
            reasons.push(Reason::Insufficient { resource, even_if_empty: amount > capacity });
        }
    }
}
