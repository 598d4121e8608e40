use serde_json::{Value, json};

use super::{
    object::ReplicaSet,
    plan::{Observed, plan},
};
use crate::{
    action::Action,
    fixtures::{at, body, controlled_by, merged, object, parse, summary, writes},
};

const CREATE: &str = "create VirtualMachineInstance";
const STATUS: &str = "status VirtualMachineInstanceReplicaSet web";

/// An instance that entered each phase at the given second.
fn member(name: &str, phases: &[(&str, i64)]) -> Value {
    let transition = |(phase, second): &(&str, i64)| json!({"phase": phase, "phaseTransitionTimestamp": at(*second)});
    let transitions: Vec<_> = phases.iter().map(transition).collect();
    let owners = controlled_by("VirtualMachineInstanceReplicaSet", "web");
    let status = json!({"phase": phases.last().unwrap().0, "phaseTransitionTimestamps": transitions});
    object(name, json!({"metadata": {"labels": {"app": "web"}, "ownerReferences": owners}, "status": status}))
}

fn planned(changes: Value, members: &[Value]) -> Vec<Action> {
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": {}});
    let spec = merged(json!({"selector": {"matchLabels": {"app": "web"}}, "template": template}), &changes);
    let set = parse::<ReplicaSet>(&object("web", json!({"spec": spec})));
    plan(&Observed { set: &set, owned: members.iter().map(parse).collect(), uncontrolled: Vec::new() }, at(0))
}

#[test]
fn scaling_down_spares_the_instances_that_are_furthest_on() {
    let members = [member("up", &[("Running", 0)]), member("new", &[("Pending", 0)]), member("bad", &[("Failed", 0)])];
    let deletions = ["delete VirtualMachineInstance bad", "delete VirtualMachineInstance new"];
    assert_eq!(summary(&planned(json!({"replicas": 1}), &members)), deletions);
    assert_eq!(summary(&planned(json!({"replicas": 4}), &members)), [deletions[0], CREATE, CREATE]);
    assert_eq!(summary(&planned(json!({"replicas": 4, "paused": true}), &members)), [STATUS]);
}

#[test]
fn repeated_failures_wait_until_the_template_changes() {
    let replaced = ["delete VirtualMachineInstance a", CREATE];
    let first = planned(json!({}), &[member("a", &[("Failed", 0)])]);
    assert_eq!(summary(&first), replaced);
    let note = json!({"metadata": {"annotations": body(writes(&first)[1])["metadata"]["annotations"]}});
    let second = |changes, phases: &[_]| summary(&planned(changes, &[merged(member("a", phases), &note)]));
    assert_eq!(second(json!({}), &[("Failed", 0)]), [STATUS, "recheck 14s"]);
    assert_eq!(second(json!({}), &[("Running", -5), ("Succeeded", -4)]), [STATUS, "recheck 10s"]);
    assert_eq!(second(json!({}), &[("Failed", -14)]), replaced);
    assert_eq!(second(json!({}), &[("Running", -60), ("Failed", 0)]), replaced);
    assert_eq!(second(json!({"template": {"spec": {"hostname": "mended"}}}), &[("Failed", 0)]), replaced);
}
