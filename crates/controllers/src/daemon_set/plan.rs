use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;
use skerry_reconcile::{
    Event, Projection,
    kinds::{NodeSummary, PodSummary},
};

use super::{
    DaemonSet,
    backoff::Backoff,
    fleet::{Fleet, GENERATION_LABEL},
    strategy::Changes,
};
use crate::{
    action::{Action, Write},
    history::{HASH_LABEL, History},
    pods,
};

pub struct Observed<'a> {
    pub set: &'a DaemonSet,
    pub history: History<'a>,
    pub nodes: Vec<Arc<NodeSummary>>,
    /// The pods that name it as an owner.
    pub pods: Vec<Arc<PodSummary>>,
    pub uncontrolled: Vec<Arc<PodSummary>>,
}

impl Observed<'_> {
    fn controlled(&self) -> impl Iterator<Item = &PodSummary> {
        let set = &self.set.metadata;
        let pods = self.pods.iter().map(Arc::as_ref);
        pods.filter(|pod| pod.metadata.namespace == set.namespace && pod.metadata.is_controlled_by(set))
    }

    fn fleet(&self, now: Timestamp) -> Fleet<'_> {
        Fleet::new(self.set, &self.history, &self.nodes, self.controlled().collect(), now)
    }
}

/// One step: history, else claims, else pods, else status. Each step's writes wake the controller for the next.
pub fn plan(observed: &Observed<'_>, backoff: &mut Backoff, now: Timestamp) -> Vec<Action> {
    let Observed { set, history, .. } = observed;
    if set.metadata.is_deleting() {
        return Vec::new();
    }
    if set.spec.selector.is_empty() {
        return vec![Action::Record(Event::warning("SelectingAll", "A DaemonSet needs a selector that is not empty."))];
    }
    let candidates = observed.controlled().chain(observed.uncontrolled.iter().map(Arc::as_ref));
    let claims = set.owner().claim(&PodSummary::RESOURCE, candidates.map(|pod| &pod.metadata));
    if let Some(step) = [history.record(), claims].into_iter().find(|step| !step.is_empty()) {
        return step;
    }
    let fleet = observed.fleet(now);
    let update = set.update(fleet.wanted().count());
    backoff.expire(&set.metadata, now);
    let mut changes = Changes::staff(&fleet, update, backoff, now);
    if changes.is_empty() {
        changes.roll(&fleet, update);
    }
    let mut actions = std::mem::take(&mut changes.notes);
    if changes.is_empty() {
        actions.extend(history.prune(set.history_limit(), observed.controlled().map(|pod| &pod.metadata)));
        actions.extend(report(set, &fleet));
    } else {
        actions.push(Action::Concurrently(changes.delete.into_iter().take(pods::BURST).map(pods::delete).collect()));
        actions.extend(pods::slow_start(changes.create.into_iter().map(|node| create(observed, node))));
    }
    actions
}

/// Tells users why a pod or a revision could not be created or deleted.
pub fn plan_failure(observed: &Observed<'_>, failed: &Write, cause: &str, now: Timestamp) -> Vec<Action> {
    let Some(event) = pods::failure(failed, cause) else { return Vec::new() };
    [Action::Record(event)].into_iter().chain(report(observed.set, &observed.fleet(now))).collect()
}

fn create(Observed { set, history, .. }: &Observed<'_>, node: &str) -> Write {
    let mut pod = set.spec.template.pod(&DaemonSet::RESOURCE.controller_reference(&set.metadata), node);
    pod["metadata"]["labels"][HASH_LABEL] = json!(history.hash());
    if let Some(generation) = set.template_generation() {
        pod["metadata"]["labels"][GENERATION_LABEL] = json!(generation);
    }
    pods::create(&set.metadata.namespace, pod)
}

fn report(set: &DaemonSet, fleet: &Fleet<'_>) -> impl Iterator<Item = Action> + use<> {
    let status = fleet.status(set);
    let write = (status != set.status)
        .then(|| Write::merge_status(DaemonSet::RESOURCE, &set.metadata, json!({"status": status})).into());
    fleet.next_availability().map(Action::RecheckAfter).into_iter().chain(write)
}
