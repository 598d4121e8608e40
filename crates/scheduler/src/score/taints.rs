use skerry_reconcile::kinds::TaintEffect;

use crate::{Request, node::Candidate};

/// Prefers nodes with fewer PreferNoSchedule taints that the pod does not tolerate.
pub fn score(pod: Request<'_>, candidate: Candidate<'_>) -> f64 {
    let soft = candidate.node.spec.taints.iter().filter(|taint| taint.effect == TaintEffect::PreferNoSchedule);
    1.0 / (1 + soft.filter(|taint| !pod.tolerates(taint)).count()).pow(2) as f64
}
