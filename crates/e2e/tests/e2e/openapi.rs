//! The OpenAPI documents, as kubectl reads them.

use serde_json::{Value, json};
use skerry_e2e::{Cluster, assert_contains};

const PROTOBUF: &str = "application/com.github.proto-openapi.spec.v2@v1.0+protobuf";

/// kubectl checks the items of a List itself, against v2.
fn list(item: Value) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": [item]}).to_string()
}

fn pod_template(container: Value) -> Value {
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container]}});
    json!({"apiVersion": "extensions/v1beta1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"template": template}})
}

fn definition(group: &str, kind: &str, spec: Value) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"type": "object", "description": "A thing of ours.", "properties": {"spec": spec}});
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [version]},
    });
    definition.to_string()
}

#[test]
fn kubectl_validates_and_applies_a_list() {
    let cluster = Cluster::without_node();
    let resources = json!({"limits": {"cpu": 1, "memory": "1Gi"}});
    let probe = json!({"tcpSocket": {"port": 80}});
    let container = json!({"name": "main", "image": "a", "resources": resources, "readinessProbe": probe});
    assert_contains!(cluster.apply(&list(pod_template(container))), "web created");
    let complaint = cluster.refuses(&list(pod_template(json!({"imagge": "a", "ports": 80}))));
    assert_contains!(complaint, "unknown field \"imagge\"", "missing required field \"name\"", "expected \"array\"");
}

#[test]
fn kubectl_explains_current_and_retired_kinds_from_both_versions() {
    let cluster = Cluster::without_node();
    for output in ["plaintext", "plaintext-openapiv2"] {
        let explain = |what: &str| cluster.run(&format!("kubectl explain -o {output} {what} | tr -s '[:space:]' ' '"));
        assert_contains!(explain("pod.spec.containers"), "name <string> -required-", "DNS_LABEL");
        let old = explain("--api-version extensions/v1beta1 deployment.spec");
        assert_contains!(old, "desired pods", "rollbackTo", "an earlier revision");
    }
}

#[test]
fn documents_are_negotiated_and_revalidated() {
    let cluster = Cluster::without_node();
    let get = |path: &str, flags: &str| cluster.curl(path, &format!("--cert admin.pem -D head {flags}"));
    let header = |name: &str| cluster.run(&format!("sed -n 's/^{name}: //p' head | tr -d '\\r'"));
    for path in ["/openapi/v2", "/openapi/v3/apis/apps/v1"] {
        let plain = get(path, "").expect(200);
        assert!(plain["paths"]["/apis/apps/v1/watch/deployments"]["get"].is_object());
        assert_eq!(header("content-encoding"), "");
        assert!(get(path, "--compressed").expect(200) == plain);
        assert_eq!(header("content-encoding"), "gzip");
        assert_eq!(get(path, &format!("--compressed -H 'If-None-Match: {}'", header("etag"))).code, 304);
    }
    assert_eq!(get("/openapi/v2", &format!("-o body -H 'Accept: {PROTOBUF}'")).code, 200);
    assert_eq!(header("content-type"), PROTOBUF.replace('@', "."));
    get("/openapi/v2", "-H 'Accept: text/html'").expect(406);
    get("/openapi/v3/apis/apps/v9", "").expect(404);
    cluster.curl("/openapi/v2", "").expect(401);
}

#[test]
fn custom_kinds_are_published_and_follow_their_definitions() {
    let cluster = Cluster::without_node();
    let spec = |about_size: &str| {
        let properties = json!({
            "size": {"type": "integer", "description": about_size, "minimum": 0.5, "enum": [1, 2]},
            "port": {"x-kubernetes-int-or-string": true, "anyOf": [{"type": "integer"}, {"type": "string"}]},
            "tags": {"type": "array", "items": {"type": "string"}, "nullable": true},
            "extra": {"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": {"a": {"type": "string"}}},
        });
        json!({"type": "object", "required": ["size", "tags"], "properties": properties})
    };
    for about_size in ["How large it is.", "Its size in metres."] {
        cluster.apply(&definition("example.com", "Widget", spec(about_size)));
        cluster.run("kubectl wait --for condition=Established crd/widgets.example.com");
        for output in ["plaintext", "plaintext-openapiv2"] {
            assert_contains!(cluster.run(&format!("kubectl explain -o {output} widget.spec.size")), about_size);
        }
    }
    let widget =
        |spec| json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": spec});
    cluster.apply(&list(widget(json!({"size": 1, "port": 80, "tags": [], "extra": {"b": 1}}))));
    assert_contains!(cluster.refuses(&list(widget(json!({"size": 1, "bogus": 1})))), "unknown field \"bogus\"");

    // Spelled backwards, this is the name of the built-in type.
    cluster.apply(&definition("extensions.api.k8s.io", "Deployment", spec("")).replace("\"v1\"", "\"v1beta1\""));
    cluster.run("kubectl wait --for condition=Established crd/deployments.extensions.api.k8s.io");
    cluster.apply(&list(pod_template(json!({"name": "main", "image": "a"}))));
}
