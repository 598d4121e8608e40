//! `extensions/v1beta1` is a view of today's objects.

use serde_json::{Value, json};
use skerry_e2e::{Cluster, assert_contains};
use skerry_schema::codec::{protobuf, yaml};

use crate::http::{Api, JSON, JSON_PATCH, MERGE_PATCH, PROTOBUF, STRATEGIC_PATCH, YAML, items, version};
use crate::manifests::{names, text};

pub const EXTENSIONS: &str = "/apis/extensions/v1beta1";

pub struct Kind {
    pub name: &'static str,
    pub plural: &'static str,
    current_version: &'static str,
}

pub const KINDS: [Kind; 4] = [
    Kind { name: "DaemonSet", plural: "daemonsets", current_version: "apps/v1" },
    Kind { name: "Deployment", plural: "deployments", current_version: "apps/v1" },
    Kind { name: "Ingress", plural: "ingresses", current_version: "networking.k8s.io/v1" },
    Kind { name: "ReplicaSet", plural: "replicasets", current_version: "apps/v1" },
];

impl Kind {
    pub fn scales(&self) -> bool {
        matches!(self.plural, "deployments" | "replicasets")
    }

    pub fn collection(&self) -> String {
        format!("{EXTENSIONS}/namespaces/default/{}", self.plural)
    }

    /// The path of an object in today's version.
    pub fn current(&self, name: &str) -> String {
        format!("/apis/{}/namespaces/default/{}/{name}", self.current_version, self.plural)
    }

    /// A query that selects what [`Self::object`] makes, and nothing that a controller makes.
    pub fn selector(&self) -> String {
        format!("labelSelector=sample%3D{}", self.plural)
    }

    pub fn object(&self, name: &str) -> Value {
        let spec = match self.plural {
            "ingresses" => json!({"backend": {"serviceName": name, "servicePort": 80}}),
            _ => json!({"template": {
                "metadata": {"labels": {"app": format!("{name}-{}", self.plural)}},
                "spec": {"containers": [{"name": "main", "image": "busybox"}]},
            }}),
        };
        let metadata = json!({"name": name, "labels": {"sample": self.plural}});
        json!({"apiVersion": "extensions/v1beta1", "kind": self.name, "metadata": metadata, "spec": spec})
    }
}

const DEPLOYMENT: &str = "
    apiVersion: extensions/v1beta1
    kind: Deployment
    metadata: {name: old}
    spec:
      template:
        metadata: {labels: {app: old}}
        spec: {containers: [{name: main, image: busybox}]}";

#[test]
fn an_old_deployment_gets_old_defaults_and_is_one_object() {
    let cluster = Cluster::without_node();
    cluster.apply(DEPLOYMENT);
    let (old, new) = (cluster.get("deployments.v1beta1.extensions/old"), cluster.get("deployment/old"));
    assert_eq!((&old["apiVersion"], &new["apiVersion"]), (&json!("extensions/v1beta1"), &json!("apps/v1")));
    assert_eq!(old["metadata"]["uid"], new["metadata"]["uid"]);
    assert_eq!(new["spec"]["selector"], json!({"matchLabels": {"app": "old"}}));
    assert_eq!(new["spec"]["strategy"]["rollingUpdate"], json!({"maxSurge": 1, "maxUnavailable": 1}));
    assert_eq!(cluster.run("kubectl get all -o name | grep deployment"), "deployment.apps/old");
    assert_contains!(cluster.run("kubectl get deployments.v1beta1.extensions 2>&1"), "Warning", "apps/v1");

    cluster.run("kubectl scale deployments.v1beta1.extensions/old --replicas 2");
    cluster.wait_for_list("replicasets.v1beta1.extensions", |sets| sets.len() == 1 && sets[0]["spec"]["replicas"] == 2);
}

