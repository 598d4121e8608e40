//! A pod tried on one node, from which other pods may be imagined away.

use std::borrow::Cow;

use skerry_reconcile::kinds::PodSummary;

use crate::{
    filter::{self, Reason},
    node::{Candidate, Usage},
    request::Request,
};

/// The request's counts are put right again when this is dropped.
pub struct Trial<'r, 'a> {
    request: &'r mut Request<'a>,
    candidate: Candidate<'a>,
    usage: Cow<'a, Usage>,
    removed: Vec<&'a PodSummary>,
}

impl<'r, 'a> Trial<'r, 'a> {
    pub fn new(request: &'r mut Request<'a>, candidate: Candidate<'a>) -> Self {
        Self { request, candidate, usage: Cow::Borrowed(&candidate.state.usage), removed: Vec::new() }
    }

    pub fn remove(&mut self, pod: &'a PodSummary) {
        self.count(pod, -1);
        self.removed.push(pod);
    }

    pub fn restore(&mut self, pod: &'a PodSummary) {
        self.count(pod, 1);
        self.removed.retain(|removed| !std::ptr::eq(*removed, pod));
    }

    /// Whether the pod fits; if not, adds why.
    ///
    /// It must fit beside the node's nominees that it does not outrank, and also without them: they may never come.
    pub fn admits(&mut self, reasons: &mut Vec<Reason<'a>>) -> bool {
        let pod = self.request.pod;
        let nominees = self.candidate.state.nominees.values();
        let rivals = nominees.filter(|rival| rival.priority >= pod.priority && rival.metadata.uid != pod.metadata.uid);
        if rivals.clone().next().is_some() {
            rivals.clone().for_each(|rival| self.count(rival, 1));
            let fits = filter::admits(self.request, self.candidate.node, &self.usage, reasons);
            rivals.for_each(|rival| self.count(rival, -1));
            if !fits {
                return false;
            }
        }
        filter::admits(self.request, self.candidate.node, &self.usage, reasons)
    }

    fn count(&mut self, pod: &'a PodSummary, change: i64) {
        self.usage.to_mut().count(pod, change);
        self.request.suppose(pod, self.candidate.node, change);
    }
}

impl Drop for Trial<'_, '_> {
    fn drop(&mut self) {
        self.removed.iter().for_each(|pod| self.request.suppose(pod, self.candidate.node, 1));
    }
}
