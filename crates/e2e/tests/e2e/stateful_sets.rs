//! The StatefulSet controller, its revisions and its claims.

use serde_json::{Value, json};
use skerry_e2e::{Cluster, assert_contains};

use crate::manifests::{IDLE, deployment, is_ready, names};
use crate::stand_ins::{make_ready, set_phase};

const LONG_AGO: &str = "2020-01-01T00:00:00Z";

/// A StatefulSet `web` with the pods of [`deployment`]. `spec` adds fields.
fn stateful_set(api_version: &str, replicas: u32, spec: Value) -> Value {
    let mut set: Value = serde_json::from_str(&deployment("web", replicas)).unwrap();
    (set["apiVersion"], set["kind"]) = (json!(api_version), json!("StatefulSet"));
    set["spec"]["serviceName"] = json!("peers");
    set["spec"].as_object_mut().unwrap().extend(spec.as_object().unwrap().clone());
    set
}

fn claim_templates() -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}});
    json!([{"metadata": {"name": "data"}, "spec": spec}])
}

#[track_caller]
fn wait_for_names(cluster: &Cluster, kind: &str, expected: &[&str]) {
    cluster.wait_for_list(kind, |objects| names(objects) == expected);
}

/// The `VERSION` of each pod, by ordinal.
#[track_caller]
fn wait_for_versions(cluster: &Cluster, expected: &str) {
    let script = "kubectl get pods -o jsonpath='{.items[*].spec.containers[0].env[0].value}'";
    cluster.run_until(script, |versions| versions == expected);
}

#[test]
fn each_pod_keeps_its_data_across_its_deletion_and_a_restart_of_the_server() {
    let mut cluster = Cluster::start();
    let mut set = stateful_set("apps/v1", 2, json!({"volumeClaimTemplates": claim_templates()}));
    let container = &mut set["spec"]["template"]["spec"]["containers"][0];
    container["command"][2] = json!(format!("hostname >>/data/starts; xargs </data/starts; {IDLE}"));
    container["volumeMounts"] = json!([{"name": "data", "mountPath": "/data"}]);
    container["readinessProbe"] = Value::Null;
    cluster.apply(&set.to_string());
    let wait_for_starts = |cluster: &Cluster, pod: &str, count: usize| {
        cluster.run_until(&format!("kubectl logs {pod}"), |log| log == vec![pod; count].join(" "));
    };
    wait_for_starts(&cluster, "web-1", 1);
    cluster.run("kubectl delete pod web-1");
    wait_for_starts(&cluster, "web-1", 2);

    cluster.server.stop("KILL");
    cluster.start_again();
    cluster.run("kubectl delete pod web-1");
    wait_for_starts(&cluster, "web-1", 3);
    wait_for_starts(&cluster, "web-0", 1);

    cluster.run("kubectl delete statefulset web --cascade=foreground");
    cluster.apply(&set.to_string());
    wait_for_starts(&cluster, "web-0", 2);
}

