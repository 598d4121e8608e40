//! What the server adds to objects, or refuses, in the light of other objects.

use serde_json::json;
use skerry_e2e::{Cluster, assert_contains};

#[test]
fn a_pod_takes_its_priority_from_its_class_or_the_default() {
    let cluster = Cluster::without_node();
    let run =
        |spec: &str| format!("kubectl run p --image x --dry-run=server -o json --overrides '{{\"spec\":{{{spec}}}}}'");
    let priority = |spec: &str| {
        let pod: serde_json::Value = serde_json::from_str(&cluster.run(&run(spec))).unwrap();
        pod["spec"]["priority"].clone()
    };
    assert_eq!(priority(""), 0);
    cluster.run("kubectl create priorityclass usual --value 7 --global-default");
    assert_eq!(priority(""), 7);
    assert_eq!(priority(r#""priorityClassName":"system-node-critical""#), 2_000_001_000);
    assert_contains!(cluster.fails(&run(r#""priorityClassName":"none""#)), "no PriorityClass with name none");
    assert_contains!(cluster.fails(&run(r#""priority":9"#)), "must not be provided");
    assert_contains!(
        cluster.fails("kubectl create priorityclass other --value 1 --global-default"),
        "Only one default"
    );
}

#[test]
fn concurrent_services_never_share_a_node_port() {
    let cluster = Cluster::without_node();
    let create = "kubectl create service nodeport s$n --tcp 80 --node-port 30080";
    let outcome = cluster.run(&format!("for n in 1 2 3 4 5 6; do {create} 2>&1 || true & done; wait"));
    assert_eq!((outcome.matches("created").count(), outcome.matches("already allocated").count()), (1, 5), "{outcome}");
}

#[test]
fn a_binding_assigns_a_pod_once() {
    let cluster = Cluster::without_node();
    cluster.run("kubectl run p --image x");
    let binding = json!({"metadata": {"name": "p"}, "target": {"name": "rock"}});
    cluster.request("POST", "/api/v1/namespaces/default/bindings", &binding).expect(201);
    assert_eq!(cluster.get("pod/p")["spec"]["nodeName"], "rock");
    cluster.request("POST", "/api/v1/namespaces/default/pods/p/binding", &binding).expect(409);
}

#[test]
fn component_statuses_are_healthy_on_a_ready_server() {
    assert_contains!(Cluster::without_node().run("kubectl get cs scheduler"), "Healthy");
}
