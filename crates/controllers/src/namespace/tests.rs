use serde_json::{Value, json};
use skerry_reconcile::Resource;

use super::*;
use crate::{fixtures::*, inventory::Served};

fn namespace(changes: Value) -> Arc<Namespace> {
    let base = json!({"metadata": {"deletionTimestamp": at(0)}, "spec": {"finalizers": ["kubernetes"]}});
    parse(&merged(object("ns", base), &changes))
}

fn holding(kind: &'static str, plural: &'static str, deleting: bool) -> Content {
    let metadata = json!({"deletionTimestamp": deleting.then(|| at(0)), "finalizers": ["example.com/hold"]});
    let meta = Meta::of_json(&object("a", json!({"metadata": metadata})).to_string()).unwrap();
    let served = Served {
        resource: Resource::new("v1", kind, plural),
        namespaced: true,
        persistent: true,
        deletes_collections: kind != "Service",
    };
    Content { kind: served, watched: kind != "Event", objects: vec![Arc::new(meta)] }
}

#[test]
fn pods_go_first_and_the_namespace_last() {
    let secret = || holding("Secret", "secrets", false);
    let cases = [
        (vec![secret(), holding("Pod", "pods", false)], vec!["delete every Pod"]),
        (vec![secret(), holding("Pod", "pods", true)], vec!["status Namespace ns"]),
        (vec![secret(), holding("Service", "services", false)], vec!["delete every Secret", "delete Service a"]),
        (vec![holding("Event", "events", false)], vec!["delete every Event", "recheck 0ns"]),
        (vec![holding("Event", "events", true)], vec!["status Namespace ns", "recheck 10s"]),
        (vec![], vec!["finalize Namespace ns"]),
    ];
    for (contents, expected) in cases {
        assert_eq!(summary(&plan::plan(&namespace(json!({})), &contents, at(0))), expected);
    }
}

#[test]
fn conditions_name_what_remains_and_are_written_once() {
    let contents = [holding("Secret", "secrets", true)];
    let patch = body(writes(&plan::plan(&namespace(json!({})), &contents, at(0)))[0]).clone();
    let conditions = &patch["status"]["conditions"];
    assert_eq!(conditions[2]["message"], "Some resources are remaining: secrets. has 1 resource instances");
    assert!(conditions[3]["message"].as_str().unwrap().contains("example.com/hold in 1"));
    assert_eq!(plan::plan(&namespace(patch), &contents, at(60)), []);
}

#[test]
fn the_finalizers_of_others_stay() {
    let shared = json!({"spec": {"finalizers": ["kubernetes", "example.com/audit"]}});
    let report = plan::plan(&namespace(shared.clone()), &[], at(0));
    let actions = plan::plan(&namespace(merged(shared, body(writes(&report)[0]))), &[], at(0));
    assert_eq!(body(writes(&actions)[0])["spec"]["finalizers"], json!(["example.com/audit"]));
}
