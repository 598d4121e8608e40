//! Each of the 64 operations of `extensions/v1beta1`, and its effect.

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::http::{Api, JSON_PATCH, MERGE_PATCH, Request, STRATEGIC_PATCH, items, version};
use crate::legacy::{EXTENSIONS, KINDS, Kind};
use crate::manifests::names;

const COLLECTION: &str = "/namespaces/{namespace}/{kind}";
const OBJECT: &str = "/namespaces/{namespace}/{kind}/{name}";
const STATUS: &str = "/namespaces/{namespace}/{kind}/{name}/status";
const SCALE: &str = "/namespaces/{namespace}/{kind}/{name}/scale";

/// Calls the operations of one kind on the object `default/web`, and notes each as `METHOD template`.
struct Caller<'a> {
    api: &'a Api,
    kind: &'a Kind,
    called: &'a RefCell<BTreeSet<String>>,
}

#[test]
fn every_operation_has_its_effect() {
    let (api, called) = (Api::start(), RefCell::default());
    api.create("/api/v1/namespaces", &json!({"metadata": {"name": "other"}}));
    for kind in &KINDS {
        let caller = Caller { api: &api, kind, called: &called };
        caller.discover();
        caller.create_and_list();
        caller.watch();
        caller.replace_and_patch();
        caller.write_status();
        if kind.scales() {
            caller.scale();
        }
        if kind.plural == "deployments" {
            caller.roll_back();
        }
        caller.delete();
    }
    assert_eq!(called.borrow().len(), 64);
    assert_eq!(called.into_inner(), all_operations());
}

/// The group's operations, but for those of NetworkPolicies.
fn all_operations() -> BTreeSet<String> {
    let mut operations =
        BTreeSet::from(["GET /", "POST /namespaces/{namespace}/deployments/{name}/rollback"].map(String::from));
    for kind in &KINDS {
        let scale = if kind.scales() { "GET PUT PATCH" } else { "" };
        for (template, methods) in [
            ("/{kind}", "GET"),
            (COLLECTION, "GET POST DELETE"),
            (OBJECT, "GET PUT PATCH DELETE"),
            (STATUS, "GET PUT PATCH"),
            (SCALE, scale),
            ("/watch/{kind}", "GET"),
            ("/watch/namespaces/{namespace}/{kind}", "GET"),
            ("/watch/namespaces/{namespace}/{kind}/{name}", "GET"),
        ] {
            let path = template.replace("{kind}", kind.plural);
            operations.extend(methods.split_whitespace().map(|method| format!("{method} {path}")));
        }
    }
    operations
}

