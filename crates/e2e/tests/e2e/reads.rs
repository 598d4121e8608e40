//! Lists, their other shapes, watches and discovery.

use serde_json::{Value, json};

use crate::http::{Api, CONFIGMAPS, PROTOBUF, items, version};
use crate::manifests::{names, text};

const MINE: &str = "/api/v1/namespaces/default/configmaps?labelSelector=tier";

fn create(api: &Api, name: &str) -> Value {
    api.create(CONFIGMAPS, &json!({"metadata": {"name": name, "labels": {"tier": "front"}}, "data": {"a": "1"}}))
}

#[test]
fn later_pages_and_exact_lists_show_the_past() {
    let api = Api::start();
    let [_, _, c] = ["a", "b", "c"].map(|name| create(&api, name));
    let first = api.read(&format!("{MINE}&limit=1"));
    api.delete(&format!("{CONFIGMAPS}/b"));
    api.merge(&format!("{CONFIGMAPS}/c"), &json!({"data": {"a": "2"}}));
    create(&api, "d");
    let rest = api.read(&format!("{MINE}&continue={}", text(&first["metadata"]["continue"])));
    assert_eq!(names(items(&rest)), ["b", "c"]);
    assert_eq!((version(&rest), version(&items(&rest)[1])), (version(&first), version(&c)));

    let matching = |how| format!("{MINE}&resourceVersion={}&resourceVersionMatch={how}", version(&first));
    assert_eq!(names(items(&api.read(&matching("Exact")))), ["a", "b", "c"]);
    assert_eq!(names(items(&api.read(&matching("NotOlderThan")))), ["a", "c", "d"]);
    api.call("GET", &matching("Newest")).expect(422);
    api.call("GET", &format!("{MINE}&resourceVersionMatch=Exact")).expect(422);
}

#[test]
fn tables_and_metadata_stand_in_for_objects() {
    let api = Api::start();
    let created = create(&api, "a");
    let shaped = |shape, query| {
        let accept = format!("application/json;as={shape};v=v1;g=meta.k8s.io");
        api.call("GET", &format!("{MINE}&{query}")).accept(&accept)
    };
    let table = shaped("Table", "").expect(200);
    let columns = table["columnDefinitions"].as_array().unwrap().iter().map(|column| text(&column["name"]));
    assert_eq!(Vec::from_iter(columns), ["Name", "Data", "Age"]);
    assert_eq!(table["rows"][0]["cells"][0], "a");
    assert_eq!(table["rows"][0]["object"]["kind"], "PartialObjectMetadata");
    assert_eq!(shaped("Table", "includeObject=Object").expect(200)["rows"][0]["object"], created);
    assert_eq!(shaped("Table", "includeObject=None").expect(200)["rows"][0]["object"], Value::Null);
    assert_eq!(shaped("Table", "watch=true").watch().event()["object"]["rows"][0]["cells"][0], "a");

    let partial =
        json!({"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": created["metadata"]});
    assert_eq!(shaped("PartialObjectMetadata", "watch=true").watch().event()["object"], partial);
    assert_eq!(items(&shaped("PartialObjectMetadataList", "").expect(200)), [partial]);
    let binary = api.call("GET", MINE).accept(&format!("{PROTOBUF};as=PartialObjectMetadataList;v=v1;g=meta.k8s.io"));
    let list = skerry_schema::codec::protobuf::decode(&binary.send().body).unwrap();
    assert_eq!(names(items(&list)), ["a"]);
    api.call("GET", MINE).accept("text/html").expect(406);
}

