use std::{cmp::Reverse, sync::Arc};

use foldhash::HashMap;
use jiff::Timestamp;
use serde_json::json;
use skerry_reconcile::{
    Projection, Resource,
    kinds::{Phase, PodSummary},
};

use super::object::{ReplicaSet, Status};
use crate::{
    action::{Action, Write},
    condition::Condition,
    ownership::Owner,
    pods::{self, BURST, until_available},
};

pub const REPLICA_FAILURE: &str = "ReplicaFailure";
const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";

pub struct Observed<'a> {
    /// ReplicaSet or ReplicationController.
    pub resource: Resource,
    pub set: &'a ReplicaSet,
    /// The pods that name it as an owner.
    pub pods: Vec<Arc<PodSummary>>,
    /// The pods of its Deployment's other sets.
    pub cousins: Vec<Arc<PodSummary>>,
    pub uncontrolled: Vec<Arc<PodSummary>>,
}

impl Observed<'_> {
    fn replicas(&self) -> Vec<&PodSummary> {
        let set = &self.set.metadata;
        let pods = self.pods.iter().map(Arc::as_ref).filter(|pod| pod.metadata.namespace == set.namespace);
        pods.filter(|pod| pod.is_active() && pod.metadata.is_controlled_by(set)).collect()
    }
}

/// One step: claims, else pods, else status. Each step's writes wake the controller for the next.
pub fn plan(observed: &Observed<'_>, now: Timestamp) -> Vec<Action> {
    let (set, replicas) = (observed.set, observed.replicas());
    let owner = Owner { resource: observed.resource.clone(), meta: &set.metadata, selector: &set.spec.selector };
    let orphans = observed.uncontrolled.iter().map(Arc::as_ref).filter(|pod| pod.is_active());
    let claims = owner.claim(&PodSummary::RESOURCE, replicas.iter().copied().chain(orphans).map(|pod| &pod.metadata));
    if !claims.is_empty() {
        return claims;
    }
    let wanted = usize::try_from(set.spec.replicas).unwrap_or(0);
    if set.metadata.is_deleting() || wanted == replicas.len() {
        return report(observed, &replicas, None, now);
    }
    match wanted.checked_sub(replicas.len()) {
        Some(missing) => create(observed, missing),
        None => vec![delete(replicas, wanted, &observed.cousins)],
    }
}

/// Tells users why pods could not be created or deleted.
pub fn plan_failure(observed: &Observed<'_>, failed: &Write, cause: &str, now: Timestamp) -> Vec<Action> {
    let Some(event) = pods::failure(failed, cause) else { return Vec::new() };
    let failure = Condition::new(REPLICA_FAILURE, "True", event.reason, cause, now);
    let mut actions = vec![Action::Record(event)];
    actions.extend(report(observed, &observed.replicas(), Some(failure), now));
    actions
}

fn create(Observed { resource, set, .. }: &Observed<'_>, missing: usize) -> Vec<Action> {
    let pod = set.spec.template.pod(&resource.controller_reference(&set.metadata));
    pods::slow_start(std::iter::repeat_n(pods::create(&set.metadata.namespace, pod), missing))
}

fn delete(mut replicas: Vec<&PodSummary>, wanted: usize, cousins: &[Arc<PodSummary>]) -> Action {
    let mut crowding = HashMap::<_, usize>::default();
    for pod in replicas.iter().copied().chain(cousins.iter().map(Arc::as_ref).filter(|pod| pod.is_active())) {
        *crowding.entry(&pod.node_name).or_default() += 1;
    }
    replicas.sort_by_cached_key(|pod| cost_of_loss(pod, crowding[&pod.node_name]));
    let surplus = replicas.iter().take((replicas.len() - wanted).min(BURST));
    Action::Concurrently(surplus.copied().map(pods::delete).collect())
}

fn cost_of_loss(pod: &PodSummary, on_its_node: usize) -> impl Ord + use<> {
    let stated: i32 = pod.metadata.annotations.get(DELETION_COST).and_then(|cost| cost.parse().ok()).unwrap_or(0);
    (
        pod.node_name.is_some(),
        pod.phase != Phase::Pending,
        pod.phase == Phase::Running,
        pod.ready,
        stated,
        Reverse(on_its_node),
        Reverse(pod.ready_since.filter(|_| pod.ready)),
        Reverse(pod.restarts),
        Reverse(pod.metadata.creation_timestamp),
    )
}

fn report(
    observed: &Observed<'_>,
    replicas: &[&PodSummary],
    failure: Option<Condition>,
    now: Timestamp,
) -> Vec<Action> {
    let Observed { resource, set, .. } = observed;
    let waits: Vec<_> =
        replicas.iter().filter_map(|pod| until_available(pod, set.spec.min_ready_seconds, now)).collect();
    let count = |counts: &dyn Fn(&PodSummary) -> bool| replicas.iter().filter(|pod| counts(pod)).count() as i64;
    let mut status = Status {
        observed_generation: set.metadata.generation,
        replicas: replicas.len() as i64,
        fully_labeled_replicas: count(&|pod| pod.metadata.labels.includes(&set.spec.template.labels)),
        ready_replicas: count(&|pod| pod.ready),
        available_replicas: waits.iter().filter(|wait| wait.is_zero()).count() as i64,
        conditions: set.status.conditions.clone(),
    };
    match failure {
        Some(failure) => status.conditions.set(failure),
        None => status.conditions.remove(REPLICA_FAILURE),
    }
    let recheck = waits.into_iter().filter(|wait| !wait.is_zero()).min().map(Action::RecheckAfter);
    let write = (status != set.status)
        .then(|| Write::merge_status(resource.clone(), &set.metadata, json!({"status": status})).into());
    recheck.into_iter().chain(write).collect()
}
