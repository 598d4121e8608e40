use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;
use skerry_reconcile::{Event, Projection};

use super::{
    Deployment,
    annotations::{self, ROLLBACK_TO},
    rollback,
    sets::Sets,
    status::Report,
    strategy,
};
use crate::{
    action::{Action, Verb, Write},
    ownership::Owner,
    replica_set::ReplicaSet,
};

pub struct Observed<'a> {
    pub deployment: &'a Deployment,
    /// The sets that name it as an owner.
    pub sets: Vec<Arc<ReplicaSet>>,
    pub uncontrolled: Vec<Arc<ReplicaSet>>,
    /// Whether some set has the name that its next one would get.
    pub next_name_taken: bool,
    /// For the Recreate strategy, the uids of its sets that have a pod which has not ended.
    pub with_live_pods: Vec<Arc<str>>,
}

impl Observed<'_> {
    fn controlled(&self) -> Vec<&ReplicaSet> {
        let owner = &self.deployment.metadata;
        let sets = self.sets.iter().map(Arc::as_ref);
        sets.filter(|set| set.metadata.namespace == owner.namespace && set.metadata.is_controlled_by(owner)).collect()
    }
}

pub fn plan(observed: &Observed<'_>, now: Timestamp) -> Vec<Action> {
    let deployment = observed.deployment;
    let controlled = observed.controlled();
    let selector = &deployment.spec.selector.parsed;
    let owner = Owner { resource: Deployment::RESOURCE, meta: &deployment.metadata, selector };
    let candidates = controlled.iter().copied().chain(observed.uncontrolled.iter().map(Arc::as_ref));
    let claims = owner.claim(&ReplicaSet::RESOURCE, candidates.map(|set| &set.metadata));
    if !claims.is_empty() {
        return claims;
    }
    let sets = Sets::new(deployment, controlled);
    if deployment.metadata.is_deleting() {
        return Report::new(&sets, now).write().into_iter().collect();
    }
    if deployment.spec.paused {
        return resize(sets, now);
    }
    if let Some(revision) = annotations::number(&deployment.metadata, ROLLBACK_TO) {
        return vec![rollback::plan(&sets, revision).into()];
    }
    if strategy::was_resized(&sets) {
        return resize(sets, now);
    }
    if sets.new.is_none() && observed.next_name_taken {
        return vec![count_collision(deployment)];
    }
    roll_out(sets, observed, now)
}

/// Tells users why the new ReplicaSet could not be created.
pub fn plan_failure(observed: &Observed<'_>, failed: &Write, cause: &str, now: Timestamp) -> Vec<Action> {
    if !matches!(failed.verb, Verb::Create(_)) {
        return Vec::new();
    }
    let message = format!("Failed to create new replica set {:?}: {cause}", failed.key.name);
    let sets = Sets::new(observed.deployment, observed.controlled());
    let mut report = Report::new(&sets, now);
    report.note_create_failure(&message);
    [Action::Record(Event::warning("ReplicaSetCreateError", message))].into_iter().chain(report.write()).collect()
}

fn resize(mut sets: Sets<'_>, now: Timestamp) -> Vec<Action> {
    strategy::resize(&mut sets);
    let mut actions: Vec<_> = sets.writes().collect();
    // A rollback that waits for the pause to end may need any of the old sets.
    if sets.deployment.spec.paused && sets.deployment.metadata.annotations.get(ROLLBACK_TO).is_none() {
        actions.extend(sets.prune());
    }
    actions.extend(Report::new(&sets, now).write());
    actions
}

fn roll_out(mut sets: Sets<'_>, observed: &Observed<'_>, now: Timestamp) -> Vec<Action> {
    if sets.deployment.recreates() {
        strategy::recreate(&mut sets, |uid| observed.with_live_pods.iter().any(|live| &**live == uid));
    } else {
        strategy::roll(&mut sets);
    }
    let mut actions: Vec<_> = sets.writes().collect();
    let mut report = Report::new(&sets, now);
    if report.is_complete() {
        actions.extend(sets.prune());
    }
    actions.extend(report.note_progress().map(Action::RecheckAfter));
    actions.extend(report.write());
    actions
}

/// The count salts the hash, so the next attempt has another name.
fn count_collision(deployment: &Deployment) -> Action {
    let collisions = deployment.status.collision_count.unwrap_or(0).saturating_add(1);
    let patch = json!({"status": {"collisionCount": collisions}});
    Write::merge_status(Deployment::RESOURCE, &deployment.metadata, patch).into()
}
