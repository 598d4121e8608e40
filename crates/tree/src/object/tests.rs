use itertools::Itertools;
use serde_json::json;
use skerry_schema::codec::yaml;

use super::*;

/// Makes an object from `API_VERSION KIND [NAMESPACE/]NAME` and fields in YAML's flow style. Its uid is its name.
pub fn object(title: &str, fields: &str) -> LiveObject {
    let (api_version, kind, place) = title.split(' ').collect_tuple().unwrap();
    let (namespace, name) = place.split_once('/').unwrap_or(("", place));
    let mut object = yaml::decode(format!("{{{fields}}}").as_bytes()).unwrap().value;
    let paths = ["apiVersion", "kind", "metadata.namespace", "metadata.name", "metadata.uid"];
    for (path, value) in paths.into_iter().zip([api_version, kind, namespace, name, name]) {
        object.set_default(path, value);
    }
    let resource =
        Resource { api_version: api_version.to_owned().into(), kind: kind.to_owned().into(), plural: "".into() };
    let served = Served { resource, namespaced: true, persistent: true, deletes_collections: true };
    Projector::new(&served).project(object).unwrap()
}

#[test]
fn the_fingerprint_ignores_what_a_diff_does() {
    let of = |fields| object("v1 Thing ns/a", fields).fingerprint;
    assert_eq!(of(""), of("status: {a: 1}, metadata: {resourceVersion: '7', generation: 2, managedFields: [{}]}"));
    let others = ["", "spec: {a: 1}", "spec: {a: 2}", "metadata: {labels: {a: b}}", "metadata: {annotations: {a: b}}"];
    assert!(others.into_iter().map(of).all_unique());
}

#[test]
fn a_pods_info_says_what_holds_it_up() {
    let (waiting, serving) =
        ("{state: {waiting: {reason: CrashLoopBackOff}}, restartCount: 2}", "{ready: true, state: {running: {}}}");
    let cases = [
        ("status: {phase: Pending}", "Pending||0/0|0|0"),
        (&format!("spec: {{nodeName: node, containers: [{{}}, {{}}]}}, status: {{containerStatuses: [{serving}, {waiting}]}}"), "CrashLoopBackOff|node|1/2|2|0|0"),
        (&format!("status: {{initContainerStatuses: [{waiting}], containerStatuses: [{serving}]}}"), "Init:CrashLoopBackOff||0/0|2|0|0"),
        ("spec: {initContainers: [{}, {}]}, status: {initContainerStatuses: [{state: {terminated: {exitCode: 0}}}, {}]}", "Init:1/2||0/0|0|0"),
        (&format!("status: {{containerStatuses: [{{state: {{terminated: {{reason: Completed}}}}}}, {serving}]}}"), "Running||1/0|0|0"),
        ("status: {phase: Failed, containerStatuses: [{state: {terminated: {signal: 9}}}]}", "Signal:9||0/0"),
        ("metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}, status: {phase: Running}", "Terminating||0/0|0|0"),
        (
            "spec: {initContainers: [{restartPolicy: Always, resources: {requests: {cpu: 1}}}, {resources: {requests: {cpu: 3}}}],
                containers: [{resources: {requests: {cpu: 100m, memory: 1Ki}}}], overhead: {cpu: 5m}}",
            "|0/2|4005|1024000",
        ),
    ];
    for (fields, expected) in cases {
        assert_eq!(object("v1 Pod ns/a", fields).info.iter().map(|item| &item.value).join("|"), expected, "{fields}");
    }
}

#[test]
fn networking_info_has_targets_addresses_and_links() {
    let (ingress, gateways) = ("networking.k8s.io/v1 Ingress ns/a", "gateway.networking.k8s.io");
    let rule = "http: {paths: [{path: /x*, backend: {service: {name: web}}}]}";
    let web = json!([{"kind": "Service", "namespace": "ns", "name": "web"}]);
    let balanced = "status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}";
    let links = "link.argocd.argoproj.io/a: 'Docs|https://docs', link.argocd.argoproj.io/b: 'javascript:x'";
    let cases = [
        ("v1 ConfigMap ns/a", String::new(), Value::Null),
        ("v1 ConfigMap ns/a", format!("metadata: {{annotations: {{{links}}}}}"), json!({"externalURLs": ["Docs|https://docs"]})),
        ("v1 Service ns/a", format!("spec: {{selector: {{a: b}}}}, {balanced}"), json!({"targetLabels": {"a": "b"}})),
        ("v1 Service ns/a", format!("spec: {{type: LoadBalancer}}, {balanced}"), json!({"ingress": [{"ip": "192.0.2.1"}]})),
        (
            ingress,
            format!("spec: {{tls: [{{secretName: s}}], rules: [{{host: h, {rule}}}, {{{rule}}}]}}, {balanced}"),
            json!({"targetRefs": web, "ingress": [{"ip": "192.0.2.1"}], "externalURLs": ["https://192.0.2.1/x", "https://h/x"]}),
        ),
        (
            ingress,
            format!("metadata: {{annotations: {{argocd.argoproj.io/ignore-default-links: 'true'}}}}, spec: {{rules: [{{host: h, {rule}}}]}}"),
            json!({"targetRefs": web}),
        ),
        (
            &format!("{gateways}/v1 Gateway ns/a"),
            "spec: {listeners: [{port: 8080}, {port: 443, protocol: HTTPS, hostname: h}]}, status: {addresses: [{value: 192.0.2.1}]}".into(),
            json!({"ingress": [{"ip": "192.0.2.1"}], "externalURLs": ["http://192.0.2.1:8080", "https://h"]}),
        ),
        (
            &format!("{gateways}/v1 HTTPRoute ns/a"),
            "spec: {parentRefs: [{name: g, namespace: edge}], rules: [{backendRefs: [{name: web}]}]}".into(),
            json!({"targetRefs": [web[0], {"group": gateways, "kind": "Gateway", "namespace": "edge", "name": "g"}]}),
        ),
    ];
    for (title, fields, expected) in cases {
        assert_eq!(json!(object(title, &fields).networking), expected, "{fields}");
    }
}
