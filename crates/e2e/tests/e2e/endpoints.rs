//! Endpoints: written for Services with a selector, and mirrored for those without.

use serde_json::json;
use skerry_e2e::{Cluster, assert_contains};

use crate::manifests::{serve, text};

#[test]
fn endpoints_follow_pods_and_those_made_by_hand_carry_traffic() {
    let cluster = Cluster::start();
    serve(&cluster, "web", 1);
    let pod = &cluster.list("pods")[0];
    let listed = cluster.wait_for("endpoints/web", |listed| listed["subsets"][0]["addresses"].is_array());
    let subset = &listed["subsets"][0];
    assert_eq!(subset["addresses"][0]["ip"], pod["status"]["podIP"]);
    assert_eq!(subset["addresses"][0]["targetRef"]["uid"], pod["metadata"]["uid"]);
    assert_eq!(subset["ports"], json!([{"port": 8080, "protocol": "TCP"}]));

    // They come before their Service, and must wait for it.
    let by_hand = json!([{"addresses": [{"ip": pod["status"]["podIP"]}], "ports": [{"port": 8080}]}]);
    cluster.apply(
        &json!({"apiVersion": "v1", "kind": "Endpoints", "metadata": {"name": "manual"}, "subsets": by_hand})
            .to_string(),
    );
    cluster.apply("{apiVersion: v1, kind: Service, metadata: {name: manual}, spec: {ports: [{port: 80}]}}");
    let address = text(&cluster.get("service/manual")["spec"]["clusterIP"]);
    cluster.run_until(&format!("curl -sSf --max-time 5 {address}"), |answer| answer.starts_with("one web-"));
    let mirrors = "endpointslices -l endpointslice.kubernetes.io/managed-by=endpointslicemirroring-controller.k8s.io";
    assert_contains!(cluster.run(&format!("kubectl get {mirrors} -o name | xargs")), "/manual-");
    assert_eq!(cluster.list(mirrors).len(), 1);
    cluster.run(r#"kubectl patch endpoints manual --type json -p '[{"op": "replace", "path": "/subsets/0/ports/0/port", "value": 9}]'"#);
    cluster.wait_for_list(mirrors, |slices| slices.len() == 1 && slices[0]["ports"][0]["port"] == 9);

    cluster.run("kubectl scale deployment web --replicas 0");
    cluster.wait_for("endpoints/web", |listed| listed["subsets"].is_null());
    cluster.run("kubectl delete service web manual");
    cluster.wait_until_gone("endpoints web manual");
    cluster.wait_until_gone(mirrors);
}
