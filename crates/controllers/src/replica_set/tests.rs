use serde_json::{Value, json};
use skerry_reconcile::Projection;

use super::{plan::*, *};
use crate::{action::Action, fixtures::*};

fn set(replicas: i64, changes: Value) -> Arc<ReplicaSet> {
    let template =
        json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "c", "future": 1}]}});
    let spec = json!({"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": template});
    parse(&merged(object("web", json!({"metadata": {"generation": 1}, "spec": spec})), &changes))
}

fn observed<'a>(set: &'a ReplicaSet, pods: &[Arc<PodSummary>]) -> Observed<'a> {
    let (uncontrolled, pods) = pods.iter().cloned().partition(|pod| pod.metadata.controller().is_none());
    Observed { resource: ReplicaSet::RESOURCE, set, pods, uncontrolled, cousins: Vec::new() }
}

fn planned(set: &ReplicaSet, pods: &[Arc<PodSummary>]) -> Vec<Action> {
    plan(&observed(set, pods), at(0))
}

#[test]
fn only_its_own_active_pods_count() {
    let cases = [
        (json!({}), vec!["status ReplicaSet web"]),
        (json!({"status": {"phase": "Failed"}}), vec!["create Pod"]),
        (json!({"metadata": {"deletionTimestamp": at(30)}}), vec!["create Pod"]),
        (json!({"metadata": {"namespace": "other"}}), vec!["create Pod"]),
        (json!({"metadata": {"ownerReferences": controlled_by("ReplicaSet", "rival")}}), vec!["create Pod"]),
        (json!({"metadata": {"ownerReferences": null, "labels": {"app": "db"}}}), vec!["create Pod"]),
        (json!({"metadata": {"ownerReferences": null}}), vec!["confirm", "patch Pod a"]),
        (json!({"metadata": {"labels": {"app": "debug"}}}), vec!["confirm", "patch Pod a"]),
    ];
    for (changes, expected) in cases {
        assert_eq!(summary(&planned(&set(1, json!({})), &[pod("a", changes.clone())])), expected, "{changes}");
    }
}

#[test]
fn adoption_adds_its_reference_and_release_removes_it() {
    let pods =
        [pod("a", json!({"metadata": {"labels": null}})), pod("b", json!({"metadata": {"ownerReferences": null}}))];
    let actions = planned(&set(1, json!({})), &pods);
    let owners: Vec<_> =
        writes(&actions).into_iter().map(|write| &body(write)["metadata"]["ownerReferences"]).collect();
    assert_eq!(owners, [&json!([]), &controlled_by("ReplicaSet", "web")]);
}

#[test]
fn a_set_that_is_being_deleted_neither_adopts_nor_creates() {
    let set = set(3, json!({"metadata": {"deletionTimestamp": at(0)}}));
    let orphan = pod("a", json!({"metadata": {"ownerReferences": null}}));
    assert_eq!(summary(&planned(&set, &[orphan])), ["status ReplicaSet web"]);
}

#[test]
fn creation_starts_slowly_and_keeps_unknown_fields() {
    let actions = planned(&set(10, json!({})), &[]);
    assert_eq!(actions.chunks(1).map(|batch| writes(batch).len()).collect::<Vec<_>>(), [1, 2, 4, 3]);
    let pod = body(writes(&actions)[0]);
    assert_eq!(
        (&pod["metadata"]["generateName"], &pod["spec"]["containers"][0]["future"]),
        (&json!("web-"), &json!(1))
    );
    assert_eq!(writes(&planned(&set(i32::MAX.into(), json!({})), &[])).len(), 500);
}

#[test]
fn the_pod_that_costs_least_goes_first() {
    let cheaper = [
        json!({"spec": {"nodeName": null}}),
        json!({"status": {"phase": "Pending"}}),
        json!({"status": {"conditions": null}}),
        json!({"metadata": {"annotations": {"controller.kubernetes.io/pod-deletion-cost": "-1"}}}),
        json!({"spec": {"nodeName": "crowded"}}),
        json!({"status": {"conditions": ready_since(-5)}}),
        json!({"status": {"containerStatuses": [{"restartCount": 2}]}}),
        json!({"metadata": {"creationTimestamp": at(-800)}}),
    ];
    let set = set(1, json!({}));
    for (rank, changes) in cheaper.iter().enumerate() {
        let next = cheaper.get(rank + 1).cloned().unwrap_or(json!({}));
        let cousins = vec![pod("c", json!({"spec": {"nodeName": "crowded"}}))];
        let observed = Observed { cousins, ..observed(&set, &[pod("a", next), pod("b", changes.clone())]) };
        assert_eq!(summary(&plan(&observed, at(0))), ["delete Pod b"], "{changes}");
    }
}

#[test]
fn a_pod_is_available_after_min_ready_seconds() {
    let since = |name, seconds| pod(name, json!({"status": {"conditions": ready_since(seconds)}}));
    let actions = planned(&set(2, json!({"spec": {"minReadySeconds": 10}})), &[since("a", -10), since("b", -4)]);
    assert_eq!(summary(&actions), ["recheck 6s", "status ReplicaSet web"]);
    let status = &body(writes(&actions)[0])["status"];
    assert_eq!((&status["readyReplicas"], &status["availableReplicas"]), (&json!(2), &json!(1)));
}

#[test]
fn a_refused_pod_shows_as_a_condition_until_the_set_is_whole() {
    let fresh = set(1, json!({}));
    let create = writes(&planned(&fresh, &[]))[0].clone();
    let report = plan_failure(&observed(&fresh, &[]), &create, "over quota", at(0));
    assert_eq!(summary(&report), ["event FailedCreate", "status ReplicaSet web"]);
    let patch = body(writes(&report)[0]);
    assert_eq!(patch["status"]["conditions"][0]["message"], "over quota");

    let failing = set(1, patch.clone());
    assert_eq!(summary(&plan_failure(&observed(&failing, &[]), &create, "over quota", at(9))), ["event FailedCreate"]);
    let pods = [pod("a", json!({}))];
    let healed = body(writes(&planned(&failing, &pods))[0]).clone();
    assert_eq!(healed["status"]["conditions"], json!([]));
    assert_eq!(planned(&set(1, healed), &pods), []);
}

#[test]
fn a_replication_controller_selects_by_a_plain_map_and_owns_under_its_own_kind() {
    let spec = json!({"replicas": 1, "selector": {"app": "web"}, "template": {}});
    let controller: Arc<ReplicationController> = parse(&object("web", json!({"spec": spec})));
    let orphan = |name, app| pod(name, json!({"metadata": {"ownerReferences": null, "labels": {"app": app}}}));
    let pods = [orphan("a", "web"), orphan("b", "db")];
    let actions =
        plan(&Observed { resource: ReplicationController::RESOURCE, ..observed(controller.set(), &pods) }, at(0));
    assert_eq!(summary(&actions), ["confirm", "patch Pod a"]);
    assert_eq!(body(writes(&actions)[0])["metadata"]["ownerReferences"][0]["kind"], "ReplicationController");
}
