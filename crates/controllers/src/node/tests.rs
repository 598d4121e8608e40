use std::time::Duration;

use serde_json::{Value, json};
use skerry_reconcile::kinds::NodeSummary;

use super::plan::{Observed, plan};
use crate::action::Action;
use crate::fixtures::{at, body, object, parse, pod, summary, writes};

fn planned(ready: &str, spec: Value, pods: &[Value], lease_left: Option<u64>, is_any_ready: bool) -> Vec<Action> {
    let node = object("n", json!({"spec": spec, "status": {"conditions": [{"type": "Ready", "status": ready}]}}));
    let node = parse::<NodeSummary>(&node);
    let pods = pods.iter().map(|changes| pod("p", changes.clone())).collect();
    let lease_left = lease_left.map(Duration::from_secs);
    plan(&Observed { node: &node, taints: node.spec.taints.clone(), pods, lease_left, is_any_ready }, at(0))
}

fn taint(key: &str, effect: &str, added: i64) -> Value {
    json!({"key": format!("node.kubernetes.io/{key}"), "effect": effect, "timeAdded": at(added)})
}

#[test]
fn only_a_lease_that_has_run_out_makes_a_node_unknown() {
    for (lease_left, expected) in [(None, ""), (Some(30), "recheck 30s"), (Some(0), "status Node n")] {
        assert_eq!(summary(&planned("True", json!({}), &[], lease_left, true)).join(", "), expected);
    }
}

#[test]
fn taints_mirror_the_state_and_leave_others_alone() {
    let (own, old) = (json!({"key": "gpu", "effect": "NoSchedule"}), taint("unreachable", "NoExecute", -9));
    let new = |key, effect| taint(key, effect, 0);
    for (ready, unschedulable, is_any_ready, expected) in [
        ("True", false, true, json!([own])),
        ("True", true, true, json!([own, new("unschedulable", "NoSchedule")])),
        ("False", false, true, json!([own, new("not-ready", "NoSchedule"), new("not-ready", "NoExecute")])),
        ("Unknown", false, true, json!([own, old, new("unreachable", "NoSchedule")])),
        ("Unknown", false, false, json!([own, new("unreachable", "NoSchedule")])),
    ] {
        let actions =
            planned(ready, json!({"unschedulable": unschedulable, "taints": [own, old]}), &[], None, is_any_ready);
        assert_eq!(body(writes(&actions)[0])["spec"]["taints"], expected, "{ready}");
    }
}

#[test]
fn pods_stay_as_long_as_they_tolerate() {
    let tolerating = |seconds: Value| json!({"tolerations": [{"operator": "Exists", "tolerationSeconds": seconds}]});
    let unready = json!({"conditions": []});
    let deleted = json!({"metadata": {"deletionTimestamp": at(-5)}, "status": unready});
    for (pod, is_off, expected) in [
        (json!({}), false, "status Pod p, delete Pod p"),
        (json!({"spec": tolerating(Value::Null)}), false, "status Pod p"),
        (json!({"spec": tolerating(300.into()), "status": unready}), false, "recheck 200s"),
        (json!({"spec": tolerating(100.into()), "status": unready}), false, "status Pod p, delete Pod p"),
        (
            json!({"metadata": {"creationTimestamp": at(-1)}, "spec": tolerating(9.into()), "status": unready}),
            false,
            "recheck 8s",
        ),
        (deleted.clone(), false, ""),
        (deleted, true, "delete Pod p"),
    ] {
        let mut taints = vec![taint("unreachable", "NoSchedule", -100), taint("unreachable", "NoExecute", -100)];
        taints.extend(is_off.then(|| taint("out-of-service", "NoExecute", 0)));
        let actions = planned("Unknown", json!({"taints": taints}), std::slice::from_ref(&pod), Some(0), true);
        assert_eq!(summary(&actions).join(", "), expected, "{pod}");
    }
}
