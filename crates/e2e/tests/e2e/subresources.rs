//! What the API server checks before a request about a pod reaches its node.

use serde_json::{Value, json};
use skerry_e2e::{Cluster, assert_contains};

const POD: &str = "/api/v1/namespaces/default/pods/web";

#[test]
fn a_stream_needs_the_right_to_create_and_sound_options() {
    let cluster = Cluster::without_node();
    cluster.run(
        "kubectl run web --image x
         kubectl create role reader --verb get --resource pods,pods/exec,pods/attach,pods/portforward
         kubectl create rolebinding reader --role reader --user ann",
    );
    for (path, cause) in [
        ("exec?stdout=true", "must specify a command"),
        ("exec?command=ls", "at least 1 of stdin"),
        ("attach?stdout=true&container=other", "container other is not valid"),
        ("portforward?ports=http", "invalid port"),
        ("portforward?ports=80", "does not have a host assigned"),
    ] {
        let path = format!("{POD}/{path}");
        assert_contains!(cluster.request("GET", &path, &Value::Null).expect(400).to_string(), cause);
        assert_contains!(cluster.fails(&format!("kubectl get --raw '{path}' --as ann")), "cannot create");
    }
    cluster.request("GET", &format!("{POD}/exec/more"), &Value::Null).expect(404);
}

#[test]
fn ephemeral_containers_are_only_added_and_only_through_their_subresource() {
    let cluster = Cluster::without_node();
    cluster.run("kubectl run web --image x");
    let patch = |subresource: &str, containers: Value| {
        let patch = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"ephemeralContainers": containers}});
        let path = format!("{POD}{subresource}");
        cluster.send("PATCH", &path, "application/merge-patch+json", patch.to_string().as_bytes())
    };
    patch("", json!([{"name": "debug", "image": "x"}])).expect(422);
    let pod = patch("/ephemeralcontainers", json!([{"name": "debug", "image": "x"}])).expect(200);
    assert_eq!(pod["spec"]["ephemeralContainers"][0]["terminationMessagePolicy"], "File");
    assert_eq!(pod["metadata"]["labels"], json!({"run": "web"}));
    assert_contains!(patch("/ephemeralcontainers", json!([])).expect(422).to_string(), "may not be removed");
}

#[test]
fn an_eviction_of_either_version_honours_its_options() {
    let cluster = Cluster::without_node();
    for version in ["policy/v1", "policy/v1beta1"] {
        cluster.run("kubectl run web --image x");
        let evict = |name: &str, options: Value| {
            let metadata = json!({"name": name});
            let eviction =
                json!({"apiVersion": version, "kind": "Eviction", "metadata": metadata, "deleteOptions": options});
            cluster.request("POST", &format!("{POD}/eviction"), &eviction).code
        };
        assert_eq!(evict("other", json!({})), 400);
        assert_eq!(evict("web", json!({"preconditions": {"uid": "other"}})), 409);
        assert_eq!(evict("web", json!({"dryRun": ["All"]})), 201);
        assert!(!cluster.get("pod/web").to_string().contains("DisruptionTarget"));
        assert_eq!([evict("web", json!({})), evict("web", json!({}))], [201, 404]);
    }
}
