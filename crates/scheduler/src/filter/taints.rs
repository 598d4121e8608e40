use skerry_reconcile::kinds::{Taint, TaintEffect};

use super::Reason;
use crate::{Request, node::Candidate};

pub fn filter<'a>(pod: Request<'a>, candidate: Candidate<'a>, reasons: &mut Vec<Reason<'a>>) {
    let mut binding = candidate.node.spec.taints.iter().filter(|taint| taint.effect != TaintEffect::PreferNoSchedule);
    reasons.extend(binding.find(|taint| !pod.tolerates(taint)).map(Reason::Untolerated));
}

/// `spec.unschedulable` acts as a taint, which daemons tolerate.
pub fn cordon<'a>(pod: Request<'a>, candidate: Candidate<'a>, reasons: &mut Vec<Reason<'a>>) {
    let taint =
        || Taint { key: "node.kubernetes.io/unschedulable".into(), value: "".into(), effect: TaintEffect::NoSchedule };
    if candidate.node.spec.unschedulable && !pod.tolerates(&taint()) {
        reasons.push(Reason::Cordoned);
    }
}
