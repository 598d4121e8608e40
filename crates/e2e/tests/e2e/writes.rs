//! Server-side apply, and the options of writes.

use serde_json::{Value, json};
use skerry_e2e::{Cluster, assert_contains};

use crate::http::{APPLY_PATCH, Api, CONFIGMAPS, JSON, STRATEGIC_PATCH, items};
use crate::manifests::{deployment, names, text};

fn config(data: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata: {data}")
}

#[test]
fn server_side_apply_conflicts_until_it_is_forced() {
    let cluster = Cluster::without_node();
    cluster.write("web.json", deployment("web", 1));
    let apply = "kubectl apply --server-side -f web.json";
    cluster.run(&format!("{apply}; kubectl scale deployment web --replicas 2"));
    assert_contains!(cluster.fails(apply), r#"conflict with "kubectl" with subresource "scale""#, ".spec.replicas");
    assert_eq!(cluster.get("deployment/web")["spec"]["replicas"], 2);
    cluster.run(&format!("{apply} --force-conflicts"));
    assert_eq!(cluster.get("deployment/web")["spec"]["replicas"], 1);
}

#[test]
fn server_side_apply_takes_over_from_the_client_and_diff_foresees_it() {
    let cluster = Cluster::without_node();
    cluster.apply(&config("{kept: one, dropped: two}"));
    cluster.write("next.yaml", config("{kept: three}"));
    let diff = cluster.attempt("kubectl diff -f next.yaml").unwrap();
    assert_eq!(diff.code, Some(1), "{diff:?}");
    assert_contains!(diff.stdout, "-  dropped: two", "+  kept: three");
    assert_eq!(cluster.get("configmap/a")["data"]["kept"], "one");
    cluster.run("kubectl apply --server-side -f next.yaml; kubectl diff --server-side -f next.yaml");
    assert_eq!(cluster.get("configmap/a")["data"], json!({"kept": "three"}));
}

#[test]
fn dry_runs_and_writes_without_a_change_leave_the_object_alone() {
    let (api, path) = (Api::start(), format!("{CONFIGMAPS}/a"));
    let apply =
        |query, data| api.call("PATCH", &format!("{path}?fieldManager=m&{query}")).body(APPLY_PATCH, config(data));
    apply("dryRun=All", "{a: b}").expect(201);
    let nameless = config("{}").replace("{name: a}", "{}");
    api.call("PATCH", &format!("{path}?fieldManager=m")).body(APPLY_PATCH, nameless).expect(400);
    api.call("GET", &path).expect(404);
    let stored = apply("", "{a: b}").expect(201);

    assert_eq!(apply("dryRun=All", "{a: c}").expect(200)["data"]["a"], "c");
    assert_eq!(api.merge(&format!("{path}?dryRun=All"), &json!({"data": {"a": "c"}}))["data"]["a"], "c");
    api.delete(&format!("{path}?dryRun=All"));
    api.delete(&format!("{CONFIGMAPS}?dryRun=All"));
    api.call("DELETE", &path).json(&json!({"dryRun": ["All"]})).expect(200);

    assert_eq!(apply("", "{a: b}").expect(200), stored);
    assert_eq!(api.call("PUT", &path).json(&stored).expect(200), stored);
    assert_eq!(api.merge(&path, &json!({"data": {"a": "b"}})), stored);
}

#[test]
fn field_validation_ignores_warns_or_refuses() {
    let api = Api::start();
    let send = |query| {
        let body = r#"{"metadata": {"generateName": "made-"}, "data": {"a": "1", "a": "2"}, "Data": {}}"#;
        api.call("POST", &format!("{CONFIGMAPS}?{query}")).body(JSON, body).send()
    };
    let (ignored, warned) = (send("fieldValidation=Ignore").with_code(201), send("").with_code(201));
    assert_eq!(ignored.header("Warning"), "");
    assert_contains!(warned.header("Warning"), r#"unknown field \"Data\""#, r#"duplicate field \"data.a\""#);
    assert_contains!(send("fieldValidation=Strict").with_code(400).text(), "unknown field", "duplicate field");
    send("fieldValidation=Loose").with_code(422);

    let made = names(&[ignored.json(), warned.json()]);
    assert!(made[0] != made[1] && made.iter().all(|name| name.starts_with("made-") && name.len() == 10), "{made:?}");
    assert_eq!(warned.json()["data"], json!({"a": "2"}));
}

#[test]
fn deletes_honour_preconditions_and_selectors() {
    let api = Api::start();
    let [a, ..] = [("a", "x"), ("b", "x"), ("c", "x"), ("d", "y")]
        .map(|(name, set)| api.create(CONFIGMAPS, &json!({"metadata": {"name": name, "labels": {"set": set}}})));
    let delete_if =
        |wanted: Value| api.call("DELETE", &format!("{CONFIGMAPS}/a")).json(&json!({"preconditions": wanted}));
    delete_if(json!({"uid": "another"})).expect(409);
    delete_if(json!({"resourceVersion": "1"})).expect(409);
    delete_if(json!({"uid": a["metadata"]["uid"], "resourceVersion": a["metadata"]["resourceVersion"]})).expect(200);
    assert_eq!(names(items(&api.delete(&format!("{CONFIGMAPS}?labelSelector=set%3Dx")))), ["b", "c"]);
    assert_eq!(names(items(&api.read(&format!("{CONFIGMAPS}?labelSelector=set")))), ["d"]);
}

#[test]
fn strategic_merge_follows_its_directives() {
    let (api, deployments) = (Api::start(), "/apis/apps/v1/namespaces/default/deployments");
    api.call("POST", deployments).body(JSON, deployment("web", 0)).expect(201);
    let patch = |spec: Value| {
        let request = api.call("PATCH", &format!("{deployments}/web"));
        request.body(STRATEGIC_PATCH, json!({"spec": spec}).to_string()).expect(200)["spec"].take()
    };
    let containers_after = |pod: Value| {
        let spec = patch(json!({"template": {"spec": pod}}));
        Vec::from_iter(spec["template"]["spec"]["containers"].as_array().unwrap().iter().map(|one| text(&one["name"])))
    };
    let (order, added) = (json!([{"name": "main"}, {"name": "b"}]), json!({"name": "b", "image": "b"}));
    assert_eq!(containers_after(json!({"$setElementOrder/containers": order, "containers": [added]})), ["main", "b"]);
    assert_eq!(containers_after(json!({"containers": [{"name": "main", "$patch": "delete"}]})), ["b"]);
    assert_eq!(containers_after(json!({"containers": [{"name": "c", "image": "c"}, {"$patch": "replace"}]})), ["c"]);
    let recreate = patch(json!({"strategy": {"$retainKeys": ["type"], "type": "Recreate"}}));
    assert_eq!(recreate["strategy"], json!({"type": "Recreate"}));
}
