use std::{slice, sync::Arc, time::Duration};

use jiff::Timestamp;
use serde_json::{Value, json};
use skerry_reconcile::{
    Event, Patch, Projection,
    kinds::{NodeSummary, PodSummary, Taint, TaintEffect},
};

use crate::{
    action::{Action, Verb, Write},
    condition::{Condition, whole_seconds},
};

pub struct Observed<'a> {
    pub node: &'a NodeSummary,
    /// The node's, where each that evicts has its time.
    pub taints: Vec<Taint>,
    pub pods: Vec<Arc<PodSummary>>,
    /// `None` for a Node that no machine stands behind.
    pub lease_left: Option<Duration>,
    pub is_any_ready: bool,
}

pub fn plan(observed: &Observed, now: Timestamp) -> Vec<Action> {
    let Observed { node, pods, lease_left, .. } = observed;
    if *lease_left == Some(Duration::ZERO) && node.condition("Ready") != Some("Unknown") {
        return vec![declare_silent(node, now).into()];
    }
    let taints = taints(observed, now);
    if taints != node.spec.taints {
        let patch = Patch::Merge(on_this_revision(node, "spec", json!({"taints": taints})));
        return vec![Write::new(NodeSummary::RESOURCE, node.metadata.key(), Verb::Patch(patch)).into()];
    }
    let is_down = node.condition("Ready").is_some_and(|status| status != "True");
    let is_off = is_down && taints.iter().any(|taint| taint.key == Taint::OUT_OF_SERVICE.into());
    let (mut marks, mut deletions, mut recheck) = (Vec::new(), Vec::new(), lease_left.filter(|left| !left.is_zero()));
    for pod in pods {
        let mut conditions = Vec::new();
        if is_down && pod.ready {
            conditions.push(Condition::new("Ready", "False", "NodeNotReady", "the node is not ready", now));
        }
        match time_left(pod, &observed.taints, now) {
            _ if pod.metadata.is_deleting() && is_off => {
                deletions.push(Write::delete_with(
                    PodSummary::RESOURCE,
                    &pod.metadata,
                    json!({"gracePeriodSeconds": 0}),
                ));
            }
            _ if pod.metadata.is_deleting() => {}
            Some(Duration::ZERO) => {
                let message = "Taint manager: deleting due to NoExecute taint";
                conditions.push(Condition::new("DisruptionTarget", "True", "DeletionByTaintManager", message, now));
                let event =
                    Event::normal("TaintManagerEviction", format!("Marking for deletion Pod {}", pod.metadata.key()));
                deletions.push(Write::delete(PodSummary::RESOURCE, &pod.metadata).announcing(event));
            }
            left => recheck = recheck.into_iter().chain(left).min(),
        }
        if !conditions.is_empty() {
            let patch = json!({"metadata": {"uid": pod.metadata.uid}, "status": {"conditions": conditions}});
            marks.push(Write::new(
                PodSummary::RESOURCE,
                pod.metadata.key(),
                Verb::PatchStatus(Patch::Strategic(patch)),
            ));
        }
    }
    let writes = [marks, deletions].into_iter().filter(|writes| !writes.is_empty()).map(Action::Concurrently);
    recheck.map(Action::RecheckAfter).into_iter().chain(writes).collect()
}

fn declare_silent(node: &NodeSummary, now: Timestamp) -> Write {
    let unknown =
        |r#type| Condition::new(r#type, "Unknown", "NodeStatusUnknown", "the node has not renewed its lease", now);
    let status = json!({"conditions": (["Ready", "MemoryPressure", "DiskPressure"].map(unknown))});
    let patch = Patch::Strategic(on_this_revision(node, "status", status));
    let event = Event::normal("NodeNotReady", format!("Node {} status is now: NodeNotReady", node.metadata.name));
    Write::new(NodeSummary::RESOURCE, node.metadata.key(), Verb::PatchStatus(patch)).announcing(event)
}

fn on_this_revision(node: &NodeSummary, part: &str, value: Value) -> Value {
    json!({"metadata": {"resourceVersion": node.metadata.resource_version.to_string()}, part: value})
}

/// The node's taints, with those that mirror its state brought up to date.
fn taints(Observed { node, is_any_ready, .. }: &Observed, now: Timestamp) -> Vec<Taint> {
    let (ready, mut taints) = (node.condition("Ready"), node.spec.taints.clone());
    // Where no node is ready, the fault is likelier the servers', and pods would have nowhere to go.
    for (key, effect, holds) in [
        (Taint::UNSCHEDULABLE, TaintEffect::NoSchedule, node.spec.unschedulable),
        (Taint::NOT_READY, TaintEffect::NoSchedule, ready == Some("False")),
        (Taint::UNREACHABLE, TaintEffect::NoSchedule, ready == Some("Unknown")),
        (Taint::NOT_READY, TaintEffect::NoExecute, ready == Some("False") && *is_any_ready),
        (Taint::UNREACHABLE, TaintEffect::NoExecute, ready == Some("Unknown") && *is_any_ready),
    ] {
        let is_it = |taint: &Taint| &*taint.key == key && taint.effect == effect;
        if !holds {
            taints.retain(|taint| !is_it(taint));
        } else if !taints.iter().any(is_it) {
            taints.push(Taint { time_added: Some(whole_seconds(now)), ..Taint::new(key, effect) });
        }
    }
    taints
}

/// How much longer the pod may stay. `None` is for ever.
fn time_left(pod: &PodSummary, taints: &[Taint], now: Timestamp) -> Option<Duration> {
    let left = |taint: &Taint| {
        let since = taint.time_added.max(pod.metadata.creation_timestamp)?;
        Some(
            pod.endurance
                .under(slice::from_ref(taint))?
                .saturating_sub(now.duration_since(since).try_into().unwrap_or_default()),
        )
    };
    taints.iter().filter_map(left).min()
}
