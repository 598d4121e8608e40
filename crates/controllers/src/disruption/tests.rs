use serde_json::{Value, json};

use super::{plan::*, *};
use crate::{action::Action, fixtures::*};

fn budget(spec: &Value, status: &Value) -> Arc<Budget> {
    parse(&object("web", json!({"metadata": {"generation": 2}, "spec": spec, "status": status})))
}

/// Four ready pods and an unready one, in two ReplicaSets of a Deployment that wants seven.
fn planned(budget: &Budget, seconds: i64) -> Vec<Action> {
    let mut pods = Vec::from(["a", "b", "c"].map(|name| pod(name, json!({}))));
    pods.push(pod("d", json!({"metadata": {"ownerReferences": controlled_by("ReplicaSet", "next")}})));
    pods.push(pod("e", json!({"status": {"conditions": null}})));
    let scales = ["web", "next"].map(|set| (set.into(), Ok(Scale { uid: "deployment".into(), replicas: 7 })));
    plan(budget, &pods, &scales.into_iter().collect(), at(seconds))
}

fn status(actions: &[Action]) -> &Value {
    &body(writes(actions)[0])["status"]
}

#[test]
fn percentages_are_of_the_owners_scale_and_round_up() {
    let cases = [
        (json!({"minAvailable": 3}), [5, 3, 1], "SufficientPods"),
        (json!({"minAvailable": 9}), [5, 9, 0], "InsufficientPods"),
        (json!({"minAvailable": "30%"}), [7, 3, 1], "SufficientPods"),
        (json!({"maxUnavailable": 3}), [7, 4, 0], "InsufficientPods"),
        (json!({"maxUnavailable": "50%"}), [7, 3, 1], "SufficientPods"),
        (json!({"maxUnavailable": 9}), [7, 0, 4], "SufficientPods"),
        (json!({}), [0, 0, 0], "InsufficientPods"),
    ];
    for (spec, counts, reason) in cases {
        let actions = planned(&budget(&spec, &json!({})), 0);
        let status = status(&actions);
        assert_eq!(
            ["expectedPods", "desiredHealthy", "disruptionsAllowed"].map(|of| status[of].clone()),
            counts,
            "{spec}"
        );
        assert_eq!(status["conditions"][0]["reason"], reason);
        assert_eq!([&status["observedGeneration"], &status["conditions"][0]["observedGeneration"]], [2, 2]);
        assert_eq!(planned(&budget(&spec, status), 9), []);
    }
}

#[test]
fn a_granted_eviction_counts_for_two_minutes() {
    let granted = json!({"disruptedPods": {"a": at(-20), "gone": at(-20)}});
    let budget = budget(&json!({"minAvailable": 3}), &granted);
    let actions = planned(&budget, 0);
    assert_eq!(summary(&actions), ["recheck 100s", "status PodDisruptionBudget web"]);
    assert_eq!(body(writes(&actions)[0])["metadata"]["resourceVersion"], "7");
    assert_eq!(status(&actions)["disruptedPods"], json!({"a": at(-20), "gone": null}));
    assert_eq!(status(&actions)["disruptionsAllowed"], 0);
    assert_eq!(status(&planned(&budget, 100))["disruptionsAllowed"], 1);
}

#[test]
fn an_unknown_scale_allows_nothing() {
    let budget = budget(&json!({"maxUnavailable": 1}), &json!({"disruptionsAllowed": 1}));
    let actions = plan(&budget, &[pod("a", json!({}))], &Scales::default(), at(0));
    assert_eq!(summary(&actions), ["status PodDisruptionBudget web", "event CalculateExpectedPodCountFailed"]);
    assert_eq!(status(&actions)["disruptionsAllowed"], 0);
    assert_eq!(status(&actions)["conditions"][0]["reason"], "SyncFailed");
}
