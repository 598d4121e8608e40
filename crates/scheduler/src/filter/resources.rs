use super::Reason;
use crate::{Request, node::Candidate};

pub fn filter<'a>(pod: Request<'a>, Candidate { node, usage }: Candidate<'a>, reasons: &mut Vec<Reason<'a>>) {
    let allocatable = &node.status.allocatable;
    if usage.pods >= allocatable.get("pods") {
        reasons.push(Reason::TooManyPods);
    }
    for (resource, amount) in pod.resources.iter() {
        if usage.requested(resource) + i128::from(amount) > allocatable.get(resource).into() {
            reasons.push(Reason::Insufficient(resource));
        }
    }
}
