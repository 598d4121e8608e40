//! Malformed and invalid requests get upstream's status codes and field paths, and change nothing.

use serde_json::{Value, json};
use skerry_e2e::{Cluster, assert_contains};

use crate::manifests::{deployment, text};

const PODS: &str = "/api/v1/namespaces/default/pods";
const CONFIGMAPS: &str = "/api/v1/namespaces/default/configmaps";

#[test]
fn an_invalid_object_names_every_bad_field() {
    let cluster = Cluster::without_node();
    let container = json!({"name": "a", "ports": [{"containerPort": 70000}]});
    let pod = json!({"metadata": {"name": "Not_Valid"}, "spec": {"containers": [container], "restartPolicy": "Often"}});
    let status = cluster.request("POST", PODS, &pod).expect(422);
    assert_eq!(status["reason"], "Invalid");
    let causes = status["details"]["causes"].as_array().unwrap().iter();
    let mut causes: Vec<_> =
        causes.map(|cause| format!("{} {}", text(&cause["field"]), text(&cause["reason"]))).collect();
    causes.sort();
    let expected = [
        "metadata.name FieldValueInvalid",
        "spec.containers[0].image FieldValueRequired",
        "spec.containers[0].ports[0].containerPort FieldValueInvalid",
        "spec.restartPolicy FieldValueNotSupported",
    ];
    assert_eq!(causes, expected);
    assert!(cluster.list("pods").is_empty());
}

#[test]
fn kubectl_reports_unknown_and_immutable_fields() {
    let cluster = Cluster::without_node();
    let misspelt = deployment("web", 1).replace("replicas", "replica");
    assert_contains!(cluster.refuses(&misspelt), r#"unknown field "spec.replica""#);
    cluster.apply(&deployment("web", 1));
    let reselected = deployment("web", 1).replace(r#""app":"web""#, r#""app":"other""#);
    assert_contains!(cluster.refuses(&reselected), "spec.selector", "field is immutable");
}

#[test]
fn bad_requests_get_upstreams_codes() {
    let cluster = Cluster::without_node();
    let stored = cluster.request("POST", CONFIGMAPS, &json!({"metadata": {"name": "a"}})).expect(201);
    let (one, json) = (format!("{CONFIGMAPS}/a"), "application/json");
    let huge = format!(r#"{{"metadata": {{"name": "b"}}, "data": {{"a": "{}"}}}}"#, "x".repeat(4 << 20));
    let deep = format!(r#"{{"metadata": {}"#, "[".repeat(100_000));
    let cases: [(&str, &str, &str, &str, u16); 15] = [
        ("POST", CONFIGMAPS, json, r#"{"metadata": "#, 400),
        ("POST", CONFIGMAPS, json, &deep, 400),
        ("POST", CONFIGMAPS, json, r#"{"metadata": {"name": "b"}, "data": {"a": 1}}"#, 400),
        ("POST", CONFIGMAPS, json, r#"{"metadata": {"name": "b", "namespace": "other"}}"#, 400),
        ("POST", CONFIGMAPS, "application/yaml", "metadata: [", 400),
        ("PUT", &one, json, r#"{"metadata": {"name": "b"}}"#, 400),
        ("GET", &format!("{CONFIGMAPS}?labelSelector=a%20in"), json, "", 400),
        ("GET", &format!("{CONFIGMAPS}?fieldSelector=colour%3Dred"), json, "", 400),
        ("POST", "/api/v1/namespaces/absent/configmaps", json, r#"{"metadata": {"name": "b"}}"#, 404),
        ("GET", &format!("{CONFIGMAPS}/absent"), json, "", 404),
        ("POST", CONFIGMAPS, json, r#"{"metadata": {"name": "a"}}"#, 409),
        ("POST", CONFIGMAPS, json, &huge, 413),
        ("POST", CONFIGMAPS, "text/plain", "hello", 415),
        ("POST", CONFIGMAPS, json, "{}", 422),
        (
            "PATCH",
            &one,
            "application/json-patch+json",
            r#"[{"op": "test", "path": "/metadata/name", "value": "z"}]"#,
            422,
        ),
    ];
    for (method, path, content_type, body, code) in cases {
        let response = cluster.send(method, path, content_type, body.as_bytes());
        assert_eq!(response.code, code, "{method} {path} {body:.80}: {}", response.text);
        assert_eq!(response.json()["kind"], "Status");
    }
    assert_eq!(cluster.request("GET", &one, &Value::Null).expect(200), stored);
    cluster.request("GET", &format!("{CONFIGMAPS}/b"), &Value::Null).expect(404);
}
