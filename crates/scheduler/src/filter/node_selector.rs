use super::Reason;
use crate::{Request, node::Candidate};

pub fn filter<'a>(pod: Request<'a>, candidate: Candidate<'a>, reasons: &mut Vec<Reason<'a>>) {
    if !pod.placement.rules.selects(candidate.node) {
        reasons.push(Reason::NotSelected);
    }
}
