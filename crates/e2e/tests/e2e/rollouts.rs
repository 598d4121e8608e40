//! A Deployment's revisions, and the ways to steer a rollout.

use serde_json::{Value, json};
use skerry_e2e::{Cluster, assert_contains};

use crate::manifests::{condition, deployment, is_ready, names, text};
use crate::stand_ins::make_ready;

const OLD_API: &str = "/apis/extensions/v1beta1/namespaces/default/deployments/web";
const LONG_AGO: &str = "2020-01-01T00:00:00Z";

fn deploy(cluster: &Cluster, replicas: u32, spec: Value) {
    let mut manifest: Value = serde_json::from_str(&deployment("web", replicas)).unwrap();
    manifest["spec"].as_object_mut().unwrap().extend(spec.as_object().unwrap().clone());
    cluster.apply(&manifest.to_string());
}

fn patch_old(cluster: &Cluster, patch: Value) {
    cluster.send("PATCH", OLD_API, "application/merge-patch+json", patch.to_string().as_bytes()).expect(200);
}

fn set_version(cluster: &Cluster, version: &str) {
    cluster.run(&format!("kubectl set env deployment/web VERSION={version}"));
}

/// `revision:version=replicas` for each ReplicaSet.
#[track_caller]
fn wait_for_sets(cluster: &Cluster, expected: &str) {
    let fields = r"{.metadata.annotations.deployment\.kubernetes\.io/revision}:{..env[0].value}={.spec.replicas}";
    let script = format!(r#"kubectl get rs -o 'jsonpath={{range .items[*]}}{fields}{{"\n"}}{{end}}' | sort | xargs"#);
    cluster.run_until(&script, |sets| sets == expected);
}

/// Waits until the only pods are `count` ready ones, whose containers answer with `version`.
#[track_caller]
pub fn wait_until_serving(cluster: &Cluster, count: usize, version: &str) {
    let has_version = |pod: &Value| pod["spec"]["containers"][0]["env"][0]["value"] == version;
    let done = |pods: &[Value]| pods.len() == count && pods.iter().all(|pod| has_version(pod) && is_ready(pod));
    for pod in cluster.wait_for_list("pods", done) {
        let answer = cluster.run(&format!("curl -sSf --max-time 10 {}:8080", text(&pod["status"]["podIP"])));
        assert_eq!(answer, format!("{version} {}", text(&pod["metadata"]["name"])));
    }
}

#[test]
fn every_way_to_roll_back_restores_running_pods() {
    let cluster = Cluster::start();
    deploy(&cluster, 2, json!({}));
    cluster
        .run("kubectl annotate deployment/web kubernetes.io/change-cause=first; kubectl rollout status deployment/web");
    set_version(&cluster, "two");
    cluster.run("kubectl annotate deployment/web kubernetes.io/change-cause=second --overwrite");
    wait_until_serving(&cluster, 2, "two");
    assert_contains!(cluster.run("kubectl rollout history deployment/web --revision 1"), "VERSION:\tone");

    cluster.run("kubectl rollout undo deployment/web");
    wait_until_serving(&cluster, 2, "one");
    wait_for_sets(&cluster, "2:two=0 3:one=2");

    let rollback = json!({"name": "web", "rollbackTo": {"revision": 0}});
    assert_eq!(cluster.request("POST", &format!("{OLD_API}/rollback"), &rollback).expect(201)["status"], "Success");
    wait_until_serving(&cluster, 2, "two");
    wait_for_sets(&cluster, "3:one=0 4:two=2");

    patch_old(&cluster, json!({"spec": {"rollbackTo": {"revision": 3}}}));
    wait_until_serving(&cluster, 2, "one");
    assert!(cluster.request("GET", OLD_API, &Value::Null).expect(200)["spec"]["rollbackTo"].is_null());
    assert_contains!(cluster.run("kubectl rollout history deployment/web | tr -s ' '"), "4 second", "5 first");
    cluster.wait_for_description("deployment/web", &["DeploymentRollback", "to revision 3"]);
}

#[test]
fn a_rollback_to_a_missing_revision_is_reported_and_cleared() {
    let cluster = Cluster::without_node();
    deploy(&cluster, 1, json!({}));
    let rollback = json!({"name": "web", "rollbackTo": {"revision": 7}});
    cluster.request("POST", &format!("{OLD_API}/rollback"), &rollback).expect(201);
    cluster.wait_for_description("deployment/web", &["Warning DeploymentRollbackRevisionNotFound"]);
    assert!(cluster.request("GET", OLD_API, &Value::Null).expect(200)["spec"]["rollbackTo"].is_null());
    wait_for_sets(&cluster, "1:one=1");
}

#[test]
fn a_paused_deployment_scales_and_rolls_only_when_resumed() {
    let cluster = Cluster::start();
    deploy(&cluster, 1, json!({}));
    cluster.run("kubectl rollout status deployment/web; kubectl rollout pause deployment/web");
    set_version(&cluster, "two");
    cluster.run("kubectl scale deployment/web --replicas 2");
    wait_until_serving(&cluster, 2, "one");
    wait_for_sets(&cluster, "1:one=2");
    assert_eq!(condition(&cluster.get("deployment/web"), "Progressing")["reason"], "DeploymentPaused");
    cluster.run("kubectl rollout resume deployment/web");
    wait_until_serving(&cluster, 2, "two");
}

#[test]
fn scaling_in_mid_rollout_is_proportional() {
    let cluster = Cluster::without_node();
    deploy(&cluster, 10, json!({"strategy": {"rollingUpdate": {"maxSurge": 3, "maxUnavailable": 2}}}));
    cluster.wait_for_list("pods", |pods| pods.len() == 10);
    make_ready(&cluster, "app=web", LONG_AGO);
    cluster.run("kubectl rollout status deployment/web");
    set_version(&cluster, "two");
    wait_for_sets(&cluster, "1:one=8 2:two=5");
    cluster.run("kubectl scale deployment/web --replicas 15");
    wait_for_sets(&cluster, "1:one=11 2:two=7");
}

#[test]
fn a_ready_pod_is_available_only_after_min_ready_seconds() {
    let cluster = Cluster::start();
    deploy(&cluster, 1, json!({"minReadySeconds": 3600, "progressDeadlineSeconds": 7200}));
    let ready = cluster.wait_for("deployment/web", |web| web["status"]["readyReplicas"] == 1);
    assert_eq!(condition(&ready, "Available")["status"], "False");

    // Nothing but the passing of these seconds wakes the controllers for the new pod.
    patch_old(&cluster, json!({"spec": {"minReadySeconds": 2, "replicas": 2}}));
    cluster.wait_for("deployment/web", |web| web["status"]["availableReplicas"] == 2);
}

#[test]
fn a_rollout_without_progress_passes_its_deadline_and_can_still_finish() {
    let cluster = Cluster::without_node();
    deploy(&cluster, 1, json!({"progressDeadlineSeconds": 1}));
    assert_contains!(cluster.fails("kubectl rollout status deployment/web"), "exceeded its progress deadline");
    make_ready(&cluster, "app=web", LONG_AGO);
    cluster.wait_for("deployment/web", |web| condition(web, "Progressing")["reason"] == "NewReplicaSetAvailable");
}

#[test]
fn old_replicasets_are_kept_up_to_the_history_limit() {
    let cluster = Cluster::without_node();
    deploy(&cluster, 0, json!({"revisionHistoryLimit": 1}));
    wait_for_sets(&cluster, "1:one=0");
    for (version, sets) in [("two", "1:one=0 2:two=0"), ("three", "2:two=0 3:three=0")] {
        set_version(&cluster, version);
        wait_for_sets(&cluster, sets);
    }
}

#[test]
fn a_selector_changed_through_the_old_api_leaves_the_old_set_behind() {
    let cluster = Cluster::without_node();
    deploy(&cluster, 1, json!({}));
    let pods = names(&cluster.wait_for_list("pods", |pods| pods.len() == 1));
    let labels = json!({"app": "renamed"});
    patch_old(
        &cluster,
        json!({"spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}}),
    );
    cluster.wait_for_list("pods -l app=renamed", |pods| pods.len() == 1);
    assert!(cluster.list("replicasets -l app=web")[0]["metadata"]["ownerReferences"].is_null());
    assert_eq!(names(&cluster.list("pods -l app=web")), pods);
}
