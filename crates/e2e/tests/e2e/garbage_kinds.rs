//! Garbage collection and namespace deletion across API views, and with kinds that come and go.

use serde_json::{Value, json};
use skerry_e2e::Cluster;

use crate::manifests::deployment;

fn define_widgets(cluster: &Cluster) {
    cluster.apply(
        "
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: widgets.example.com}
        spec:
          group: example.com
          scope: Namespaced
          names: {plural: widgets, kind: Widget}
          versions:
          - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
          - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}",
    );
    cluster.run("kubectl wait --for condition=Established crd/widgets.example.com");
}

fn create_widget(cluster: &Cluster, namespace: &str, metadata: Value) -> Value {
    let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata});
    cluster.request("POST", &format!("/apis/example.com/v1/namespaces/{namespace}/widgets"), &widget).expect(201)
}

fn owned_by(name: &str, owner: &Value) -> Value {
    let Value::Object(meta) = &owner["metadata"] else { panic!("{owner} is no object") };
    let reference =
        json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": meta["name"], "uid": meta["uid"]});
    json!({"name": name, "ownerReferences": [reference]})
}

fn create_secret(cluster: &Cluster, metadata: Value) {
    cluster.request("POST", "/api/v1/namespaces/default/secrets", &json!({"metadata": metadata})).expect(201);
}

#[test]
fn an_owner_named_in_a_retired_version_is_the_same_owner() {
    let cluster = Cluster::without_node();
    cluster.apply(&deployment("web", 0));
    create_secret(&cluster, owned_by("key", &cluster.get("deployments.v1beta1.extensions/web")));
    cluster.wait_for_list("replicasets", |sets| sets.len() == 1);
    cluster.get("secret/key");
    cluster.run("kubectl delete deployment web");
    cluster.wait_until_gone("secrets,replicasets");
}

#[test]
fn custom_resources_own_and_are_owned_each_time_that_they_are_defined() {
    let cluster = Cluster::without_node();
    for _ in 0..2 {
        define_widgets(&cluster);
        let root = create_widget(&cluster, "default", json!({"name": "root"}));
        create_secret(&cluster, owned_by("of-root", &root));
        cluster.run("kubectl create configmap parent");
        create_widget(&cluster, "default", owned_by("child", &cluster.get("configmap/parent")));
        cluster.run("kubectl delete configmap parent");
        cluster.wait_until_gone("widgets.example.com/child");

        cluster.get("secret/of-root");
        cluster.run("kubectl delete crd widgets.example.com");
        cluster.wait_until_gone("secret/of-root");
        // An orphaning deletion waits for the watch of every kind.
        cluster.run("kubectl create configmap late; kubectl delete configmap late --cascade=orphan");
    }
}

#[test]
fn a_namespace_takes_its_custom_resources_along_after_a_version_is_withdrawn() {
    let cluster = Cluster::without_node();
    define_widgets(&cluster);
    cluster.run("kubectl create namespace doomed");
    create_widget(&cluster, "doomed", json!({"name": "held", "finalizers": ["example.com/hold"]}));
    let withdraw = json!([{"op": "replace", "path": "/spec/versions/1/served", "value": false}]);
    cluster.run(&format!("kubectl patch crd widgets.example.com --type json -p '{withdraw}'"));
    cluster.run("kubectl delete namespace doomed --wait=false");
    cluster.wait_for("namespace/doomed", |namespace| {
        namespace["status"].to_string().contains("remaining: widgets.example.com has 1 resource instances\"")
    });
    cluster.run(r#"kubectl -n doomed patch widget held --type merge -p '{"metadata": {"finalizers": null}}'"#);
    cluster.wait_until_gone("namespace/doomed");
}
