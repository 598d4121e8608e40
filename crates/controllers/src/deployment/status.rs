//! A Deployment's counts and conditions.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use skerry_reconcile::Projection;

use super::{Deployment, annotations::REVISION, object::Status, sets::Sets};
use crate::{
    action::{Action, Write},
    condition::Condition,
    replica_set::{REPLICA_FAILURE, ReplicaSet},
};

const PROGRESSING: &str = "Progressing";
const COMPLETE: &str = "NewReplicaSetAvailable";
const TIMED_OUT: &str = "ProgressDeadlineExceeded";
const PAUSED: &str = "DeploymentPaused";

/// The status that the Deployment will have after this plan.
pub struct Report<'a> {
    sets: &'a Sets<'a>,
    status: Status,
    now: Timestamp,
}

impl<'a> Report<'a> {
    pub fn new(sets: &'a Sets<'a>, now: Timestamp) -> Self {
        let deployment = sets.deployment;
        let sum = |field: fn(&ReplicaSet) -> i64| sets.all().map(|set| set.count(field)).sum();
        let available = sum(|set| set.status.available_replicas);
        let status = Status {
            observed_generation: deployment.metadata.generation,
            replicas: sum(|set| set.status.replicas),
            updated_replicas: sets.new.as_ref().map_or(0, |new| new.count(|set| set.status.replicas)),
            ready_replicas: sum(|set| set.status.ready_replicas),
            available_replicas: available,
            unavailable_replicas: (sets.total() - available).clamp(0, i32::MAX.into()),
            ..deployment.status.clone()
        };
        let mut report = Self { sets, status, now };
        report.note_availability();
        report.note_pause();
        report
    }

    pub fn is_complete(&self) -> bool {
        let Status { replicas, updated_replicas, available_replicas, .. } = self.status;
        let wanted = self.sets.deployment.spec.replicas;
        self.sets.new.is_some() && [replicas, updated_replicas, available_replicas] == [wanted; 3]
    }

    /// Judges a rollout that is under way, and says when its deadline passes.
    pub fn note_progress(&mut self) -> Option<Duration> {
        self.note_replica_failure();
        let Some(deadline) = self.sets.deployment.progress_deadline() else {
            self.status.conditions.remove(PROGRESSING);
            return None;
        };
        self.note_new_set();
        // Pods that fail after a rollout has finished are a matter of availability, not of progress.
        if self.reason() == Some(COMPLETE)
            && self.status.replicas == self.status.updated_replicas
            && self.is_same_revision()
        {
            return None;
        }
        if self.is_complete() {
            self.progress("True", COMPLETE, self.about("has successfully progressed"));
            return None;
        }
        if self.has_advanced() {
            self.progress("True", "ReplicaSetUpdated", self.about("is progressing"));
        }
        let last =
            self.status.conditions.get(PROGRESSING).filter(|last| ![COMPLETE, TIMED_OUT].contains(&&*last.reason))?;
        let left = SignedDuration::from_secs(deadline) - self.now.duration_since(last.last_update_time?);
        if left.is_positive() {
            return left.try_into().ok();
        }
        self.progress("False", TIMED_OUT, self.about("has timed out progressing"));
        None
    }

    pub fn note_create_failure(&mut self, message: &str) {
        if self.sets.deployment.progress_deadline().is_some() {
            self.status.conditions.set(self.condition(PROGRESSING, "False", "ReplicaSetCreateError", message));
        }
    }

    /// The revision annotation goes with the status, since any other write of it would start a new generation.
    pub fn write(self) -> Option<Action> {
        let deployment = self.sets.deployment;
        if self.status == deployment.status && self.is_same_revision() {
            return None;
        }
        let mut patch = json!({"status": self.status});
        if !self.is_same_revision() {
            patch["metadata"]["annotations"][REVISION] = json!(self.revision());
        }
        Some(Write::merge_status(Deployment::RESOURCE, &deployment.metadata, patch).into())
    }

    fn revision(&self) -> Option<&str> {
        self.sets.new.as_ref()?.annotation(REVISION)
    }

    fn is_same_revision(&self) -> bool {
        self.revision().is_none_or(|revision| self.sets.deployment.metadata.annotations.get(REVISION) == Some(revision))
    }

    fn note_availability(&mut self) {
        let (status, reason, message) = if self.status.available_replicas >= self.sets.deployment.min_available() {
            ("True", "MinimumReplicasAvailable", "Deployment has minimum availability.")
        } else {
            ("False", "MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
        };
        self.status.conditions.set(self.condition("Available", status, reason, message));
    }

    /// Time spent paused does not count against the deadline.
    fn note_pause(&mut self) {
        if self.sets.deployment.progress_deadline().is_none() || self.reason() == Some(TIMED_OUT) {
            return;
        }
        match (self.sets.deployment.spec.paused, self.reason() == Some(PAUSED)) {
            (true, false) => self.progress("Unknown", PAUSED, "Deployment is paused".into()),
            (false, true) => self.progress("Unknown", "DeploymentResumed", "Deployment is resumed".into()),
            _ => {}
        }
    }

    /// A new revision starts the clock, also when it reuses an old set.
    fn note_new_set(&mut self) {
        let Some(new) = &self.sets.new else { return };
        if new.stored.is_none() {
            self.progress("True", "NewReplicaSetCreated", format!("Created new replica set {:?}", new.name));
        } else if self.reason().is_none() || !self.is_same_revision() {
            self.progress("True", "FoundNewReplicaSet", format!("Found new replica set {:?}", new.name));
        }
    }

    fn note_replica_failure(&mut self) {
        let mut sets = self.sets.new.iter().chain(&self.sets.old);
        match sets.find_map(|set| set.stored?.status.conditions.get(REPLICA_FAILURE)) {
            Some(failure) => {
                let last_update_time = failure.last_transition_time;
                self.status.conditions.set(Condition { last_update_time, ..failure.clone() });
            }
            None => self.status.conditions.remove(REPLICA_FAILURE),
        }
    }

    fn has_advanced(&self) -> bool {
        let (before, after) = (&self.sets.deployment.status, &self.status);
        after.updated_replicas > before.updated_replicas
            || after.replicas - after.updated_replicas < before.replicas - before.updated_replicas
            || after.ready_replicas > before.ready_replicas
            || after.available_replicas > before.available_replicas
    }

    fn reason(&self) -> Option<&str> {
        self.status.conditions.get(PROGRESSING).map(|condition| &*condition.reason)
    }

    fn about(&self, predicate: &str) -> String {
        match &self.sets.new {
            Some(new) => format!("ReplicaSet {:?} {predicate}.", new.name),
            None => format!("Deployment {:?} {predicate}.", self.sets.deployment.metadata.name),
        }
    }

    fn progress(&mut self, status: &str, reason: &str, message: String) {
        self.status.conditions.renew(self.condition(PROGRESSING, status, reason, &message));
    }

    fn condition(&self, r#type: &str, status: &str, reason: &str, message: &str) -> Condition {
        let condition = Condition::new(r#type, status, reason, message, self.now);
        Condition { last_update_time: condition.last_transition_time, ..condition }
    }
}
