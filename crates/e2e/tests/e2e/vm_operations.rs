//! The 50 operations of KubeVirt's `v1alpha2`: ten for each of its four kinds, and ten others.

use serde_json::{Value, json};
use skerry_e2e::{Cluster, Sandbox, assert_contains};

const OLD: &str = "/apis/kubevirt.io/v1alpha2";
const SUBRESOURCES: &str = "/apis/subresources.kubevirt.io/v1alpha2";

fn instance_spec() -> Value {
    let disks = json!([{"name": "root", "volumeName": "image", "disk": {"bus": "virtio"}}]);
    let domain =
        json!({"machine": {"type": ""}, "resources": {"requests": {"memory": "64M"}}, "devices": {"disks": disks}});
    json!({"domain": domain, "volumes": [{"name": "image", "registryDisk": {"image": "localhost/guest:1"}}]})
}

fn template() -> Value {
    json!({"metadata": {"labels": {"app": "old"}}, "spec": instance_spec()})
}

fn names(list: &Value) -> Vec<&str> {
    list["items"].as_array().unwrap().iter().map(|item| item["metadata"]["name"].as_str().unwrap()).collect()
}

/// `domain` points to the domain in an object of the kind.
fn ten_operations(kind: &str, spec: &Value, domain: &str) {
    let cluster = Cluster::without_node();
    cluster.run("kubectl create namespace other");
    let plural = format!("{}s", kind.to_lowercase());
    let (here, everywhere) = (format!("{OLD}/namespaces/default/{plural}"), format!("{OLD}/{plural}"));
    let get = |path: &str| cluster.request("GET", path, &Value::Null).expect(200);
    let disk = |object: &Value| object.pointer(domain).unwrap()["devices"]["disks"][0].clone();
    let manifest = |name: &str, labels: Value| {
        let metadata = json!({"name": name, "labels": labels});
        json!({"apiVersion": "kubevirt.io/v1alpha2", "kind": kind, "metadata": metadata, "spec": spec})
    };
    let start = get(&here)["metadata"]["resourceVersion"].as_str().unwrap().to_owned();

    for name in ["a", "b", "c"] {
        let created = cluster.request("POST", &here, &manifest(name, json!({"name": name}))).expect(201);
        assert_eq!(disk(&created), instance_spec()["domain"]["devices"]["disks"][0]);
    }
    cluster.request("POST", &format!("{OLD}/namespaces/other/{plural}"), &manifest("far", json!({}))).expect(201);
    cluster.request("POST", &here, &manifest("a", json!({}))).expect(409);
    assert_eq!(disk(&cluster.get(&format!("{plural}/a"))), json!({"name": "image", "disk": {"bus": "virtio"}}));

    let one = format!("{here}/a");
    let read = get(&one);
    assert_eq!((&read["apiVersion"], &disk(&read)["volumeName"]), (&json!("kubevirt.io/v1alpha2"), &json!("image")));
    for (query, namespace) in [("export=true", Value::Null), ("export=true&exact=true", json!("default"))] {
        let exported = get(&format!("{one}?{query}"));
        assert_eq!((&exported["metadata"]["uid"], &exported["metadata"]["namespace"]), (&Value::Null, &namespace));
        assert_eq!(exported["spec"], read["spec"]);
    }

    let listed = get(&here);
    assert_eq!((names(&listed), &listed["items"][0]["kind"]), (vec!["a", "b", "c"], &json!(kind)));
    assert_eq!(names(&get(&everywhere)), ["a", "b", "c", "far"]);
    assert_eq!(names(&get(&format!("{everywhere}?labelSelector=name%3Db&includeUninitialized=true"))), ["b"]);

    let replaced = cluster.request("PUT", &one, &manifest("a", json!({"by": "put"}))).expect(200);
    assert_eq!((&replaced["metadata"]["labels"], &replaced["spec"]), (&json!({"by": "put"}), &read["spec"]));
    cluster.request("PUT", &one, &read).expect(409);
    for (media_type, patch, value) in [
        ("merge", json!({"metadata": {"labels": {"by": "merge"}}}), "merge"),
        ("json", json!([{"op": "replace", "path": "/metadata/labels/by", "value": "json"}]), "json"),
    ] {
        cluster
            .send("PATCH", &one, &format!("application/{media_type}-patch+json"), patch.to_string().as_bytes())
            .expect(200);
        assert_eq!(get(&one)["metadata"]["labels"]["by"], value);
    }

    cluster.request("DELETE", &one, &json!({"gracePeriodSeconds": 0})).expect(200);
    cluster.wait_until_gone(&format!("{plural}/a"));
    cluster.request("DELETE", &format!("{here}?labelSelector=name%3Db"), &Value::Null).expect(200);
    cluster.wait_until_gone(&format!("{plural}/b"));
    assert_eq!(names(&get(&everywhere)), ["c", "far"]);

    for (scope, far) in [("/namespaces/default", None), ("", Some("ADDED far"))] {
        let path = format!("{OLD}/watch{scope}/{plural}?resourceVersion={start}&timeoutSeconds=1");
        let stream = cluster.request("GET", &path, &Value::Null).text;
        let events: Vec<Value> = stream.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert!(events.iter().all(|event| disk(&event["object"])["name"] == "root"), "{stream}");
        let (modified, others): (Vec<_>, Vec<_>) = events.iter().partition(|event| event["type"] == "MODIFIED");
        assert!(modified.iter().any(|event| event["object"]["metadata"]["labels"]["by"] == "put"), "{stream}");
        let summary =
            |event: &&Value| format!("{} {}", event["type"], event["object"]["metadata"]["name"]).replace('"', "");
        let wanted = ["ADDED a", "ADDED b", "ADDED c"].into_iter().chain(far).chain(["DELETED a", "DELETED b"]);
        assert_eq!(Vec::from_iter(others.iter().map(summary)), Vec::from_iter(wanted));
    }
}

