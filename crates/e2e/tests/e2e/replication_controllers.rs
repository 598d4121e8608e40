//! ReplicationControllers, which share the planner of ReplicaSets.

use serde_json::{Value, json};
use skerry_e2e::Cluster;

use crate::manifests::{deployment, pod};
use crate::stand_ins::make_ready;

#[test]
fn a_controller_adopts_replaces_and_scales() {
    let cluster = Cluster::without_node();
    cluster.apply(&pod("web", "true", json!({}), json!({})));
    let like: Value = serde_json::from_str(&deployment("web", 1)).unwrap();
    let spec = json!({"replicas": 2, "template": like["spec"]["template"]});
    let controller =
        json!({"apiVersion": "v1", "kind": "ReplicationController", "metadata": {"name": "web"}, "spec": spec});
    cluster.apply(&controller.to_string());
    let wait_for_pods = |count| {
        let is_owned = |pod: &Value| pod["metadata"]["ownerReferences"][0]["kind"] == "ReplicationController";
        cluster.wait_for_list("pods", |pods| pods.len() == count && pods.iter().all(is_owned));
    };
    wait_for_pods(2);
    cluster.run("kubectl delete pod web");
    wait_for_pods(2);
    make_ready(&cluster, "app=web", "2020-01-01T00:00:00Z");
    cluster.wait_for("rc/web", |controller| controller["status"]["availableReplicas"] == 2);

    cluster.run("kubectl scale rc web --replicas 1");
    wait_for_pods(1);
    cluster.wait_for_description("rc/web", &["1 current / 1 desired", "replication-controller Deleted pod"]);
    cluster.run("kubectl delete rc web");
    cluster.wait_until_gone("pods");
}
