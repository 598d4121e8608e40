use std::{collections::BTreeMap, sync::Arc};

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use skerry_reconcile::{Event, Projection, kinds::PodSummary};

use super::object::{Budget, Status};
use crate::{
    action::{Action, Write},
    amount::Amount,
    condition::Condition,
};

/// How long an eviction that was granted counts, if the pod is not deleted after all.
const DELETION_TIMEOUT: SignedDuration = SignedDuration::from_mins(2);

/// A workload, and how many pods it wants.
#[derive(Clone)]
pub struct Scale {
    pub uid: Arc<str>,
    pub replicas: i64,
}

/// By the uid of a pod's controller: the workload that scales the pod, or why there is none.
pub type Scales = HashMap<Arc<str>, Result<Scale, String>>;

pub fn plan(budget: &Budget, pods: &[Arc<PodSummary>], scales: &Scales, now: Timestamp) -> Vec<Action> {
    let mut status = Status { observed_generation: budget.metadata.generation, ..budget.status.clone() };
    let mut events = Vec::new();
    if pods.is_empty() {
        events.push(Event::normal("NoPods", "No matching pods found"));
    }
    if budget.needs_scales() && pods.iter().any(|pod| pod.metadata.controller().is_none()) {
        let message = "Some selected pods have no controller, and are not among the expected pods. \
                       Give minAvailable as a number to count them.";
        events.push(Event::warning("UnmanagedPods", message));
    }
    status.disrupted_pods = pending_evictions(budget, pods, now);
    let condition = match expected_pods(budget, pods, scales) {
        Ok(expected) => {
            count(&mut status, budget, pods, expected);
            match status.disruptions_allowed {
                0 => allowed("False", "InsufficientPods", "", now),
                _ => allowed("True", "SufficientPods", "", now),
            }
        }
        Err(cause) => {
            let message = format!("Failed to calculate the number of expected pods: {cause}");
            events.push(Event::warning("CalculateExpectedPodCountFailed", message));
            status.disruptions_allowed = 0;
            allowed("False", "SyncFailed", &cause, now)
        }
    };
    let condition = Condition { observed_generation: Some(status.observed_generation), ..condition };
    let is_same =
        |old: &Condition| Condition { last_transition_time: old.last_transition_time, ..condition.clone() } == *old;
    if !status.conditions.get(&condition.r#type).is_some_and(is_same) {
        status.conditions.renew(condition);
    }
    let next_expiry = status.disrupted_pods.values().map(|granted| time_left(*granted, now)).min();
    let mut actions = Vec::from_iter(next_expiry.map(|left| Action::RecheckAfter(left.unsigned_abs())));
    if status != budget.status {
        actions.push(write(budget, &status).into());
        actions.extend(events.into_iter().map(Action::Record));
    }
    actions
}

fn allowed(status: &str, reason: &str, message: &str, now: Timestamp) -> Condition {
    Condition::new("DisruptionAllowed", status, reason, message, now)
}

fn expected_pods(budget: &Budget, pods: &[Arc<PodSummary>], scales: &Scales) -> Result<i64, String> {
    if !budget.needs_scales() {
        return Ok(if budget.spec.min_available.is_some() { pods.len() as i64 } else { 0 });
    }
    let mut workloads = HashMap::default();
    for pod in pods {
        let Some(controller) = pod.metadata.controller() else { continue };
        let scale = scales.get(&controller.uid).cloned();
        let scale = scale.unwrap_or_else(|| Err(format!("found no controllers for pod {:?}", pod.metadata.name)))?;
        workloads.insert(scale.uid, scale.replicas);
    }
    Ok(workloads.values().sum())
}

fn count(status: &mut Status, budget: &Budget, pods: &[Arc<PodSummary>], expected: i64) {
    let rounded_up = |amount: &Amount| (amount.of(expected) + 99) / 100;
    let is_healthy = |pod: &PodSummary| {
        pod.ready && !pod.metadata.is_deleting() && !status.disrupted_pods.contains_key(&*pod.metadata.name)
    };
    status.current_healthy = pods.iter().filter(|pod| is_healthy(pod)).count() as i64;
    status.expected_pods = expected;
    status.desired_healthy = match &budget.spec.max_unavailable {
        Some(unavailable) => (expected - rounded_up(unavailable)).max(0),
        None => budget.spec.min_available.as_ref().map_or(0, rounded_up),
    };
    status.disruptions_allowed =
        if expected > 0 { (status.current_healthy - status.desired_healthy).max(0) } else { 0 };
}

/// A pod that is younger than the eviction is the successor of the evicted one.
fn pending_evictions(budget: &Budget, pods: &[Arc<PodSummary>], now: Timestamp) -> BTreeMap<Box<str>, Timestamp> {
    let standing = pods.iter().map(|pod| &pod.metadata).filter(|pod| !pod.is_deleting());
    let pending = standing.filter_map(|pod| {
        let (name, granted) = budget.status.disrupted_pods.get_key_value(&*pod.name)?;
        let counts = pod.creation_timestamp <= Some(*granted) && time_left(*granted, now).is_positive();
        counts.then(|| (name.clone(), *granted))
    });
    pending.collect()
}

fn time_left(granted: Timestamp, now: Timestamp) -> SignedDuration {
    DELETION_TIMEOUT - now.duration_since(granted)
}

/// Only on the revision that was observed, or an eviction that was granted meanwhile would be forgotten.
fn write(Budget { metadata, status: stored, .. }: &Budget, status: &Status) -> Write {
    let mut patch = json!({"metadata": {"resourceVersion": metadata.resource_version.to_string()}, "status": status});
    for settled in stored.disrupted_pods.keys().filter(|name| !status.disrupted_pods.contains_key(*name)) {
        patch["status"]["disruptedPods"][&**settled] = Value::Null;
    }
    Write::merge_status(Budget::RESOURCE, metadata, patch)
}
