//! The DaemonSet controller and its ControllerRevisions.

use serde_json::{Value, json};
use skerry_e2e::{Cluster, assert_contains};

use crate::manifests::{deployment, names};
use crate::rollouts::wait_until_serving;
use crate::stand_ins::{add_node, set_phase};

/// A DaemonSet `web` with the pods of [`deployment`]. `spec` adds fields.
fn daemon_set(api_version: &str, mut spec: Value) -> String {
    let mut like: Value = serde_json::from_str(&deployment("web", 1)).unwrap();
    spec["selector"] = like["spec"]["selector"].take();
    spec["template"] = like["spec"]["template"].take();
    json!({"apiVersion": api_version, "kind": "DaemonSet", "metadata": {"name": "web"}, "spec": spec}).to_string()
}

/// The nodes of the pods that are not terminating.
#[track_caller]
fn wait_for_nodes(cluster: &Cluster, expected: &[&str]) {
    cluster.wait_for_list("pods", |pods| {
        let standing = pods.iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_null());
        let mut nodes: Vec<_> = standing.map(|pod| pod["spec"]["nodeName"].as_str().unwrap_or_default()).collect();
        nodes.sort();
        nodes == expected
    });
}

#[test]
fn a_rolling_update_is_recorded_and_can_be_undone() {
    let cluster = Cluster::start();
    cluster.apply(&daemon_set("apps/v1", json!({})));
    cluster.run("kubectl rollout status daemonset/web");
    cluster.run("kubectl set env daemonset/web VERSION=two; kubectl rollout status daemonset/web");
    wait_until_serving(&cluster, 1, "two");
    assert_contains!(cluster.run("kubectl rollout history daemonset/web --revision 1"), "VERSION:\tone");

    cluster.run("kubectl rollout undo daemonset/web; kubectl rollout status daemonset/web");
    wait_until_serving(&cluster, 1, "one");
    assert_contains!(cluster.run("kubectl rollout history daemonset/web"), "\n2 ", "\n3 ");
    assert_eq!(cluster.list("pods")[0]["metadata"]["labels"]["pod-template-generation"], "3");
    cluster.wait_for_description("daemonset/web", &["Available Pods: 1", "SuccessfulCreate", "SuccessfulDelete"]);
    cluster.run("kubectl delete daemonset web");
    cluster.wait_until_gone("pods,controllerrevisions");
}

#[test]
fn a_surge_keeps_the_old_pod_until_a_new_one_is_ready() {
    let cluster = Cluster::start();
    let strategy = json!({"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}});
    cluster.apply(&daemon_set("apps/v1", json!({"updateStrategy": strategy})));
    cluster.run("kubectl rollout status daemonset/web");
    let old = names(&cluster.list("pods"));
    cluster.run("kubectl set image daemonset/web main=localhost/absent:1");
    cluster.run_until("kubectl get pods", |table| table.contains("ErrImagePull") || table.contains("ImagePullBackOff"));
    cluster.run("kubectl rollout undo daemonset/web");
    cluster.wait_for_list("pods", |pods| names(pods) == old);
    cluster.run("kubectl set env daemonset/web VERSION=two");
    wait_until_serving(&cluster, 1, "two");
}

#[test]
fn an_old_daemonset_updates_a_pod_only_when_it_is_deleted() {
    let cluster = Cluster::start();
    cluster.apply(&daemon_set("extensions/v1beta1", json!({})));
    wait_until_serving(&cluster, 1, "one");
    cluster.run("kubectl set env daemonset/web VERSION=two");
    let set = cluster.wait_for("daemonsets.v1beta1.extensions/web", |set| set["status"]["observedGeneration"] == 2);
    assert!(set["spec"]["templateGeneration"] == 2 && set["status"]["updatedNumberScheduled"].is_null(), "{set:#}");
    wait_until_serving(&cluster, 1, "one");
    cluster.run("kubectl delete pods --all");
    wait_until_serving(&cluster, 1, "two");
}

#[test]
fn pods_follow_nodes_their_labels_and_their_taints() {
    let cluster = Cluster::without_node();
    ["a", "b", "c"].into_iter().for_each(|node| add_node(&cluster, node));
    // No node lifts the taint that a new Node starts with.
    let spec = json!({"nodeSelector": {"role": "edge"}, "tolerations": [{"key": "node.kubernetes.io/not-ready", "operator": "Exists"}]});
    let mut manifest: Value = serde_json::from_str(&daemon_set("apps/v1", json!({}))).unwrap();
    manifest["spec"]["template"]["spec"].as_object_mut().unwrap().extend(spec.as_object().unwrap().clone());
    cluster.run("kubectl label nodes a b role=edge; kubectl cordon b");
    cluster.apply(&manifest.to_string());
    wait_for_nodes(&cluster, &["a", "b"]);

    cluster.run(
        "kubectl label node c role=edge; kubectl taint node a team=x:NoSchedule; kubectl taint node b team=x:NoExecute",
    );
    wait_for_nodes(&cluster, &["a", "c"]);
    cluster.wait_for("daemonset/web", |set| set["status"]["desiredNumberScheduled"] == 1);

    let failed = format!("pod/{}", names(&cluster.list("pods --field-selector spec.nodeName=c"))[0]);
    set_phase(&cluster, &failed, "Failed");
    cluster.wait_until_gone(&failed);
    wait_for_nodes(&cluster, &["a", "c"]);
    cluster.wait_for_description("daemonset/web", &["FailedDaemonPod"]);
}

#[test]
fn orphaned_pods_and_revisions_are_adopted_without_a_restart() {
    let cluster = Cluster::start();
    cluster.apply(&daemon_set("apps/v1", json!({})));
    cluster.run("kubectl rollout status daemonset/web");
    let before = names(&cluster.list("pods,controllerrevisions"));
    cluster.run("kubectl delete daemonset web --cascade=orphan");
    cluster.apply(&daemon_set("apps/v1", json!({})));
    cluster.run("kubectl rollout status daemonset/web");
    let (after, set) = (cluster.list("pods,controllerrevisions"), cluster.get("daemonset/web"));
    assert_eq!(names(&after), before);
    assert!(after.iter().all(|held| held["metadata"]["ownerReferences"][0]["uid"] == set["metadata"]["uid"]));
}
