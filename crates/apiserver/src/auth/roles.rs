//! The roles and bindings that every cluster has.

use serde_json::{Value, json};

use super::Component;
use super::rbac::GROUP;
use super::user::{AUTHENTICATED, EMBEDDED_NODES, MASTERS};

const READ: &str = "get list watch";
const WRITE: &str = "create update patch delete deletecollection";

/// Each argument is a list with spaces between; `core` is the group without a name.
fn rule(verbs: &str, groups: &str, resources: &str) -> Value {
    let groups: Vec<&str> = groups.split(' ').map(|group| if group == "core" { "" } else { group }).collect();
    json!({"verbs": words(verbs), "apiGroups": groups, "resources": words(resources)})
}

fn path_rule(verbs: &str, paths: &str) -> Value {
    json!({"verbs": words(verbs), "nonResourceURLs": words(paths)})
}

fn words(list: &str) -> Vec<&str> {
    list.split_whitespace().collect()
}

fn object(kind: &str, name: &str) -> Value {
    let metadata = json!({"name": name, "labels": {"kubernetes.io/bootstrapping": "rbac-defaults"}});
    json!({"apiVersion": format!("{GROUP}/v1"), "kind": kind, "metadata": metadata})
}

fn role(name: &str, rules: &[Value]) -> Value {
    let mut role = object("ClusterRole", name);
    role["rules"] = rules.into();
    role
}

/// A role, and the binding that gives it to one user or group.
fn bound(name: &str, (kind, subject): (&str, &str), rules: &[Value]) -> [Value; 2] {
    let mut binding = object("ClusterRoleBinding", name);
    binding["roleRef"] = json!({"apiGroup": GROUP, "kind": "ClusterRole", "name": name});
    binding["subjects"] = json!([{"apiGroup": GROUP, "kind": kind, "name": subject}]);
    [role(name, rules), binding]
}

fn for_component(component: Component<'_>, rules: &[Value]) -> [Value; 2] {
    let name = component.user().username;
    bound(&name, ("User", &name), rules)
}

pub fn defaults() -> Vec<Value> {
    let events = || rule("create update patch", "core events.k8s.io", "events");
    let discovery = "/api /api/* /apis /apis/* /openapi /openapi/*";
    [
        bound("cluster-admin", ("Group", MASTERS), &[rule("*", "*", "*"), path_rule("*", "*")]),
        bound("system:discovery", ("Group", AUTHENTICATED), &[path_rule("get", discovery)]),
        for_component(Component::Informers, &[rule(READ, "*", "*")]),
        // The garbage collector reads, releases and deletes objects of every kind.
        for_component(
            Component::Controllers,
            &[
                rule(&format!("{READ} update patch delete deletecollection"), "*", "*"),
                rule("create", "core", "pods serviceaccounts configmaps"),
                rule("create", "apps", "replicasets"),
                rule("create", "discovery.k8s.io", "endpointslices"),
                events(),
            ],
        ),
        for_component(
            Component::Scheduler,
            &[
                rule("get", "core", "pods"),
                rule("create", "core", "pods/binding"),
                rule("update patch", "core", "pods/status"),
                events(),
            ],
        ),
        for_component(
            Component::Network,
            &[
                rule("get", "networking.k8s.io", "ingresses"),
                rule("update patch", "networking.k8s.io", "ingresses/status"),
                events(),
            ],
        ),
        bound(
            "system:skerry:embedded-node",
            ("Group", EMBEDDED_NODES),
            &[
                rule(READ, "core", "nodes pods services secrets configmaps"),
                rule("create update patch", "core", "nodes nodes/status pods/status"),
                rule("delete", "core", "pods"),
                rule(&format!("get {WRITE}"), "coordination.k8s.io", "leases"),
                events(),
            ],
        ),
    ]
    .concat()
}
