//! What is to become of one pod.

use std::sync::Arc;

use skerry_reconcile::kinds::{Claim, Placement, PodSummary};

use super::Planner;
use crate::{
    filter::{Reason, explain},
    preemption::{self, Preemption},
    request::Request,
    search,
};

pub enum Verdict {
    /// The claims are to be told the node first.
    Bind {
        node: Arc<str>,
        claims: Vec<Arc<Claim>>,
    },
    Wait(Wait),
}

#[derive(Clone, Default)]
pub struct Wait {
    pub why: String,
    pub nominated_node: Option<Arc<str>>,
    /// The pods to remove from that node.
    pub victims: Vec<Arc<PodSummary>>,
    pub(super) lacks_room: bool,
}

impl Wait {
    pub fn is_stated_in(&self, placement: &Placement) -> bool {
        placement.unscheduled_because.as_deref() == Some(&self.why) && placement.nominated_node == self.nominated_node
    }
}

impl Planner {
    pub(super) fn judge(&mut self, pod: &PodSummary, placement: &Placement) -> Verdict {
        let key = pod.metadata.key();
        if self.cluster.candidates().next().is_none() {
            return Verdict::Wait(Wait { why: "no nodes available to schedule pods".into(), ..Wait::default() });
        }
        let mut request = match Request::new(pod, placement, &self.cluster, &self.catalog) {
            Ok(request) => request,
            Err(claim) => {
                let nodes = self.cluster.candidates().count();
                let preemption =
                    if placement.never_preempts { Preemption::Forbidden } else { Preemption::unhelpful(nodes) };
                let why = format!("0/{nodes} nodes are available: {claim}.{}", preemption.remark());
                return Verdict::Wait(Wait { why, ..Wait::default() });
            }
        };
        let refusals = match search::choose(&mut request, &mut self.cursor) {
            Ok(node) => return Verdict::Bind { node, claims: request.volumes.awaiting_a_node() },
            Err(refusals) => refusals,
        };
        let condemned = self.pending.get(&key).map_or(&[][..], |pending| &pending.condemned);
        let preemption = preemption::consider(&mut request, &refusals, condemned);
        let why = explain(refusals.nodes, &refusals.reasons) + &preemption.remark();
        let (nominated_node, victims) = match preemption {
            Preemption::Evict(plan) => (Some(plan.node), plan.victims),
            Preemption::UnderWay => (self.cluster.nominated_node(&key).cloned(), Vec::new()),
            Preemption::Forbidden | Preemption::Futile(_) => (None, Vec::new()),
        };
        Verdict::Wait(Wait {
            why,
            nominated_node,
            victims,
            lacks_room: refusals.reasons.iter().any(Reason::is_lack_of_room),
        })
    }
}
