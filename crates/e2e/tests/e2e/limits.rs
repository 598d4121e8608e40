//! Input past a limit is refused, at a bounded cost.

use serde_json::json;
use skerry_e2e::{Cluster, assert_contains};

use crate::http::{APPLY_PATCH, Api, CONFIGMAPS, JSON, JSON_PATCH, MERGE_PATCH, STRATEGIC_PATCH, YAML};

/// The most memory that the server has held so far, in MiB.
fn peak_memory(cluster: &Cluster) -> u64 {
    let peak = cluster.run(&format!("awk '/^VmHWM/ {{ print $2 }}' /proc/{}/status", cluster.server.pid()));
    peak.parse::<u64>().unwrap() >> 10
}

#[test]
fn large_bodies_and_objects_are_refused_over_both_protocols() {
    let cluster = Cluster::without_node();
    let pod = |bytes| json!({"metadata": {"generateName": "a"}, "spec": {"containers": [{"name": "a", "image": "a", "args": ["x".repeat(bytes)]}]}});
    for (bytes, code) in [(1400 << 10, 201), (1600 << 10, 413), (3 << 20, 413), (12 << 20, 413)] {
        cluster.write("pod.json", pod(bytes).to_string());
        for protocol in ["--http1.1", "--http2", "--http1.1 -H 'Transfer-Encoding: chunked'"] {
            let flags = format!("--cert admin.pem {protocol} -H 'Content-Type: {JSON}' --data-binary @pod.json");
            let response = cluster.curl("/api/v1/namespaces/default/pods?dryRun=All", &flags);
            assert_eq!(response.code, code, "{bytes} bytes with {protocol}: {:.300}", response.text);
        }
    }
}

#[test]
fn nesting_and_bombs_are_refused_in_bounded_memory() {
    let (api, path) = (Api::start(), format!("{CONFIGMAPS}/a"));
    let stored = api.create(CONFIGMAPS, &json!({"metadata": {"name": "a"}, "data": {"a": "x".repeat(1000)}}));
    let before = peak_memory(&api);
    let nested = |open: &str, close: &str| format!("{}1{}", open.repeat(200_000), close.repeat(200_000));
    let aliases = (1..12).map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9)));
    let bomb = format!("apiVersion: v1\nkind: ConfigMap\na0: &a0 boom\n{}", String::from_iter(aliases));
    let wide_bomb = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(20_000));
    for body in [nested("[", "]"), nested(r#"{"a":"#, "}"), nested("- ", ""), bomb, wide_bomb] {
        for media_type in [JSON, YAML, JSON_PATCH, MERGE_PATCH, STRATEGIC_PATCH, APPLY_PATCH] {
            let method = if media_type.contains("patch") { "PATCH" } else { "PUT" };
            api.call(method, &format!("{path}?fieldManager=m")).body(media_type, body.clone()).expect(400);
        }
    }
    let doubling = (0..40).map(|step| json!({"op": "copy", "from": "/data", "path": format!("/data/{step}")}));
    let deepening = (0..3000).flat_map(|_| {
        [
            json!({"op": "add", "path": "/outer", "value": {}}),
            json!({"op": "move", "from": "/data", "path": "/outer/a"}),
            json!({"op": "move", "from": "/outer", "path": "/data"}),
        ]
    });
    for patch in [Vec::from_iter(doubling), Vec::from_iter(deepening)] {
        let answer = api.call("PATCH", &path).body(JSON_PATCH, json!(patch).to_string()).send();
        assert!((400..500).contains(&answer.code), "{answer}");
    }
    let containers = format!(r#"{{"spec": {{"containers": [{}{{}}]}}}}"#, "{},null,".repeat(100_000));
    for media_type in [JSON, YAML] {
        let answer = api.call("POST", "/api/v1/namespaces/default/pods").body(media_type, containers.clone()).send();
        assert_contains!(answer.with_code(400).text(), "more than 131072 objects");
    }
    assert_eq!(api.read(&path), stored);
    let growth = peak_memory(&api) - before;
    assert!(growth < 100, "memory grew by {growth} MiB");
}

#[test]
fn bad_selectors_and_tokens_are_refused_by_name() {
    let api = Api::start();
    for (query, cause) in [
        ("labelSelector=a+in+(b", "selector"),
        ("fieldSelector=a", "selector"),
        ("continue=nonsense", "continue"),
        ("continue=WzEsIm90aGVyL2EiXQ", "continue"),
        ("limit=many", "limit"),
        ("timeoutSeconds=soon", "timeoutSeconds"),
    ] {
        for method in ["GET", "DELETE"] {
            assert_contains!(api.call(method, &format!("{CONFIGMAPS}?{query}")).send().with_code(400).text(), cause);
        }
    }
}
