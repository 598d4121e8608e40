use serde_json::{Value, json};

use super::{plan::*, *};
use crate::{action::Action, fixtures::*};

fn template(version: &str) -> Value {
    let volumes = json!([{"name": "data", "emptyDir": {}}, {"name": "scratch", "emptyDir": {}}]);
    json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"image": version}], "volumes": volumes}})
}

/// Wants three pods of the revision `new`, and had those of `old`.
fn set(spec: Value) -> Arc<StatefulSet> {
    let base = json!({
        "replicas": 3, "serviceName": "peers", "selector": {"matchLabels": {"app": "web"}}, "template": template("new"),
        "updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"partition": 0}},
    });
    parse(&object("web", json!({"spec": merged(base, &spec), "status": {"currentRevision": "old"}})))
}

fn with_claims(when_deleted: &str, when_scaled: &str) -> Arc<StatefulSet> {
    set(json!({
        "replicas": 1,
        "volumeClaimTemplates": [{"metadata": {"name": "data", "labels": {"tier": "fast"}}, "spec": {"future": 1}}],
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": when_deleted, "whenScaled": when_scaled},
    }))
}

fn own_metadata() -> Value {
    json!({"labels": {"app": "web"}, "ownerReferences": controlled_by("StatefulSet", "web")})
}

/// A letter for each ordinal from 0: `N`ew and `O`ld are ready, `n` and `o` are not, `f` has failed, `t` terminates,
/// and `-` is missing.
fn pods(states: &str) -> Vec<Arc<PodSummary>> {
    let present = states.chars().enumerate().filter(|(_, state)| *state != '-');
    let member = |(ordinal, state): (usize, char)| {
        let (name, revision) = (format!("web-{ordinal}"), if "Oo".contains(state) { "old" } else { "new" });
        let labels = json!({"controller-revision-hash": revision, "statefulset.kubernetes.io/pod-name": name});
        let changes = match state {
            'n' | 'o' => json!({"status": {"conditions": []}}),
            'f' => json!({"status": {"phase": "Failed"}}),
            't' => json!({"metadata": {"deletionTimestamp": at(30)}}),
            _ => json!({}),
        };
        pod(&name, merged(json!({"metadata": merged(own_metadata(), &json!({"labels": labels}))}), &changes))
    };
    present.map(member).collect()
}

fn claim(ordinal: i64, metadata: Value) -> Arc<Claim> {
    parse(&object(&format!("data-web-{ordinal}"), json!({"metadata": metadata})))
}

fn planned(set: &StatefulSet, pods: Vec<Arc<PodSummary>>, claims: &[Arc<Claim>]) -> Vec<Action> {
    let revision = |(number, name)| {
        let data = json!({"spec": {"template": template(name)}});
        parse(&object(name, json!({"metadata": own_metadata(), "revision": number, "data": data})))
    };
    let revisions = ["older", "old", "new"].into_iter().enumerate().map(revision).collect();
    let history = History::new(set.workload(), revisions, Vec::new(), false);
    let find = |name: &str| claims.iter().find(|claim| *claim.metadata.name == *name).cloned();
    plan(&Observed { set, history, pods }, &find, at(0))
}

#[track_caller]
fn assert_steps(spec: Value, cases: &[(&str, &str)]) {
    for (states, expected) in cases {
        let steps = summary(&planned(&set(spec.clone()), pods(states), &[])).join(", ").replace("Pod web-", "");
        assert_eq!(steps.replace("status StatefulSet web", "wait"), *expected, "{states} with {spec}");
    }
}

#[test]
fn ordered_pods_come_and_go_one_at_a_time() {
    let cases = [
        ("", "create 0"),
        ("n", "wait"),
        ("t", "wait"),
        ("N", "create 1"),
        ("N-N", "create 1"),
        ("Nf", "delete 1"),
        ("nf", "wait"),
        ("NNNNN", "delete 4"),
        ("NnNNN", "wait"),
        ("NNNNt", "wait"),
        ("NNNNn", "delete 4"),
        ("NNNnN", "delete 4"),
        ("NNNnn", "wait"),
    ];
    assert_steps(json!({}), &cases);
    assert_steps(json!({"ordinals": {"start": 2}}), &[("NNN", "create 3"), ("NNNNN", "delete 1")]);
    assert_steps(json!({"minReadySeconds": 610}), &[("N", "recheck 10s, wait")]);
}

#[test]
fn parallel_pods_wait_for_nothing_but_an_update() {
    let cases = [
        ("", "create 0, create 1, create 2"),
        ("nf-nN", "delete 1, delete 4, delete 3, create 2"),
        ("oOO", "delete 2"),
        ("OOn", "wait"),
    ];
    assert_steps(json!({"podManagementPolicy": "Parallel"}), &cases);
    let huge = set(json!({"podManagementPolicy": "Parallel", "replicas": i32::MAX}));
    assert_eq!(writes(&planned(&huge, Vec::new(), &[])).len(), 500);
}

