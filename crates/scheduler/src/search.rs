//! Finds the best node that a pod fits as things stand.

use std::sync::Arc;

use crate::{filter::Reason, node::Candidate, request::Request, score, trial::Trial};

/// Why no node fits.
#[derive(Default)]
pub struct Refusals<'a> {
    pub nodes: usize,
    pub reasons: Vec<Reason<'a>>,
    /// The nodes that might fit with fewer pods.
    pub crowded: Vec<Candidate<'a>>,
}

/// `cursor` is the last node looked at. The search starts after it, so that a large cluster fills evenly.
pub fn choose<'a>(request: &mut Request<'a>, cursor: &mut Arc<str>) -> Result<Arc<str>, Refusals<'a>> {
    let cluster = request.cluster;
    // A DaemonSet has a pinned pod for every node, so a search for each would be quadratic.
    let nominated = cluster.nominated_node(&request.pod.metadata.key()).map(Arc::as_ref);
    let favourite = nominated.or(request.rules().pinned_node()).and_then(|name| cluster.candidate(name));
    if let Some(favourite) = favourite.filter(|favourite| Trial::new(request, *favourite).admits(&mut Vec::new())) {
        return Ok(favourite.node.metadata.name.clone());
    }

    let (mut refusals, mut fitting) = (Refusals::default(), Vec::new());
    for candidate in cluster.candidates_after(cursor) {
        refusals.nodes += 1;
        let before = refusals.reasons.len();
        if Trial::new(request, candidate).admits(&mut refusals.reasons) {
            fitting.push(candidate);
        } else if refusals.reasons[before..].iter().all(Reason::is_caused_by_other_pods) {
            refusals.crowded.push(candidate);
        }
        if fitting.len() == cluster.enough_to_compare() {
            break;
        }
    }
    let (Some(best), Some(last)) = (score::best(request, &fitting), fitting.last()) else { return Err(refusals) };
    *cursor = last.node.metadata.name.clone();
    Ok(best.node.metadata.name.clone())
}
