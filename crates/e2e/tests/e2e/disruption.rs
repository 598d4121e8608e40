//! PodDisruptionBudgets, and the evictions that they allow.

use serde_json::{Value, json};
use skerry_e2e::{Cluster, assert_contains};

use crate::manifests::{condition, deployment, is_ready, names, pod};
use crate::stand_ins::make_ready;

/// Waits for the expected, desired and healthy pods, and the allowed disruptions.
#[track_caller]
fn wait_for_counts(cluster: &Cluster, expected: [i64; 4]) -> Value {
    let fields = ["expectedPods", "desiredHealthy", "currentHealthy", "disruptionsAllowed"];
    cluster.wait_for("pdb/web", |budget| fields.map(|field| budget["status"][field].clone()) == expected)
}

#[test]
fn a_drain_evicts_only_what_the_budget_allows() {
    let cluster = Cluster::start();
    cluster.apply(&deployment("web", 2));
    cluster.run("kubectl create pdb web --selector app=web --max-unavailable 50%");
    let budget = wait_for_counts(&cluster, [2, 1, 2, 1]);
    assert_eq!(condition(&budget, "DisruptionAllowed")["reason"], "SufficientPods");

    // The evicted pod's successor has no node to run on, so the other must stay.
    let mut drain = cluster.spawn("kubectl drain $(kubectl get nodes -o name)");
    drain.wait_for("Cannot evict pod as it would violate the pod's disruption budget");
    wait_for_counts(&cluster, [2, 1, 1, 0]);
    let budget = cluster.wait_for("pdb/web", |budget| budget["status"]["disruptedPods"].is_null());
    assert_eq!(condition(&budget, "DisruptionAllowed")["reason"], "InsufficientPods");
    cluster.wait_for_list("pods", |pods| pods.iter().filter(|pod| is_ready(pod)).count() == 1);

    cluster.run(r#"kubectl patch pdb web -p '{"spec": {"maxUnavailable": 2}}'"#);
    drain.wait_for(" drained");
    assert!(cluster.list("pods").iter().all(|pod| pod["spec"]["nodeName"].is_null()));
}

#[test]
fn a_budget_follows_the_scale_of_any_owner() {
    let cluster = Cluster::without_node();
    let scale = json!({"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"});
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version =
        json!({"name": "v1", "served": true, "storage": true, "schema": schema, "subresources": {"scale": scale}});
    let spec = json!({"group": "example.com", "scope": "Namespaced", "names": {"kind": "Herd", "plural": "herds"}, "versions": [version]});
    let definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
    cluster.request("POST", definitions, &json!({"metadata": {"name": "herds.example.com"}, "spec": spec})).expect(201);
    cluster.run("kubectl wait --for condition=Established crd/herds.example.com");
    cluster.apply("{apiVersion: example.com/v1, kind: Herd, metadata: {name: web}, spec: {size: 3}}");
    let uid = &cluster.get("herd/web")["metadata"]["uid"];
    let mut member: Value = serde_json::from_str(&pod("web", "true", json!({}), json!({}))).unwrap();
    member["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "example.com/v1", "kind": "Herd", "name": "web", "uid": uid, "controller": true}]);
    cluster.apply(&member.to_string());
    cluster.apply(&deployment("web", 2));
    cluster.run("kubectl create pdb web --selector app=web --min-available 30%");
    let pods = names(&cluster.wait_for_list("pods", |pods| pods.len() == 3));
    make_ready(&cluster, "app=web", "2020-01-01T00:00:00Z");
    wait_for_counts(&cluster, [5, 2, 3, 1]);

    let evict = |name: &str| {
        let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}});
        cluster.request("POST", &format!("/api/v1/namespaces/default/pods/{name}/eviction"), &eviction)
    };
    evict(&pods[1]).expect(201);
    assert_contains!(evict(&pods[2]).expect(429).to_string(), "disruption budget");
    cluster.run("kubectl scale deployment web --replicas 4");
    wait_for_counts(&cluster, [7, 3, 2, 0]);
}