#[test]
fn an_old_delete_without_a_policy_orphans() {
    let cluster = Cluster::without_node();
    cluster.apply(DEPLOYMENT);
    cluster.wait_for_list("pods", |pods| pods.len() == 1);
    cluster.request("DELETE", "/apis/extensions/v1beta1/namespaces/default/deployments/old", &Value::Null).expect(200);
    cluster.wait_until_gone("deployment/old");
    assert!(cluster.list("replicasets")[0]["metadata"]["ownerReferences"].is_null());
}

#[test]
fn an_old_ingress_reads_back_in_both_shapes() {
    let cluster = Cluster::without_node();
    cluster.apply(
        "apiVersion: extensions/v1beta1\nkind: Ingress\nmetadata: {name: old}\n\
         spec: {backend: {serviceName: web, servicePort: http}}",
    );
    let backend = json!({"service": {"name": "web", "port": {"name": "http"}}});
    assert_eq!(cluster.get("ingress/old")["spec"], json!({"defaultBackend": backend}));
    let old = cluster.get("ingresses.v1beta1.extensions/old");
    assert_eq!(old["spec"], json!({"backend": {"serviceName": "web", "servicePort": "http"}}));
}

#[test]
fn old_reads_take_every_parameter() {
    let api = Api::start();
    for kind in &KINDS {
        let collection = kind.collection();
        ["a", "b", "c"].iter().for_each(|name| _ = api.create(&collection, &kind.object(name)));
        let list = |query: &str| api.read(&format!("{collection}?{}&{query}", kind.selector()));
        assert_eq!(names(items(&list("fieldSelector=metadata.name!%3Db&includeUninitialized=true"))), ["a", "c"]);
        let first = list("limit=2&timeoutSeconds=30");
        let rest = list(&format!("limit=2&continue={}", text(&first["metadata"]["continue"])));
        assert_eq!(names(&[items(&first), items(&rest)].concat()), ["a", "b", "c"]);
        assert_eq!(items(&list(&format!("resourceVersion={}", version(&first)))).len(), 3);
        let watch = format!("{collection}?watch=true&timeoutSeconds=1&fieldSelector=metadata.name%3Db");
        assert_contains!(api.call("GET", &watch).send().text(), r#"{"type":"ADDED""#, r#""name":"b""#);

        for path in [&collection, &format!("{collection}/a"), &format!("{collection}/a/status")] {
            let lines =
                |query| api.call("GET", &format!("{path}?{query}")).send().with_code(200).text().lines().count();
            assert!(lines("pretty=true") > 10 && lines("pretty=false") == 1, "{path}");
        }
        api.call("GET", &kind.current("a?export=true")).expect(400);
        for (query, namespace) in [("export=true", Value::Null), ("export=true&exact=true", json!("default"))] {
            let exported = api.read(&format!("{collection}/a?{query}"));
            assert_eq!(exported["metadata"]["namespace"], namespace);
            assert!(
                ["uid", "resourceVersion", "creationTimestamp"].iter().all(|key| exported["metadata"][key].is_null())
            );
            assert!(exported["status"]["observedGeneration"].is_null() && exported["spec"].is_object());
        }
    }
}

#[test]
fn old_deletes_take_options_in_the_body_or_the_query() {
    let (api, kind) = (Api::start(), &KINDS[1]);
    let cases = [
        ("propagationPolicy", json!("Orphan"), Some("orphan")),
        ("propagationPolicy", json!("Foreground"), Some("foregroundDeletion")),
        ("propagationPolicy", json!("Background"), None),
        ("orphanDependents", json!(true), Some("orphan")),
        ("orphanDependents", json!(false), None),
        ("gracePeriodSeconds", json!(0), Some("orphan")),
    ];
    for (index, (option, value, finalizer)) in cases.iter().enumerate() {
        let [in_body, in_query] = ["body", "query"].map(|place| {
            api.create(&kind.collection(), &kind.object(&format!("{place}{index}")));
            format!("{}/{place}{index}", kind.collection())
        });
        let query = format!("{in_query}?{option}={}", value.to_string().trim_matches('"'));
        for answer in [api.call("DELETE", &in_body).json(&json!({*option: value})).expect(200), api.delete(&query)] {
            assert_eq!(answer["metadata"]["finalizers"][0].as_str(), *finalizer, "{option} {value}");
        }
    }
    api.read_until(&kind.collection(), |list| items(list).is_empty());
    let orphans = ["body0", "body3", "body5", "query0", "query3", "query5"].map(|name| format!("{name}-deployments"));
    api.read_until(&KINDS[3].collection(), |list| {
        items(list).iter().map(|set| text(&set["metadata"]["labels"]["app"])).eq(orphans.clone())
    });
}

#[test]
fn old_objects_travel_in_every_encoding() {
    let api = Api::start();
    let decode = |media_type, body: &[u8]| match media_type {
        PROTOBUF => protobuf::decode(body).unwrap(),
        _ => yaml::decode(body).unwrap().value,
    };
    for (kind, media_type) in KINDS.iter().flat_map(|kind| [JSON, YAML, PROTOBUF].map(|media_type| (kind, media_type)))
    {
        let (collection, name) = (kind.collection(), media_type.rsplit(['/', '.']).next().unwrap());
        let draft = api.call("POST", &format!("{collection}?dryRun=All")).json(&kind.object(name));
        let draft = draft.accept(media_type).send().with_code(201);
        assert_eq!(draft.header("Content-Type"), media_type);
        let spec = decode(media_type, &draft.body)["spec"].take();
        let created = api.call("POST", &collection).body(media_type, draft.body).expect(201);
        assert_eq!(created["spec"]["backend"], spec["backend"]);
        assert_eq!(created["spec"]["selector"], spec["selector"]);
        assert_eq!(created["metadata"]["labels"], json!({"sample": kind.plural}));

        let only = format!("{collection}?fieldSelector=metadata.name%3D{name}");
        let list = decode(media_type, &api.call("GET", &only).accept(media_type).send().body);
        assert_eq!(items(&list)[0]["metadata"]["uid"], created["metadata"]["uid"]);
        if media_type == PROTOBUF {
            let watch = api.call("GET", &format!("{only}&watch=true"));
            let mut watch = watch.accept(&format!("{PROTOBUF};stream=watch")).watch();
            assert_eq!(watch.content_type(), format!("{PROTOBUF};stream=watch"));
            let frame = watch.frame();
            assert!(frame.starts_with(b"\x0a\x05ADDED"));
            let object = &frame[frame.windows(4).position(|bytes| bytes == b"k8s\0").unwrap()..];
            assert_eq!(decode(PROTOBUF, object)["metadata"]["uid"], created["metadata"]["uid"]);
        }
    }
}

#[test]
fn old_patches_speak_the_old_shape_and_keep_newer_fields() {
    let (api, kind) = (Api::start(), &KINDS[2]);
    api.create(&kind.collection(), &kind.object("web"));
    api.merge(&kind.current("web"), &json!({"spec": {"ingressClassName": "newer"}}));
    for (media_type, patch, port) in [
        (
            JSON_PATCH,
            json!([{"op": "replace", "path": "/spec/backend/servicePort", "value": 81}]),
            json!({"number": 81}),
        ),
        (MERGE_PATCH, json!({"spec": {"backend": {"servicePort": "http"}}}), json!({"name": "http"})),
        (STRATEGIC_PATCH, json!({"spec": {"backend": {"servicePort": 82}}}), json!({"number": 82})),
    ] {
        api.call("PATCH", &format!("{}/web", kind.collection())).body(media_type, patch.to_string()).expect(200);
        let spec = json!({"ingressClassName": "newer", "defaultBackend": {"service": {"name": "web", "port": port}}});
        assert_eq!(api.read(&kind.current("web"))["spec"], spec);
    }
}