#[test]
fn an_update_goes_from_the_top_down_to_the_partition() {
    assert_steps(json!({}), &[("OOO", "delete 2"), ("OOn", "wait"), ("OON", "delete 1"), ("OOOO", "delete 3")]);
    let partitioned = json!({"updateStrategy": {"rollingUpdate": {"partition": 2}}});
    assert_steps(partitioned.clone(), &[("OOO", "delete 2"), ("OON", "wait")]);
    let on_delete = json!({"updateStrategy": {"type": "OnDelete", "rollingUpdate": null}});
    assert_steps(on_delete.clone(), &[("OOO", "wait")]);
    for (spec, states, version) in [(&partitioned, "O-N", "old"), (&partitioned, "OO", "new"), (&on_delete, "", "new")]
    {
        let actions = planned(&set(spec.clone()), pods(states), &[]);
        let pod = body(writes(&actions)[0]);
        assert_eq!(pod["spec"]["containers"][0]["image"], version);
        assert_eq!(pod["metadata"]["labels"]["controller-revision-hash"], version);
    }
}

#[test]
fn the_update_becomes_current_once_all_its_pods_are_ready() {
    for (states, counts, current) in [("OOn", [2, 2, 1], "old"), ("NNn", [2, 0, 3], "old"), ("NNN", [3, 3, 3], "new")] {
        let actions = planned(&set(json!({})), pods(states), &[]);
        let status = &body(writes(&actions)[0])["status"];
        assert_eq!(["ready", "current", "updated"].map(|of| status[format!("{of}Replicas")].clone()), counts);
        assert_eq!([&status["currentRevision"], &status["updateRevision"]], [current, "new"]);
    }
}

#[test]
fn only_unused_revisions_are_pruned() {
    assert_steps(json!({"revisionHistoryLimit": 0}), &[("n", "delete ControllerRevision older, wait")]);
    assert_steps(json!({"revisionHistoryLimit": 1}), &[("n", "wait")]);
    assert_steps(json!({"revisionHistoryLimit": -1}), &[("n", "wait")]);
}

#[test]
fn it_adopts_only_pods_with_its_names() {
    let orphans =
        ["web-1", "web-01", "web-x", "web-a-1"].map(|name| pod(name, json!({"metadata": {"ownerReferences": null}})));
    assert_eq!(summary(&planned(&set(json!({})), orphans.into(), &[])), ["confirm", "patch Pod web-1"]);
    let actions = planned(&set(json!({})), vec![pod("web-1", json!({"metadata": own_metadata()}))], &[]);
    assert_eq!(body(writes(&actions)[0])["metadata"]["labels"]["apps.kubernetes.io/pod-index"], "1");
}

#[test]
fn a_pod_gets_its_identity_and_its_claims() {
    let set = with_claims("Retain", "Retain");
    let actions = planned(&set, Vec::new(), &[]);
    assert_eq!(summary(&actions), ["create PersistentVolumeClaim data-web-0", "create Pod web-0"]);
    let (created, pod) = (body(writes(&actions)[0]), &body(writes(&actions)[1])["spec"]);
    assert_eq!(created["metadata"]["labels"], json!({"app": "web", "tier": "fast"}));
    assert_eq!(created["spec"], json!({"future": 1}));
    assert_eq!([&pod["hostname"], &pod["subdomain"]], ["web-0", "peers"]);
    let data = json!({"name": "data", "persistentVolumeClaim": {"claimName": "data-web-0"}});
    assert_eq!(pod["volumes"], json!([data, {"name": "scratch", "emptyDir": {}}]));
    assert_eq!(summary(&planned(&set, Vec::new(), &[claim(0, json!({}))])), ["create Pod web-0"]);
}

#[test]
fn a_pod_waits_for_a_claim_that_is_on_its_way_out() {
    for metadata in [json!({"deletionTimestamp": at(0)}), json!({"ownerReferences": controlled_by("Pod", "web-0")})] {
        let actions = planned(&with_claims("Retain", "Delete"), Vec::new(), &[claim(0, metadata)]);
        assert_eq!(summary(&actions), ["event FailedCreate", "status StatefulSet web"]);
    }
}

#[test]
fn the_retention_policy_chooses_the_owners_of_claims() {
    let (of_set, of_pod) = (controlled_by("StatefulSet", "web"), controlled_by("Pod", "web-1"));
    let mut of_namesake = of_set.clone();
    of_namesake[0]["uid"] = json!("earlier");
    let cases = [
        ("Retain", "Retain", 1, json!([]), None),
        ("Retain", "Retain", 0, of_set.clone(), Some("")),
        ("Delete", "Retain", 1, json!([]), Some("web")),
        ("Retain", "Delete", 0, json!([]), None),
        ("Retain", "Delete", 1, json!([]), Some("web-1")),
        ("Delete", "Delete", 0, of_set.clone(), None),
        ("Delete", "Delete", 1, of_set, Some("web-1")),
        ("Delete", "Retain", 1, of_pod, Some("web")),
        ("Delete", "Delete", 0, of_namesake, None),
        ("Delete", "Delete", 1, controlled_by("Database", "main"), None),
    ];
    for (when_deleted, when_scaled, ordinal, owners, expected) in cases {
        let claims = [claim(ordinal, json!({"ownerReferences": owners}))];
        let actions = planned(&with_claims(when_deleted, when_scaled), pods("NN"), &claims);
        let patch = writes(&actions).into_iter().find(|write| write.resource == Claim::RESOURCE).map(body);
        let owner = patch.map(|patch| patch["metadata"]["ownerReferences"][0]["name"].as_str().unwrap_or_default());
        assert_eq!(owner, expected, "{when_deleted} {when_scaled} {ordinal} {owners}");
    }
}
