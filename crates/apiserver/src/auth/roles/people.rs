//! `view`, `edit` and `admin`: each gathers the roles that are labelled for it, and includes the one before.

use serde_json::{Value, json};

use super::{READ, WRITE, object, role, rule};

const STREAMS: &str = "pods/attach pods/exec pods/portforward pods/proxy services/proxy";

/// These let a client into a guest, so they are an editor's although their verb is `get`.
const GUEST_STREAMS: &str = "virtualmachineinstances/console virtualmachineinstances/portforward \
    virtualmachineinstances/test virtualmachineinstances/vnc virtualmachines/portforward";
const GUEST_COMMANDS: &str = "virtualmachineinstances/pause virtualmachineinstances/reset \
    virtualmachineinstances/softreboot virtualmachineinstances/unpause \
    virtualmachines/restart virtualmachines/start virtualmachines/stop";

/// The groups and resources of workloads and what they use. Retired versions are covered too.
const WORKLOADS: [(&str, &str); 9] = [
    (
        "core",
        "configmaps events persistentvolumeclaims pods replicationcontrollers replicationcontrollers/scale serviceaccounts services",
    ),
    (
        "apps extensions",
        "daemonsets deployments deployments/scale replicasets replicasets/scale statefulsets statefulsets/scale",
    ),
    ("autoscaling", "horizontalpodautoscalers"),
    ("batch", "cronjobs jobs"),
    ("instancetype.kubevirt.io", "virtualmachineinstancetypes virtualmachinepreferences"),
    ("kubevirt.io", "virtualmachineinstancepresets virtualmachineinstances virtualmachines"),
    ("kubevirt.io", "virtualmachineinstancereplicasets virtualmachineinstancereplicasets/scale"),
    ("networking.k8s.io extensions", "ingresses networkpolicies"),
    ("policy", "poddisruptionbudgets"),
];

/// What even an editor only reads.
const REPORTS: [(&str, &str); 12] = [
    ("core", "bindings endpoints limitranges namespaces pods/log resourcequotas"),
    (
        "core",
        "namespaces/status persistentvolumeclaims/status pods/status replicationcontrollers/status resourcequotas/status services/status",
    ),
    (
        "apps extensions",
        "controllerrevisions daemonsets/status deployments/status replicasets/status statefulsets/status",
    ),
    ("autoscaling", "horizontalpodautoscalers/status"),
    ("batch", "cronjobs/status jobs/status"),
    ("discovery.k8s.io", "endpointslices"),
    ("events.k8s.io", "events"),
    ("instancetype.kubevirt.io", "virtualmachineclusterinstancetypes virtualmachineclusterpreferences"),
    ("kubevirt.io", "virtualmachineinstancemigrations virtualmachineinstancereplicasets/status virtualmachines/status"),
    ("metrics.k8s.io", "nodes pods"),
    ("networking.k8s.io extensions", "ingresses/status"),
    ("policy", "poddisruptionbudgets/status"),
];

pub fn roles() -> Vec<Value> {
    let all = format!("{READ} {WRITE}");
    let view = WORKLOADS.iter().chain(&REPORTS).map(|(groups, resources)| rule(READ, groups, resources));
    let edit = WORKLOADS.iter().map(|(groups, resources)| rule(WRITE, groups, resources)).chain([
        rule(&all, "core", &format!("secrets {STREAMS}")),
        rule(&all, "coordination.k8s.io", "leases"),
        rule(WRITE, "apps extensions", "deployments/rollback"),
        rule("create", "core", "pods/eviction serviceaccounts/token"),
        rule("get", "subresources.kubevirt.io", GUEST_STREAMS),
        rule("update", "subresources.kubevirt.io", GUEST_COMMANDS),
        rule("impersonate", "core", "serviceaccounts"),
    ]);
    let admin = vec![
        rule(&all, "rbac.authorization.k8s.io", "roles rolebindings"),
        rule("create", "authorization.k8s.io", "localsubjectaccessreviews"),
    ];
    [
        level("view", Some("edit"), view.collect()),
        level("edit", Some("admin"), edit.collect()),
        level("admin", None, admin),
    ]
    .concat()
}

/// The gathering role, and the one that gives it its own rules.
fn level(name: &str, included_in: Option<&str>, rules: Vec<Value>) -> [Value; 2] {
    let label = |name: &str| format!("rbac.authorization.k8s.io/aggregate-to-{name}");
    let mut gathering = object("ClusterRole", name);
    gathering["aggregationRule"] = json!({"clusterRoleSelectors": [{"matchLabels": {label(name): "true"}}]});
    if let Some(next) = included_in {
        gathering["metadata"]["labels"][label(next)] = "true".into();
    }
    let mut own = role(&format!("system:aggregate-to-{name}"), &rules);
    own["metadata"]["labels"][label(name)] = "true".into();
    [gathering, own]
}
