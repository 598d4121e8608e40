use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;
use skerry_reconcile::{Event, Projection, kinds::PodSummary};

use super::{
    StatefulSet,
    claims::{Claims, Lookup},
    identity,
    roster::Roster,
    strategy::Changes,
};
use crate::{
    action::{Action, Verb, Write},
    history::History,
};

pub struct Observed<'a> {
    pub set: &'a StatefulSet,
    pub history: History<'a>,
    /// The pods that name it as an owner, and those that it might adopt.
    pub pods: Vec<Arc<PodSummary>>,
}

impl Observed<'_> {
    fn neighbours(&self) -> impl Iterator<Item = &PodSummary> {
        self.pods.iter().map(Arc::as_ref).filter(|pod| pod.metadata.namespace == self.set.metadata.namespace)
    }

    fn roster(&self, now: Timestamp) -> Roster<'_> {
        let controlled = self.neighbours().filter(|pod| pod.metadata.is_controlled_by(&self.set.metadata));
        Roster::new(self.set, &self.history, controlled, now)
    }
}

/// One step: history, else adoption, else labels and the owners of claims, else pods, else status. Each step's writes
/// wake the controller for the next.
pub fn plan(observed: &Observed<'_>, find_claim: Lookup<'_>, now: Timestamp) -> Vec<Action> {
    let Observed { set, history, .. } = observed;
    let roster = observed.roster(now);
    if set.metadata.is_deleting() {
        return report(&roster);
    }
    let claims = Claims { set, find: find_claim };
    let candidates = observed.neighbours().map(|pod| &pod.metadata);
    let adoption = set.owner().claim_members(&PodSummary::RESOURCE, candidates, &|pod| set.ordinal_of(pod).is_some());
    if let Some(step) = [history.record(), adoption, mend(&roster, &claims)].into_iter().find(|step| !step.is_empty()) {
        return step;
    }
    let mut changes = Changes::next(&roster, &claims);
    let mut actions = std::mem::take(&mut changes.notes);
    if changes.is_empty() {
        actions.extend(history.prune_unused(set.history_limit(), &roster.revisions_in_use()));
        actions.extend(report(&roster));
    } else {
        actions.extend(changes.into_actions());
    }
    actions
}

/// Tells users why a pod, a claim or a revision could not be written.
pub fn plan_failure(observed: &Observed<'_>, failed: &Write, cause: &str, now: Timestamp) -> Vec<Action> {
    let (reason, verb) = match failed.verb {
        Verb::Create(_) => ("FailedCreate", "create"),
        Verb::Delete { .. } => ("FailedDelete", "delete"),
        Verb::Patch(_) => ("FailedUpdate", "update"),
        _ => return Vec::new(),
    };
    let kind = failed.resource.kind.trim_start_matches("PersistentVolume");
    let (name, set) = (&failed.key.name, &observed.set.metadata.name);
    let event = Event::warning(reason, format!("{verb} {kind} {name} in StatefulSet {set} failed error: {cause}"));
    [Action::Record(event)].into_iter().chain(report(&observed.roster(now))).collect()
}

fn mend(roster: &Roster<'_>, claims: &Claims<'_>) -> Vec<Action> {
    let mut writes = Vec::new();
    for (ordinal, pod) in &roster.pods {
        writes.extend(identity::relabel(roster.set, *ordinal, &pod.metadata));
        writes.extend(claims.assign_owners(*ordinal, &pod.metadata));
    }
    if writes.is_empty() { Vec::new() } else { vec![Action::Concurrently(writes)] }
}

fn report(roster: &Roster<'_>) -> Vec<Action> {
    let (set, status) = (roster.set, roster.status());
    let write = (status != set.status)
        .then(|| Write::merge_status(StatefulSet::RESOURCE, &set.metadata, json!({"status": status})).into());
    roster.next_availability().map(Action::RecheckAfter).into_iter().chain(write).collect()
}