#[test]
fn a_rolling_update_stops_at_the_partition_and_can_be_undone() {
    let cluster = Cluster::start();
    let partitioned = json!({"updateStrategy": {"rollingUpdate": {"partition": 1}}});
    cluster.apply(&stateful_set("apps/v1", 2, partitioned).to_string());
    cluster.run("kubectl rollout status statefulset/web");
    cluster.run("kubectl set env statefulset/web VERSION=two; kubectl rollout status statefulset/web");
    cluster.run("kubectl delete pod web-0");
    wait_for_versions(&cluster, "one two");

    cluster
        .run(r#"kubectl patch statefulset web -p '{"spec": {"updateStrategy": {"rollingUpdate": {"partition": 0}}}}'"#);
    cluster.run("kubectl rollout status statefulset/web");
    wait_for_versions(&cluster, "two two");
    assert_contains!(cluster.run("kubectl rollout history statefulset/web --revision 1"), "VERSION:\tone");
    cluster.run("kubectl rollout undo statefulset/web; kubectl rollout status statefulset/web");
    wait_for_versions(&cluster, "one one");

    cluster.run("kubectl rollout restart statefulset/web; kubectl rollout status statefulset/web");
    assert_contains!(cluster.run("kubectl rollout history statefulset/web"), "\n2 ", "\n3 ", "\n4 ");
    let set = cluster.wait_for("statefulset/web", |set| set["status"]["currentReplicas"] == 2);
    for pod in cluster.list("pods") {
        assert!(is_ready(&pod) && pod["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"].is_string());
        assert_eq!(pod["metadata"]["labels"]["controller-revision-hash"], set["status"]["currentRevision"]);
    }
    cluster.wait_for_description("statefulset/web", &["2 Running", "delete Pod web-1 in StatefulSet web successful"]);
}

#[test]
fn pods_come_in_order_and_claims_go_as_the_policy_says() {
    let cluster = Cluster::without_node();
    let policy = json!({"whenDeleted": "Delete", "whenScaled": "Delete"});
    let spec = json!({
        "ordinals": {"start": 5}, "minReadySeconds": 3600,
        "volumeClaimTemplates": claim_templates(), "persistentVolumeClaimRetentionPolicy": policy,
    });
    cluster.apply(&stateful_set("apps/v1", 2, spec).to_string());
    let first = cluster.wait_for("pod/web-5", |_| true);
    assert_eq!([&first["spec"]["hostname"], &first["spec"]["subdomain"]], ["web-5", "peers"]);
    assert_eq!(first["metadata"]["labels"]["apps.kubernetes.io/pod-index"], "5");
    make_ready(&cluster, "app=web", &cluster.run("date -u +%FT%TZ"));
    cluster.wait_for("statefulset/web", |set| set["status"]["readyReplicas"] == 1);
    assert_eq!(names(&cluster.list("pods")), ["web-5"]);
    make_ready(&cluster, "app=web", LONG_AGO);
    wait_for_names(&cluster, "pods", &["web-5", "web-6"]);

    let failing = cluster.get("pod/web-6");
    set_phase(&cluster, "pod/web-6", "Failed");
    cluster.wait_for("pod/web-6", |pod| pod["metadata"]["uid"] != failing["metadata"]["uid"]);
    cluster.run("kubectl scale statefulset web --replicas 1");
    wait_for_names(&cluster, "persistentvolumeclaims", &["data-web-5"]);
    cluster.run("kubectl delete statefulset web");
    cluster.wait_until_gone("pods,persistentvolumeclaims,controllerrevisions");
}

#[test]
fn retired_versions_keep_their_defaults_and_hand_their_pods_on() {
    let cluster = Cluster::without_node();
    let parallel = json!({"podManagementPolicy": "Parallel"});
    cluster.apply(&stateful_set("apps/v1beta1", 2, parallel.clone()).to_string());
    wait_for_versions(&cluster, "one one");
    cluster.run("kubectl set env statefulset/web VERSION=two");
    cluster.wait_for("statefulset/web", |set| set["status"]["observedGeneration"] == 2);
    cluster.run("kubectl delete pod web-0");
    wait_for_versions(&cluster, "two one");

    let kept = cluster.get("pod/web-1");
    cluster.run("kubectl delete statefulset web --cascade=orphan");
    cluster.apply(&stateful_set("apps/v1beta2", 2, parallel).to_string());
    make_ready(&cluster, "app=web", LONG_AGO);
    wait_for_versions(&cluster, "one one");
    let adopted = cluster.get("pod/web-1");
    assert_eq!(adopted["metadata"]["uid"], kept["metadata"]["uid"]);
    assert_eq!(adopted["metadata"]["ownerReferences"][0]["uid"], cluster.get("statefulset/web")["metadata"]["uid"]);

    // The retired versions do not check the template, so the fault shows when a pod is made.
    let mut faulty = stateful_set("apps/v1beta2", 1, json!({}));
    faulty["metadata"]["name"] = json!("faulty");
    faulty["spec"]["template"]["spec"]["containers"][0]["name"] = json!("Not Valid");
    cluster.apply(&faulty.to_string());
    cluster
        .wait_for_description("statefulset/faulty", &["create Pod faulty-0 in StatefulSet faulty failed", "Not Valid"]);
}
