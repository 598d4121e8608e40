use super::Reason;
use crate::{Request, node::Candidate};

pub fn filter<'a>(pod: Request<'a>, candidate: Candidate<'a>, reasons: &mut Vec<Reason<'a>>) {
    if !candidate.node.metadata.labels.includes(&pod.placement.node_selector) {
        reasons.push(Reason::NotSelected);
    }
}