#[test]
fn on_machines() {
    ten_operations("VirtualMachine", &json!({"running": false, "template": template()}), "/spec/template/spec/domain");
}

#[test]
fn on_instances() {
    ten_operations("VirtualMachineInstance", &instance_spec(), "/spec/domain");
}

#[test]
fn on_replica_sets() {
    let spec = json!({"replicas": 0, "selector": {"matchLabels": {"app": "old"}}, "template": template()});
    ten_operations("VirtualMachineInstanceReplicaSet", &spec, "/spec/template/spec/domain");
}

#[test]
fn on_presets() {
    let spec = json!({"selector": {}, "domain": instance_spec()["domain"]});
    ten_operations("VirtualMachineInstancePreset", &spec, "/spec/domain");
}

#[test]
fn on_discovery_health_and_subresources() {
    let cluster = Cluster::without_node();
    let get = |path: &str| cluster.request("GET", path, &Value::Null);
    let groups = get("/apis").expect(200);
    for (name, resource) in
        [("kubevirt.io", "virtualmachines"), ("subresources.kubevirt.io", "virtualmachineinstances/vnc")]
    {
        assert!(groups["groups"].as_array().unwrap().iter().any(|group| group["name"] == name));
        let group = get(&format!("/apis/{name}")).expect(200);
        assert_eq!([&group["preferredVersion"]["version"], &group["versions"][1]["version"]], ["v1", "v1alpha2"]);
        let resources = get(&format!("/apis/{name}/v1alpha2")).expect(200);
        assert!(resources["resources"].as_array().unwrap().iter().any(|served| served["name"] == resource));
    }
    assert_eq!(get(&format!("{OLD}/healthz")).expect(200)["apiserver"]["connectivity"], "ok");
    assert_contains!(get(&format!("{SUBRESOURCES}/version")).expect(200)["gitVersion"].to_string(), "skerry");

    // With no node the guest never runs; the tests that boot one use its console and its screen.
    let instance = json!({"metadata": {"name": "a"}, "spec": instance_spec()});
    cluster.request("POST", &format!("{OLD}/namespaces/default/virtualmachineinstances"), &instance).expect(201);
    for (action, code, text) in [("test", 200, ""), ("console", 400, "not running"), ("vnc", 400, "not running")] {
        let ask = |name| get(&format!("{SUBRESOURCES}/namespaces/default/virtualmachineinstances/{name}/{action}"));
        let answer = ask("a");
        assert_eq!((answer.code, answer.text.is_empty()), (code, text.is_empty()));
        assert_contains!(answer.text, text);
        ask("absent").expect(404);
    }
}

#[test]
fn health_fails_when_the_store_does() {
    let sandbox = Sandbox::sealed();
    sandbox.run(r#"mkdir -p "$SKERRY_DATA_DIR"; mount -t tmpfs -o size=16m,mode=700 small "$SKERRY_DATA_DIR""#);
    let cluster = Cluster::launch(sandbox, "skerry server --no-node").unwrap();
    let health = || cluster.request("GET", &format!("{OLD}/healthz"), &Value::Null);
    health().expect(200);

    cluster.fails(r#"cat /dev/zero >"$SKERRY_DATA_DIR"/filler"#);
    let large = json!({"metadata": {"generateName": "large-"}, "data": {"text": "x".repeat(1 << 19)}});
    let write = || cluster.request("POST", "/api/v1/namespaces/default/configmaps", &large);
    let refusal = (0..32).map(|_| write()).find(|answer| answer.code != 201).expect("a full disk");
    assert_contains!(refusal.text, "No space left");
    assert_eq!(health().expect(500)["apiserver"]["connectivity"], "failed");
}
