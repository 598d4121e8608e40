use std::{cmp::Reverse, sync::Arc, time::Duration};

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use skerry_reconcile::{Event, Projection};

use super::object::{ReplicaSet, Status};
use crate::{
    action::{Action, Write},
    condition::Condition,
    ownership::Owner,
    pods::{self, BURST},
    replica_set::REPLICA_FAILURE,
    virt::{
        backoff,
        instance::{Instance, Phase},
    },
};

/// On a replacement: how many of its forerunners in a row failed to start, as `COUNT/HASH` of their template.
const FAILED_STARTS: &str = "skerry.dev/failed-starts";
/// An instance that ends sooner has failed to start.
const SHORTEST_RUN: SignedDuration = SignedDuration::from_secs(10);

pub struct Observed<'a> {
    pub set: &'a ReplicaSet,
    pub owned: Vec<Arc<Instance>>,
    pub uncontrolled: Vec<Arc<Instance>>,
}

impl Observed<'_> {
    fn members(&self) -> impl Iterator<Item = &Instance> {
        self.owned.iter().map(Arc::as_ref).filter(|instance| !instance.metadata.is_deleting())
    }
}

/// One step: claims, else instances, else status. Each step's writes wake the controller for the next.
pub fn plan(observed: &Observed<'_>, now: Timestamp) -> Vec<Action> {
    let set = observed.set;
    let owner = Owner { resource: ReplicaSet::RESOURCE, meta: &set.metadata, selector: &set.spec.selector };
    let orphans = observed.uncontrolled.iter().map(Arc::as_ref).filter(|instance| !instance.has_ended());
    let claims = owner.claim(&Instance::RESOURCE, observed.members().chain(orphans).map(|member| &member.metadata));
    if !claims.is_empty() {
        return claims;
    }
    if set.spec.paused || set.metadata.is_deleting() {
        return report(observed, None, now);
    }
    let wanted = usize::try_from(set.spec.replicas.unwrap_or(1)).unwrap_or(0);
    let mut members: Vec<_> = observed.members().collect();
    members.sort_by_key(|member| cost_of_loss(member));
    let (surplus, kept) = members.split_at(members.len().saturating_sub(wanted));
    // An ended instance holds its place, and shows why it ended, until its back-off is over.
    let ended = kept.iter().copied().filter(|member| member.has_ended());
    let (due, waiting): (Vec<_>, Vec<_>) = ended.partition(|member| wait(set, member, now).is_none());
    let due = &due[..due.len().min(BURST)];

    let deletions: Vec<_> = surplus.iter().take(BURST).chain(due).copied().map(delete).collect();
    let replacements = due.iter().map(|ended| create(set, failed_starts(set, ended)));
    let additions = std::iter::repeat_with(|| create(set, 0)).take(wanted - kept.len());
    let mut actions = Vec::from_iter((!deletions.is_empty()).then_some(Action::Concurrently(deletions)));
    actions.extend(pods::slow_start(replacements.chain(additions)));
    if actions.is_empty() {
        actions = report(observed, None, now);
        actions.extend(waiting.iter().filter_map(|member| wait(set, member, now)).min().map(Action::RecheckAfter));
    }
    actions
}

/// Tells users why instances could not be created or deleted.
pub fn plan_failure(observed: &Observed<'_>, failed: &Write, cause: &str, now: Timestamp) -> Vec<Action> {
    let Some(event) = pods::failure(failed, cause) else { return Vec::new() };
    let failure = Condition::new(REPLICA_FAILURE, "True", event.reason, cause, now);
    [vec![Action::Record(event)], report(observed, Some(failure), now)].concat()
}

fn is_ready(instance: &Instance) -> bool {
    instance.status.conditions.get("Ready").is_some_and(|ready| ready.status == "True")
}

fn cost_of_loss(instance: &Instance) -> impl Ord + use<> {
    (!instance.has_ended(), instance.status.phase, is_ready(instance), Reverse(instance.metadata.creation_timestamp))
}

fn ended_at(instance: &Instance) -> Timestamp {
    instance.status.entered(instance.status.phase).unwrap_or_default()
}

/// How many starts in a row have failed in this ended instance's place. A new template begins afresh.
fn failed_starts(set: &ReplicaSet, ended: &Instance) -> u32 {
    if ended.status.entered(Phase::Running).is_some_and(|start| ended_at(ended).duration_since(start) >= SHORTEST_RUN) {
        return 0;
    }
    let noted = ended.metadata.annotations.get(FAILED_STARTS).and_then(|note| note.split_once('/'));
    let before = noted.filter(|(_, hash)| *hash == set.spec.template.hash(0)).and_then(|(count, _)| count.parse().ok());
    before.unwrap_or(0u32).saturating_add(1)
}

/// The first failure is made good at once.
fn wait(set: &ReplicaSet, ended: &Instance, now: Timestamp) -> Option<Duration> {
    let delay = backoff::delay(failed_starts(set, ended).saturating_sub(1), &ended.metadata.uid);
    backoff::until(ended_at(ended).checked_add(delay).ok()?, now)
}

fn create(ReplicaSet { metadata, spec, .. }: &ReplicaSet, failed_starts: u32) -> Write {
    let mut instance = spec.template.pod(&ReplicaSet::RESOURCE.controller_reference(metadata));
    if failed_starts > 0 {
        instance["metadata"]["annotations"][FAILED_STARTS] =
            json!(format!("{failed_starts}/{}", spec.template.hash(0)));
    }
    let event = Event::normal("SuccessfulCreate", "Created virtual machine instance: ");
    Write::create(Instance::RESOURCE, &metadata.namespace, instance).announcing(event)
}

fn delete(Instance { metadata, .. }: &Instance) -> Write {
    let event = Event::normal("SuccessfulDelete", format!("Deleted virtual machine instance: {}", metadata.name));
    Write::delete(Instance::RESOURCE, metadata).announcing(event)
}

fn report(observed: &Observed<'_>, failure: Option<Condition>, now: Timestamp) -> Vec<Action> {
    let ReplicaSet { metadata, spec, status: old } = observed.set;
    let live = || observed.members().filter(|member| !member.has_ended());
    let mut status = Status {
        replicas: live().count() as i64,
        ready_replicas: live().filter(|member| is_ready(member)).count() as i64,
        label_selector: spec.selector.to_string(),
        conditions: old.conditions.clone(),
    };
    match failure {
        // Not renewed for a new message, which differs each time in the generated name.
        Some(failure) => status.conditions.set(failure),
        None => status.conditions.remove(REPLICA_FAILURE),
    }
    let paused = spec.paused.then(|| Condition::new("ReplicaPaused", "True", "Paused", "Scaling is paused", now));
    status.conditions.put("ReplicaPaused", paused);
    let write =
        (status != *old).then(|| Write::merge_status(ReplicaSet::RESOURCE, metadata, json!({"status": status})));
    Vec::from_iter(write.map(Action::from))
}
