//! The API's verbs, as kubectl uses them.

use serde_json::{Value, json};
use skerry_e2e::{Cluster, assert_contains};

use crate::manifests::{deployment, names, text};

const CONFIGMAPS: &str = "/api/v1/namespaces/default/configmaps";

#[test]
fn discovery_and_openapi_describe_the_kinds() {
    let cluster = Cluster::without_node();
    let resources = cluster.run("kubectl api-resources -o name");
    let expected = "namespaces nodes pods services endpointslices.discovery.k8s.io configmaps secrets serviceaccounts \
        events leases.coordination.k8s.io deployments.apps replicasets.apps ingresses.networking.k8s.io \
        deployments.extensions replicasets.extensions ingresses.extensions";
    for resource in expected.split(' ') {
        assert!(resources.lines().any(|line| line == resource), "{resource} is not in:\n{resources}");
    }
    assert_contains!(cluster.run("kubectl version"), "Server Version: v1.34");
    assert_contains!(cluster.run("kubectl explain deployment.spec.replicas"), "replicas <integer>");
}

#[test]
fn every_kind_can_be_created_read_described_and_deleted() {
    let cluster = Cluster::without_node();
    let object =
        |version, kind, rest| format!("apiVersion: {version}\nkind: {kind}\nmetadata: {{name: sample}}\n{rest}");
    let documents = [
        object("v1", "Namespace", ""),
        object("v1", "Node", ""),
        object("v1", "Pod", "spec: {containers: [{name: a, image: a}]}"),
        object("v1", "Service", "spec: {ports: [{port: 80}]}"),
        object("v1", "ConfigMap", "data: {a: b}"),
        object("v1", "Secret", "stringData: {a: b}"),
        object("v1", "ServiceAccount", ""),
        object("v1", "Event", "involvedObject: {namespace: default, name: a}"),
        object("coordination.k8s.io/v1", "Lease", "spec: {holderIdentity: a}"),
        object("discovery.k8s.io/v1", "EndpointSlice", "addressType: IPv4"),
        object("networking.k8s.io/v1", "Ingress", "spec: {defaultBackend: {service: {name: a, port: {number: 80}}}}"),
        deployment("sample", 0),
        deployment("sample", 1).replace("Deployment", "ReplicaSet").replace(r#""app""#, r#""set""#),
    ];
    cluster.write("all.yaml", documents.join("\n---\n"));
    let count = |script, word: &str| cluster.run(script).lines().filter(|line| line.contains(word)).count();
    assert_eq!(count("kubectl apply -f all.yaml", " created"), 13);
    assert_eq!(count("kubectl get -f all.yaml -o name", "/sample"), 13);
    assert!(count("kubectl describe -f all.yaml", "sample") >= 13);
    assert_eq!(count("kubectl delete -f all.yaml --force", "deleted"), 13);
    cluster.wait_until_gone("-f all.yaml");
}

#[test]
fn apply_creates_leaves_alone_and_removes_fields() {
    let cluster = Cluster::without_node();
    let with = |data| format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata: {data}");
    assert_eq!(cluster.apply(&with("{x: '1', z: два}")), "configmap/a created");
    assert_eq!(cluster.apply(&with("{x: '1', z: два}")), "configmap/a unchanged");
    assert_eq!(cluster.apply(&with("{z: два}")), "configmap/a configured");
    assert_eq!(cluster.get("configmap/a")["data"], json!({"z": "два"}));
}

#[test]
fn an_update_from_a_stale_read_conflicts() {
    let cluster = Cluster::without_node();
    let mut object = cluster.request("POST", CONFIGMAPS, &json!({"metadata": {"name": "a"}})).expect(201);
    let path = format!("{CONFIGMAPS}/a");
    object["data"] = json!({"writer": "first"});
    let updated = cluster.request("PUT", &path, &object).expect(200);
    assert_ne!(updated["metadata"]["resourceVersion"], object["metadata"]["resourceVersion"]);
    object["data"] = json!({"writer": "second"});
    assert_eq!(cluster.request("PUT", &path, &object).expect(409)["reason"], "Conflict");
    assert_eq!(cluster.get("configmap/a")["data"]["writer"], "first");
}

#[test]
fn the_three_patches_treat_lists_differently() {
    let cluster = Cluster::without_node();
    cluster.apply(&deployment("web", 0));
    let containers_after = |kind, patch: Value| {
        let output = "-o 'jsonpath={.spec.template.spec.containers[*].name}'";
        cluster.run(&format!("kubectl patch deployment web --type {kind} --patch '{patch}' {output}"))
    };
    let only = |name| json!({"spec": {"template": {"spec": {"containers": [{"name": name, "image": "a"}]}}}});
    assert_eq!(containers_after("strategic", only("merged")), "merged main");
    assert_eq!(containers_after("json", json!([{"op": "remove", "path": "/spec/template/spec/containers/0"}])), "main");
    assert_eq!(containers_after("merge", only("replaced")), "replaced");
}

#[test]
fn a_finalizer_holds_a_deletion() {
    let cluster = Cluster::without_node();
    cluster.apply("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: held, finalizers: [example.com/hold]}");
    cluster.run("kubectl delete configmap held --wait=false");
    assert!(cluster.get("configmap/held")["metadata"]["deletionTimestamp"].is_string());
    cluster.run(r#"kubectl patch configmap held --type merge -p '{"metadata": {"finalizers": null}}'"#);
    assert_contains!(cluster.fails("kubectl get configmap held"), "NotFound");
}

#[test]
fn status_and_spec_are_written_apart() {
    let cluster = Cluster::without_node();
    cluster.run("kubectl create ingress web --rule 'a.test/=web:80'");
    let patch = |host| json!({"spec": {"ingressClassName": host}, "status": {"loadBalancer": {"ingress": [{"hostname": host}]}}});
    cluster.run(&format!("kubectl patch ingress web --type merge --subresource status -p '{}'", patch("first")));
    assert_eq!(cluster.get("ingress/web")["spec"]["ingressClassName"], Value::Null);
    cluster.run(&format!("kubectl patch ingress web --type merge -p '{}'", patch("second")));
    let ingress = cluster.get("ingress/web");
    assert_eq!(ingress["spec"]["ingressClassName"], "second");
    assert_eq!(ingress["status"]["loadBalancer"]["ingress"][0]["hostname"], "first");
    assert_eq!(ingress["metadata"]["generation"], 2);
}

#[test]
fn scale_honours_its_precondition() {
    let cluster = Cluster::without_node();
    cluster.apply(&deployment("web", 1));
    cluster.run("kubectl scale deployment web --replicas 2");
    cluster.fails("kubectl scale deployment web --current-replicas 1 --replicas 5");
    let scale = cluster.get("deployment web --subresource scale");
    assert_eq!((&scale["spec"]["replicas"], &scale["status"]["selector"]), (&json!(2), &json!("app=web")));
}

#[test]
fn lists_are_selected_and_paged() {
    let cluster = Cluster::without_node();
    for (name, tier) in [("a", "front"), ("b", "back"), ("c", "cache")] {
        cluster.request("POST", CONFIGMAPS, &json!({"metadata": {"name": name, "labels": {"tier": tier}}})).expect(201);
    }
    let selected = |flags| names(&cluster.list(&format!("configmaps {flags}")));
    assert_eq!(selected("-l tier=back"), ["b"]);
    assert_eq!(selected("-l 'tier in (front, cache)'"), ["a", "c"]);
    assert_eq!(selected("-l tier --field-selector metadata.name!=a"), ["b", "c"]);
    assert_eq!(selected("-l tier --chunk-size 1"), ["a", "b", "c"]);
}

#[test]
fn tables_have_upstreams_columns() {
    let cluster = Cluster::without_node();
    cluster.apply(&deployment("web", 2));
    let table = |what| cluster.run_until(&format!("kubectl get {what} | tr -s ' '"), |table| !table.is_empty());
    assert_contains!(table("deployments"), "NAME READY UP-TO-DATE AVAILABLE AGE\nweb 0/2");
    assert_contains!(table("pods"), "NAME READY STATUS RESTARTS AGE\nweb-", " 0/1 Pending 0 ");
    assert_contains!(table("services"), "NAME TYPE CLUSTER-IP EXTERNAL-IP PORT(S) AGE\nkubernetes ClusterIP 10.43.0.1");
}

#[test]
fn a_watch_follows_an_object_into_and_out_of_its_selector() {
    let cluster = Cluster::without_node();
    cluster.run("kubectl create configmap first; kubectl label configmap first seen=yes");
    let format = r#"-o 'jsonpath={.type} {.object.metadata.name}{"\n"}'"#;
    let mut watch = cluster.spawn(&format!("kubectl get configmaps -l seen --watch --output-watch-events {format}"));
    watch.wait_for("ADDED first");
    cluster.run(
        "kubectl create configmap second; kubectl label configmap second seen=yes
         kubectl annotate configmap second a=b; kubectl label configmap second seen-; kubectl delete configmap first",
    );
    watch.wait_for("DELETED first\n");
    assert_eq!(watch.output(), "ADDED first\nADDED second\nMODIFIED second\nDELETED second\nDELETED first\n");
}

#[test]
fn a_watch_resumes_from_a_resource_version_over_both_protocols() {
    let cluster = Cluster::without_node();
    let create = |name| cluster.request("POST", CONFIGMAPS, &json!({"metadata": {"name": name, "labels": {"a": "b"}}}));
    let version = text(&create("before").expect(201)["metadata"]["resourceVersion"]);
    create("after").expect(201);
    for (flag, protocol) in [("--http1.1", "1.1"), ("--http2", "2")] {
        let path = format!("{CONFIGMAPS}?watch=true&labelSelector=a&resourceVersion={version}&timeoutSeconds=1");
        let response = cluster.curl(&path, &format!("--cert admin.pem {flag}"));
        assert_eq!(response.http_version, protocol);
        let event = response.expect(200);
        assert_eq!((&event["type"], &event["object"]["metadata"]["name"]), (&json!("ADDED"), &json!("after")));
    }
}
