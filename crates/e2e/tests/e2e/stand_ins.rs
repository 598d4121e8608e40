//! Nodes and pod statuses as plain API objects, for clusters without a node.

use serde_json::json;
use skerry_e2e::Cluster;

pub fn add_node(cluster: &Cluster, name: &str) {
    let node =
        json!({"metadata": {"name": name}, "status": {"allocatable": {"cpu": "1", "memory": "1Gi", "pods": "110"}}});
    cluster.request("POST", "/api/v1/nodes", &node).expect(201);
}

pub fn set_phase(cluster: &Cluster, what: &str, phase: &str) {
    let patch = json!({"status": {"phase": phase}});
    cluster.run(&format!("kubectl patch {what} --subresource status --type merge -p '{patch}'"));
}

/// Reports the pods that `selector` matches as ready since the given time.
pub fn make_ready(cluster: &Cluster, selector: &str, since: &str) {
    let patch = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": since}]}});
    cluster.run(&format!("kubectl patch $(kubectl get pods -l {selector} -o name) --subresource status -p '{patch}'"));
}
