//! `extensions/v1beta1` is a view of today's objects.

use serde_json::{Value, json};
use skerry_e2e::{Cluster, assert_contains};

const DEPLOYMENT: &str = "
    apiVersion: extensions/v1beta1
    kind: Deployment
    metadata: {name: old}
    spec:
      template:
        metadata: {labels: {app: old}}
        spec: {containers: [{name: main, image: busybox}]}";

#[test]
fn an_old_deployment_gets_old_defaults_and_is_one_object() {
    let cluster = Cluster::without_node();
    cluster.apply(DEPLOYMENT);
    let (old, new) = (cluster.get("deployments.v1beta1.extensions/old"), cluster.get("deployment/old"));
    assert_eq!((&old["apiVersion"], &new["apiVersion"]), (&json!("extensions/v1beta1"), &json!("apps/v1")));
    assert_eq!(old["metadata"]["uid"], new["metadata"]["uid"]);
    assert_eq!(new["spec"]["selector"], json!({"matchLabels": {"app": "old"}}));
    assert_eq!(new["spec"]["strategy"]["rollingUpdate"], json!({"maxSurge": 1, "maxUnavailable": 1}));
    assert_eq!(cluster.run("kubectl get all -o name | grep deployment"), "deployment.apps/old");
    assert_contains!(cluster.run("kubectl get deployments.v1beta1.extensions 2>&1"), "Warning", "apps/v1");

    cluster.run("kubectl scale deployments.v1beta1.extensions/old --replicas 2");
    cluster.wait_for_list("replicasets.v1beta1.extensions", |sets| sets.len() == 1 && sets[0]["spec"]["replicas"] == 2);
}

#[test]
fn an_old_delete_without_a_policy_orphans() {
    let cluster = Cluster::without_node();
    cluster.apply(DEPLOYMENT);
    cluster.wait_for_list("pods", |pods| pods.len() == 1);
    cluster.request("DELETE", "/apis/extensions/v1beta1/namespaces/default/deployments/old", &Value::Null).expect(200);
    cluster.wait_until_gone("deployment/old");
    assert!(cluster.list("replicasets")[0]["metadata"]["ownerReferences"].is_null());
}

#[test]
fn an_old_ingress_reads_back_in_both_shapes() {
    let cluster = Cluster::without_node();
    cluster.apply(
        "apiVersion: extensions/v1beta1\nkind: Ingress\nmetadata: {name: old}\n\
         spec: {backend: {serviceName: web, servicePort: http}}",
    );
    let backend = json!({"service": {"name": "web", "port": {"name": "http"}}});
    assert_eq!(cluster.get("ingress/old")["spec"], json!({"defaultBackend": backend}));
    let old = cluster.get("ingresses.v1beta1.extensions/old");
    assert_eq!(old["spec"], json!({"backend": {"serviceName": "web", "servicePort": "http"}}));
}
