//! Builders and summaries for the planners' tests.

use std::sync::Arc;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use skerry_reconcile::{Patch, kinds::PodSummary};

use crate::action::{Action, Verb, Write};

/// Seconds from the moment at which the tests plan.
pub fn at(seconds: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + seconds).unwrap()
}

pub fn merged(mut base: Value, changes: &Value) -> Value {
    skerry_schema::patch::merge(&mut base, changes).unwrap();
    base
}

/// An object in the namespace `ns`, whose uid is its name.
pub fn object(name: &str, fields: Value) -> Value {
    merged(json!({"metadata": {"namespace": "ns", "name": name, "uid": name, "resourceVersion": "7"}}), &fields)
}

pub fn parse<T: DeserializeOwned>(value: &Value) -> Arc<T> {
    Arc::new(serde_json::from_str(&value.to_string()).unwrap())
}

pub fn controlled_by(kind: &str, name: &str) -> Value {
    json!([{"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": name, "controller": true, "blockOwnerDeletion": true}])
}

pub fn ready_since(seconds: i64) -> Value {
    json!([{"type": "Ready", "status": "True", "lastTransitionTime": at(seconds)}])
}

/// A ready pod of the ReplicaSet `web`, with `changes` merged in.
pub fn pod(name: &str, changes: Value) -> Arc<PodSummary> {
    let base = json!({
        "metadata": {"labels": {"app": "web"}, "ownerReferences": controlled_by("ReplicaSet", "web"), "creationTimestamp": at(-900)},
        "spec": {"nodeName": name},
        "status": {"phase": "Running", "conditions": ready_since(-600), "podIPs": [{"ip": "10.42.0.2"}]},
    });
    parse(&merged(object(name, base), &changes))
}

pub fn writes(actions: &[Action]) -> Vec<&Write> {
    let slices = actions.iter().map(|action| match action {
        Action::Write(write) => std::slice::from_ref(write),
        Action::Concurrently(writes) => writes,
        _ => &[],
    });
    slices.flatten().collect()
}

pub fn body(write: &Write) -> &Value {
    match &write.verb {
        Verb::Create(body) => body,
        Verb::Patch(patch) | Verb::PatchStatus(patch) => match patch {
            Patch::Merge(body) | Patch::Strategic(body) | Patch::Json(body) | Patch::Apply(body) => body,
        },
        Verb::Replace { body, .. } | Verb::Delete { options: body, .. } => body,
        Verb::DeleteCollection => &Value::Null,
    }
}

/// A line for each write and each other action, such as `delete Pod a`.
pub fn summary(actions: &[Action]) -> Vec<String> {
    let line = |write: &Write| {
        let verb = match write.verb {
            Verb::Create(_) => "create",
            Verb::Patch(_) => "patch",
            Verb::PatchStatus(_) => "status",
            Verb::Replace { subresource, .. } => subresource,
            Verb::Delete { .. } => "delete",
            Verb::DeleteCollection => "delete every",
        };
        format!("{verb} {} {}", write.resource.kind, write.key.name).trim_end().to_owned()
    };
    let lines = actions.iter().flat_map(|action| match action {
        Action::ConfirmAlive => vec!["confirm".into()],
        Action::Record(event) => vec![format!("event {}", event.reason)],
        Action::RecheckAfter(delay) => vec![format!("recheck {delay:?}")],
        _ => writes(std::slice::from_ref(action)).into_iter().map(line).collect(),
    });
    lines.collect()
}
