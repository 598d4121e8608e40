//! Every retired version is a view of today's object, and stays out of today's way.

use serde_json::{Value, json};
use skerry_e2e::{assert_contains, eventually};

use crate::http::Api;
use crate::legacy::KINDS;
use crate::manifests::text;

/// A resource, today's version of it, and the retired ones.
const VIEWS: &str = "
    deployments apps/v1 extensions/v1beta1 apps/v1beta1 apps/v1beta2
    daemonsets apps/v1 extensions/v1beta1 apps/v1beta2
    replicasets apps/v1 extensions/v1beta1 apps/v1beta2
    statefulsets apps/v1 apps/v1beta1 apps/v1beta2
    controllerrevisions apps/v1 apps/v1beta1 apps/v1beta2
    ingresses networking.k8s.io/v1 extensions/v1beta1 networking.k8s.io/v1beta1
    networkpolicies networking.k8s.io/v1 extensions/v1beta1
    cronjobs batch/v1 batch/v1beta1
    poddisruptionbudgets policy/v1 policy/v1beta1
    horizontalpodautoscalers autoscaling/v2 autoscaling/v2beta1 autoscaling/v2beta2
    roles rbac.authorization.k8s.io/v1 rbac.authorization.k8s.io/v1beta1
    rolebindings rbac.authorization.k8s.io/v1 rbac.authorization.k8s.io/v1beta1
    clusterroles rbac.authorization.k8s.io/v1 rbac.authorization.k8s.io/v1beta1
    clusterrolebindings rbac.authorization.k8s.io/v1 rbac.authorization.k8s.io/v1beta1
    storageclasses storage.k8s.io/v1 storage.k8s.io/v1beta1
    priorityclasses scheduling.k8s.io/v1 scheduling.k8s.io/v1beta1";

fn collection(version: &str, plural: &str) -> String {
    let is_global = plural.starts_with("cluster") || plural.ends_with("classes");
    format!("/apis/{version}{}/{plural}", if is_global { "" } else { "/namespaces/default" })
}

fn sample(plural: &str, name: &str) -> Value {
    let selector = json!({"matchLabels": {"app": name}});
    let pod = |policy| json!({"restartPolicy": policy, "containers": [{"name": "a", "image": "a"}]});
    let mut object = match plural {
        "controllerrevisions" => json!({"revision": 1, "data": {"a": "b"}}),
        "ingresses" => json!({"spec": {"backend": {"serviceName": "a", "servicePort": 80}}}),
        "networkpolicies" => json!({"spec": {"podSelector": selector}}),
        "cronjobs" => {
            json!({"spec": {"schedule": "@yearly", "jobTemplate": {"spec": {"template": {"spec": pod("Never")}}}}})
        }
        "poddisruptionbudgets" => json!({"spec": {"selector": selector, "minAvailable": 1}}),
        "horizontalpodautoscalers" => {
            json!({"spec": {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"}, "maxReplicas": 2}})
        }
        "roles" | "clusterroles" => json!({"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]}),
        "rolebindings" | "clusterrolebindings" => json!({"roleRef": {"kind": "ClusterRole", "name": "view"}}),
        "storageclasses" => json!({"provisioner": "example.com/disk"}),
        "priorityclasses" => json!({"value": 1}),
        _ => {
            json!({"spec": {"selector": selector, "template": {"metadata": {"labels": {"app": name}}, "spec": pod("Always")}}})
        }
    };
    object["metadata"] = json!({"name": name});
    object
}

#[test]
fn each_retired_version_shows_the_one_stored_object_and_warns() {
    let api = Api::start();
    for words in VIEWS.trim().lines().map(|line| Vec::from_iter(line.split_whitespace())) {
        let (plural, current) = (words[0], words[1]);
        for (index, retired) in words[2..].iter().enumerate() {
            let name = format!("{plural}{index}");
            let created = api.call("POST", &collection(retired, plural)).json(&sample(plural, &name));
            assert_contains!(created.send().with_code(201).header("Warning"), "deprecated", current);
            let [old, new] = [retired, current].map(|version| format!("{}/{name}", collection(version, plural)));
            let written = api.merge(&new, &json!({"metadata": {"labels": {"written": "today"}}}));
            assert_eq!(api.read(&old)["metadata"]["labels"], written["metadata"]["labels"]);
            // A controller may write between the two reads.
            eventually(|| {
                let [old, new] = [&old, &new].map(|path| api.read(path));
                assert_eq!((&old["apiVersion"], &new["apiVersion"]), (&json!(retired), &json!(current)));
                let same = |key| old["metadata"][key] == new["metadata"][key];
                anyhow::ensure!(same("uid") && same("resourceVersion"), "{old} differs from {new}");
                Ok(())
            });
            assert_eq!(api.call("GET", &new).send().header("Warning"), "");
            api.delete(&old);
            api.read_until(&new, |status| status["code"] == 404);
        }
    }
}

#[test]
fn discovery_prefers_todays_versions_and_lists_extensions_last() {
    let api = Api::start();
    let groups = api.read("/apis")["groups"].as_array().unwrap().clone();
    assert_eq!(groups.last().unwrap()["name"], "extensions");
    for group in groups.iter().filter(|group| group["versions"][1].is_object()) {
        assert!(!text(&group["preferredVersion"]["version"]).contains("beta"), "{group}");
        assert_eq!(group["versions"][0], group["preferredVersion"]);
    }
    for resource in api.read("/apis/extensions/v1beta1")["resources"].as_array().unwrap() {
        assert!(resource["shortNames"].is_null() && resource["categories"].is_null(), "{resource}");
    }
    KINDS.iter().for_each(|kind| _ = api.create(&kind.collection(), &kind.object("web")));
    let shown = api.run("kubectl get all,ing -l sample -o name 2>&1 | sort");
    assert_eq!(shown, "daemonset.apps/web\ndeployment.apps/web\ningress.networking.k8s.io/web\nreplicaset.apps/web");
}
