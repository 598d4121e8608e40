use serde_json::{Value, json};
use skerry_reconcile::kinds::migration::MIGRATION;

use super::{Migration, plan};
use crate::{
    action::Action,
    fixtures::{at, body, merged, object, parse, summary, writes},
    virt::instance::Instance,
};

/// A pod on the node of its name, with the step that it was told and the stage that it reports.
fn pod(name: &str, step: &str, stage: &str) -> Value {
    let order = json!({"id": "m", "step": step, "node": "n", "address": "10.42.1.1:1"}).to_string();
    let condition =
        json!({"type": MIGRATION, "reason": stage, "message": "m: 10.42.1.1:1", "lastTransitionTime": at(-4)});
    let owner = crate::fixtures::controlled_by("VirtualMachineInstance", "a");
    let metadata = json!({"ownerReferences": owner, "annotations": {MIGRATION: (!step.is_empty()).then_some(order)}});
    let status = json!({"phase": "Running", "conditions": Vec::from_iter((!stage.is_empty()).then_some(condition))});
    object(name, json!({"metadata": metadata, "spec": {"nodeName": name}, "status": status}))
}

fn planned(state: &Value, pods: &[Value], migration: &Value, seconds: i64) -> Vec<Action> {
    let begun =
        json!({"migrationUid": "m", "sourcePod": "s", "targetPod": "t", "targetNode": "t", "startTimestamp": at(-9)});
    let state = merged(begun, state);
    let instance = object("a", json!({"spec": {}, "status": {"phase": "Running", "migrationState": state}}));
    let running =
        object("m", json!({"spec": {"vmiName": "a"}, "status": {"phase": "Running", "migrationState": state}}));
    let pods: Vec<_> = pods.iter().map(parse).collect();
    plan(Some(&parse::<Instance>(&instance)), &pods, &[parse::<Migration>(&merged(running, migration))], at(seconds))
}

/// The decision and the orders among the actions, or else their summary.
fn told(actions: &[Action]) -> String {
    let lines = writes(actions).into_iter().zip(summary(actions)).map(|(write, line)| {
        let (patch, name) = (body(write), &write.key.name);
        match (patch["metadata"]["annotations"].get(MIGRATION), &patch["status"]["migrationState"]) {
            (Some(Value::String(order)), _) => {
                format!("{name} {}", order.parse::<Value>().unwrap()["step"].as_str().unwrap())
            }
            (Some(_), _) => format!("{name} is done"),
            (_, state) if &**name == "a" => state["failureReason"].as_str().unwrap_or("hand over").to_owned(),
            _ => line,
        }
    });
    lines.collect::<Vec<_>>().join(", ")
}

#[test]
fn the_guest_is_handed_over_only_when_both_sides_have_finished() {
    let (none, deleted) = (json!({}), json!({"metadata": {"deletionTimestamp": at(0)}}));
    for (source, target, migration, seconds, expected) in [
        (("", ""), Some("Listening"), &none, 0, "s send"),
        (("", ""), Some(""), &none, 0, ""),
        (("", ""), Some(""), &none, 900, "the target pod has not become ready to receive"),
        (("send", ""), Some("Received"), &none, 0, ""),
        (("send", "Sent"), Some("Listening"), &none, 0, ""),
        (("send", "Sent"), Some("Listening"), &none, 7, "the target has not confirmed the guest's arrival"),
        (("send", "Sent"), Some("Received"), &none, 0, "hand over"),
        (("send", "Sent"), Some("Received"), &deleted, 0, "the migration was cancelled"),
        (("send", "Failed"), Some("Received"), &none, 0, "10.42.1.1:1"),
        (("send", "Sent"), None, &none, 0, "the target pod was deleted"),
    ] {
        let pods =
            Vec::from_iter([pod("s", source.0, source.1)].into_iter().chain(target.map(|it| pod("t", "receive", it))));
        assert_eq!(told(&planned(&none, &pods, migration, seconds)), expected, "{source:?} {target:?}");
    }
}

#[test]
fn only_the_pod_that_was_decided_on_is_told_to_run() {
    let report = "status VirtualMachineInstanceMigration m";
    for (failed, pods, expected) in [
        (false, vec![pod("s", "send", "Failed"), pod("t", "receive", "Received")], "t take, delete Pod s"),
        (false, vec![pod("t", "take", "Received")], ""),
        (false, vec![pod("t", "take", "Settled")], "t is done"),
        (false, vec![pod("t", "", "Settled")], report),
        (true, vec![pod("s", "send", "Sent"), pod("t", "receive", "Received")], "s keep, delete Pod t"),
        (true, vec![pod("s", "keep", "Settled")], "s is done"),
        (true, vec![pod("s", "", "")], report),
    ] {
        assert_eq!(told(&planned(&json!({"completed": true, "failed": failed}), &pods, &json!({}), 0)), expected);
    }
}
