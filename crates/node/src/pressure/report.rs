//! Shows pressure on the Node: as conditions for people, and as taints for the scheduler.

use jiff::Timestamp;
use serde_json::{Value, json};
use skerry_reconcile::{ApiError, Event, Key, ObjectRef, Patch};

use super::Condition;
use crate::context::Context;
use crate::registration::NODES;

/// Every condition of pressure, given those that hold.
pub fn conditions(holding: &[Condition]) -> [Value; 2] {
    Condition::ALL.map(|condition| describe(condition, holding.contains(&condition)))
}

fn describe(condition: Condition, holds: bool) -> Value {
    let ((reason, _, message), now) = (words(condition, holds), format!("{:.0}", Timestamp::now()));
    json!({
        "type": format!("{condition:?}"),
        "status": if holds { "True" } else { "False" },
        "reason": reason,
        "message": message,
        "lastHeartbeatTime": now,
        "lastTransitionTime": now,
    })
}

/// The reasons of the condition and of its Event, and the message.
fn words(condition: Condition, holds: bool) -> (&'static str, &'static str, &'static str) {
    match (condition, holds) {
        (Condition::MemoryPressure, true) => {
            ("KubeletHasInsufficientMemory", "NodeHasInsufficientMemory", "the node is short of memory")
        }
        (Condition::MemoryPressure, false) => {
            ("KubeletHasSufficientMemory", "NodeHasSufficientMemory", "the node has enough memory")
        }
        (Condition::DiskPressure, true) => {
            ("KubeletHasDiskPressure", "NodeHasDiskPressure", "the node is short of disk")
        }
        (Condition::DiskPressure, false) => {
            ("KubeletHasNoDiskPressure", "NodeHasNoDiskPressure", "the node has enough disk")
        }
    }
}

/// Writes whatever of the Node disagrees with the conditions that hold.
pub async fn publish(context: &Context, key: &Key, holding: &[Condition]) -> Result<(), ApiError> {
    let reply = context.api.get(&NODES, key).await?;
    let (node, meta) = (reply.parse::<Value>()?, reply.meta()?);
    let present = node["spec"]["taints"].as_array().map_or(&[][..], Vec::as_slice);
    let wanted = taints(present, holding);
    if wanted != present {
        let patch =
            json!({"metadata": {"resourceVersion": node["metadata"]["resourceVersion"]}, "spec": {"taints": wanted}});
        context.api.patch(&NODES, key, &Patch::Merge(patch)).await?;
    }
    for condition in Condition::ALL {
        let holds = holding.contains(&condition);
        let (new, mut shown) =
            (describe(condition, holds), node["status"]["conditions"].as_array().into_iter().flatten());
        if !shown.any(|old| old["type"] == new["type"] && old["status"] == new["status"]) {
            context.api.patch_status(&NODES, key, &Patch::Strategic(json!({"status": {"conditions": [new]}}))).await?;
            let (_, reason, _) = words(condition, holds);
            let event = Event::normal(reason, format!("Node {key} status is now: {reason}"));
            context.events.record(ObjectRef::new(NODES, &meta), event);
        }
    }
    Ok(())
}

fn taints(present: &[Value], holding: &[Condition]) -> Vec<Value> {
    let mut taints = present.to_vec();
    for condition in Condition::ALL {
        let is_it = |taint: &Value| taint["key"] == condition.taint_key() && taint["effect"] == "NoSchedule";
        if !holding.contains(&condition) {
            taints.retain(|taint| !is_it(taint));
        } else if !taints.iter().any(is_it) {
            let now = format!("{:.0}", Timestamp::now());
            taints.push(json!({"key": condition.taint_key(), "effect": "NoSchedule", "timeAdded": now}));
        }
    }
    taints
}