impl Caller<'_> {
    fn call(&self, method: &str, template: &str) -> Request<'_> {
        let template = template.replace("{kind}", self.kind.plural);
        self.called.borrow_mut().insert(format!("{method} {}", template.split('?').next().unwrap()));
        let path = template.replace("{namespace}", "default").replace("{name}", "web");
        self.api.call(method, &format!("{EXTENSIONS}{path}"))
    }

    /// The object in today's version.
    fn stored(&self) -> Value {
        self.api.read(&self.kind.current("web"))
    }

    /// The answer to a GET, fit to be sent back whatever the controllers write meanwhile.
    fn editable(&self, template: &str) -> Value {
        let mut object = self.call("GET", template).expect(200);
        object["metadata"]["resourceVersion"].take();
        object
    }

    fn discover(&self) {
        let document = self.call("GET", "/").expect(200);
        let mut resources = document["resources"].as_array().unwrap().iter();
        assert_eq!(resources.find(|resource| resource["name"] == self.kind.plural).unwrap()["kind"], self.kind.name);
    }

    fn create_and_list(&self) {
        let created = self.call("POST", COLLECTION).json(&self.kind.object("web")).expect(201);
        assert_eq!(created["apiVersion"], "extensions/v1beta1");
        assert_eq!(created["metadata"]["uid"], self.stored()["metadata"]["uid"]);
        assert_eq!(created["metadata"]["uid"], self.call("GET", OBJECT).expect(200)["metadata"]["uid"]);
        self.api.create(&self.kind.collection(), &self.kind.object("second"));
        self.api.create(&self.kind.collection().replace("default", "other"), &self.kind.object("far"));
        let listed = |template: &str| self.call("GET", &format!("{template}?{}", self.kind.selector())).expect(200);
        assert_eq!(listed(COLLECTION)["kind"], format!("{}List", self.kind.name));
        assert_eq!(names(items(&listed(COLLECTION))), ["second", "web"]);
        assert_eq!(names(items(&listed("/{kind}"))), ["second", "web", "far"]);
    }

    fn watch(&self) {
        let query = format!("labelSelector=seen&resourceVersion={}", version(&self.stored()));
        let watches = [("/{kind}", "far second web"), (COLLECTION, "second web"), (OBJECT, "web")]
            .map(|(template, seen)| (self.call("GET", &format!("/watch{template}?{query}")).watch(), seen));
        let (near, far) = (self.kind.collection(), self.kind.collection().replace("default", "other"));
        for path in [format!("{far}/far"), format!("{near}/second"), format!("{near}/web")] {
            self.api.merge(&path, &json!({"metadata": {"labels": {"seen": "yes"}}}));
        }
        for (mut watch, seen) in watches {
            for name in seen.split(' ') {
                // Controllers may modify an object in between.
                let added = std::iter::repeat_with(|| watch.event()).find(|event| event["type"] == "ADDED").unwrap();
                assert_eq!(added["object"]["metadata"]["name"], name);
                assert_eq!(added["object"]["apiVersion"], "extensions/v1beta1");
            }
        }
    }

    fn replace_and_patch(&self) {
        let mut object = self.editable(OBJECT);
        object["metadata"]["labels"]["by"] = "put".into();
        self.call("PUT", OBJECT).json(&object).expect(200);
        assert_eq!(self.stored()["metadata"]["labels"]["by"], "put");
        for (media_type, patch, label) in [
            (JSON_PATCH, json!([{"op": "replace", "path": "/metadata/labels/by", "value": "json"}]), "json"),
            (MERGE_PATCH, json!({"metadata": {"labels": {"by": "merge"}}}), "merge"),
            (STRATEGIC_PATCH, json!({"metadata": {"labels": {"by": "strategic"}}}), "strategic"),
        ] {
            self.call("PATCH", OBJECT).body(media_type, patch.to_string()).expect(200);
            assert_eq!(self.stored()["metadata"]["labels"]["by"], label);
        }
    }

    /// A controller may take a status back at once, so a watch shows that it was stored.
    fn write_status(&self) {
        let status = |mark: &str| match self.kind.plural {
            "ingresses" => json!({"loadBalancer": {"ingress": [{"hostname": mark}]}}),
            _ => json!({"conditions": [{"type": mark, "status": "True"}]}),
        };
        let (mut object, generation) = (self.editable(STATUS), self.stored()["metadata"]["generation"].take());
        let mut watch = self.api.watch(&format!("{}?watch=true", self.kind.current("")));
        (object["status"], object["spec"]) = (status("put"), json!({}));
        let put = self.call("PUT", STATUS).json(&object).expect(200);
        let patch = json!({"status": status("patched")}).to_string();
        let patched = self.call("PATCH", STATUS).body(MERGE_PATCH, patch).expect(200);
        for (answer, mark) in [(put, "\"put\""), (patched, "\"patched\"")] {
            let mut stored = std::iter::repeat_with(|| watch.event()["object"].take());
            let stored = stored.find(|object| version(object) == version(&answer)).unwrap();
            assert!(stored["status"].to_string().contains(mark), "{stored}");
            assert_eq!(stored["metadata"]["generation"], generation);
        }
    }

    fn scale(&self) {
        let mut scale = self.editable(SCALE);
        assert_eq!((&scale["apiVersion"], &scale["kind"]), (&json!("extensions/v1beta1"), &json!("Scale")));
        assert_eq!(scale["status"]["selector"], json!({"app": format!("web-{}", self.kind.plural)}));
        assert_eq!(scale["status"]["targetSelector"], format!("app=web-{}", self.kind.plural));
        scale["spec"]["replicas"] = 2.into();
        self.call("PUT", SCALE).json(&scale).expect(200);
        assert_eq!(self.stored()["spec"]["replicas"], 2);
        self.call("PATCH", SCALE).body(STRATEGIC_PATCH, r#"{"spec": {"replicas": 3}}"#).expect(200);
        self.api.read_until(&self.kind.current("web"), |object| object["status"]["replicas"] == 3);
    }

    fn roll_back(&self) {
        let path = self.kind.current("web");
        let at_revision = |revision: &str| {
            self.api.read_until(&path, |web| {
                web["metadata"]["annotations"]["deployment.kubernetes.io/revision"] == revision
            })
        };
        let first = at_revision("1");
        self.api.merge(&path, &json!({"spec": {"template": {"spec": {"hostname": "changed"}}}}));
        at_revision("2");
        let rollback = json!({"name": "web", "rollbackTo": {"revision": 1}, "updatedAnnotations": {"why": "broken"}});
        let status = self.call("POST", &format!("{OBJECT}/rollback")).json(&rollback).expect(201);
        assert_eq!((&status["kind"], &status["status"]), (&json!("Status"), &json!("Success")));
        let restored = at_revision("3");
        assert_eq!(restored["spec"]["template"], first["spec"]["template"]);
    }

    fn delete(&self) {
        let is_gone = |name| self.api.read_until(&self.kind.current(name), |status| status["code"] == 404);
        self.call("DELETE", OBJECT).expect(200);
        is_gone("web");
        let deleted = self.call("DELETE", &format!("{COLLECTION}?{}", self.kind.selector())).expect(200);
        assert_eq!(names(items(&deleted)), ["second"]);
        is_gone("second");
        let rest = self.api.read(&format!("{EXTENSIONS}/{}?{}", self.kind.plural, self.kind.selector()));
        assert_eq!(names(items(&rest)), ["far"]);
    }
}