#[test]
fn a_streaming_list_ends_in_a_bookmark_and_goes_on() {
    let api = Api::start();
    let [_, b] = ["a", "b"].map(|name| create(&api, name));
    let streaming = "watch=true&sendInitialEvents=true&allowWatchBookmarks=true";
    api.call("GET", &format!("{MINE}&{streaming}")).expect(422);
    let mut watch = api.watch(&format!("{MINE}&{streaming}&resourceVersionMatch=NotOlderThan"));
    assert_eq!(watch.summaries(2), ["ADDED a", "ADDED b"]);
    let bookmark = watch.event();
    assert_eq!(bookmark["type"], "BOOKMARK");
    assert_eq!(bookmark["object"]["metadata"]["annotations"], json!({"k8s.io/initial-events-end": "true"}));
    assert!(version(&bookmark["object"]).parse::<u64>().unwrap() >= version(&b).parse().unwrap());

    let moved = api.merge(&format!("{CONFIGMAPS}/a"), &json!({"metadata": {"labels": null}}));
    let left = watch.event();
    assert_eq!((&left["type"], &left["object"]["metadata"]["labels"]), (&json!("DELETED"), &json!({"tier": "front"})));
    assert_eq!(version(&left["object"]), version(&moved));
}

#[test]
fn a_watch_resumes_from_its_last_bookmark() {
    let api = Api::start();
    let (seen, unseen) = (create(&api, "a"), api.create(CONFIGMAPS, &json!({"metadata": {"name": "unseen"}})));
    let from = |object| format!("{MINE}&watch=true&resourceVersion={}", version(object));
    let bookmark = api.watch(&format!("{}&allowWatchBookmarks=true&timeoutSeconds=1", from(&seen))).event();
    assert_eq!(bookmark["type"], "BOOKMARK");
    assert!(version(&bookmark["object"]).parse::<u64>().unwrap() >= version(&unseen).parse().unwrap());
    create(&api, "b");
    api.delete(&format!("{CONFIGMAPS}/a"));
    assert_eq!(api.watch(&from(&bookmark["object"])).summaries(2), ["ADDED b", "DELETED a"]);
}

#[test]
fn what_lies_past_the_history_is_gone() {
    let api = Api::start();
    let [old, _] = ["a", "b"].map(|name| create(&api, name));
    let token = text(&api.read(&format!("{MINE}&limit=1"))["metadata"]["continue"]);
    create(&api, "c");
    // The history is kept in memory only.
    let api = api.restart();
    let event = api.watch(&format!("{MINE}&watch=true&resourceVersion={}", version(&old))).event();
    assert_eq!((&event["type"], &event["object"]["code"]), (&json!("ERROR"), &json!(410)));
    for query in [format!("continue={token}"), format!("resourceVersion={}&resourceVersionMatch=Exact", version(&old))]
    {
        assert_eq!(api.call("GET", &format!("{MINE}&{query}")).expect(410)["reason"], "Expired");
    }
}

#[test]
fn both_forms_of_discovery_name_the_same_resources() {
    const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
    let api = Api::start();
    let each = |list: &Value| list.as_array().cloned().unwrap_or_default();
    for root in ["/api", "/apis"] {
        let answer = api.call("GET", root).accept(AGGREGATED).send().with_code(200);
        assert_eq!(answer.header("Content-Type"), AGGREGATED);
        api.call("GET", root).accept(AGGREGATED).header("If-None-Match", &answer.header("ETag")).send().with_code(304);
        assert!(!items(&answer.json()).is_empty());
        for group in items(&answer.json()) {
            let prefix = group["metadata"]["name"].as_str().map_or(root.to_owned(), |name| format!("{root}/{name}"));
            for version in each(&group["versions"]) {
                let mut aggregated = Vec::new();
                for resource in each(&version["resources"]) {
                    let (name, parts) = (text(&resource["resource"]), each(&resource["subresources"]));
                    aggregated.extend(parts.iter().map(|part| format!("{name}/{}", text(&part["subresource"]))));
                    // Clients pass over an entry without a kind: it only holds subresources.
                    aggregated.extend((resource["responseKind"]["kind"] != "").then_some(name));
                }
                let plain = api.read(&format!("{prefix}/{}/", text(&version["version"])));
                let mut plain =
                    Vec::from_iter(each(&plain["resources"]).iter().map(|resource| text(&resource["name"])));
                plain.sort();
                aggregated.sort();
                assert_eq!(plain, aggregated, "{prefix}");
            }
        }
    }
}
