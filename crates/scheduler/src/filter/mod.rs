//! Which nodes can take a pod. A new rule is a module, a line in `FILTERS`, and its `Reason`.

mod node_selector;
mod resources;
mod taints;

use std::fmt;

use skerry_reconcile::kinds::Taint;

use crate::{Request, node::Candidate};

/// Adds the reasons why a node cannot take a pod, if there are any.
type Filter = for<'a> fn(Request<'a>, Candidate<'a>, &mut Vec<Reason<'a>>);

const FILTERS: [Filter; 4] = [taints::cordon, taints::filter, node_selector::filter, resources::filter];

pub enum Reason<'a> {
    Cordoned,
    Untolerated(&'a Taint),
    NotSelected,
    TooManyPods,
    Insufficient(&'a str),
}

impl fmt::Display for Reason<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cordoned => f.write_str("node(s) were unschedulable"),
            Self::Untolerated(taint) => write!(f, "node(s) had untolerated taint {{{}: {}}}", taint.key, taint.value),
            Self::NotSelected => f.write_str("node(s) didn't match Pod's node affinity/selector"),
            Self::TooManyPods => f.write_str("Too many pods"),
            Self::Insufficient(resource) => write!(f, "Insufficient {resource}"),
        }
    }
}

/// Whether the pod fits. If not, adds the reasons of the first filter that objects.
pub fn admits<'a>(pod: Request<'a>, candidate: Candidate<'a>, reasons: &mut Vec<Reason<'a>>) -> bool {
    let before = reasons.len();
    FILTERS.iter().all(|filter| {
        filter(pod, candidate, reasons);
        reasons.len() == before
    })
}
