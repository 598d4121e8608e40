use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use skerry_schema::Schema;

use super::{plan::*, *};
use crate::{
    action::{Action, Verb, Write},
    fixtures::*,
};

const GENERATION: &str = "deprecated.daemonset.template.generation";

/// A DaemonSet, its nodes and its dependents, to which plans are applied. Pods of the version `bad` never become ready.
#[derive(Default)]
struct World {
    set: Value,
    nodes: BTreeMap<String, Value>,
    pods: BTreeMap<String, Value>,
    revisions: BTreeMap<String, Value>,
    backoff: Backoff,
    created: usize,
    now: i64,
}

impl World {
    /// With the nodes `0`, `1` and so on.
    fn new(nodes: usize, spec: Value) -> Self {
        let base = json!({
            "selector": {"matchLabels": {"app": "web"}},
            "template": {"metadata": {"labels": {"app": "web"}}, "spec": {"hostname": "v1"}},
            "updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}},
        });
        let metadata = json!({"generation": 1, "annotations": {GENERATION: "1"}});
        let set = object("web", json!({"metadata": metadata, "spec": merged(base, &spec)}));
        let nodes = (0..nodes).map(|name| (name.to_string(), object(&name.to_string(), json!({})))).collect();
        let mut world = Self { set, nodes, ..Self::default() };
        world.settle();
        world
    }

    fn plan(&mut self) -> Vec<Action> {
        fn split<T: Projection>(all: &BTreeMap<String, Value>) -> (Vec<Arc<T>>, Vec<Arc<T>>) {
            all.values().map(parse::<T>).partition(|held| held.meta().controller().is_some())
        }
        let set = parse::<DaemonSet>(&self.set);
        let ((revisions, loose), (pods, uncontrolled)) = (split(&self.revisions), split(&self.pods));
        let taken = self.revisions.contains_key(&set.workload().next_name());
        let history = History::new(set.workload(), revisions, loose, taken);
        let nodes = self.nodes.values().map(parse).collect();
        plan(&Observed { set: &set, history, nodes, pods, uncontrolled }, &mut self.backoff, at(self.now))
    }

    fn apply(&mut self, write: &Write) {
        let mut name = write.key.name.to_string();
        if name.is_empty() {
            self.created += 1;
            name = format!("pod-{:03}", self.created);
        }
        let objects = match &*write.resource.kind {
            "Pod" => &mut self.pods,
            "ControllerRevision" => &mut self.revisions,
            _ => return self.set = merged(self.set.take(), body(write)),
        };
        let before = objects.remove(&name).unwrap_or_else(|| object(&name, json!({})));
        if !matches!(write.verb, Verb::Delete { .. }) {
            objects.insert(name, merged(before, body(write)));
        }
    }

    /// Plans until nothing changes. Returns the most pods and the fewest ready ones on the way.
    fn settle(&mut self) -> (usize, usize) {
        let (mut most, mut fewest) = (0, usize::MAX);
        for _ in 0..100 {
            let actions = self.plan();
            for write in writes(&actions) {
                self.apply(write);
                most = most.max(self.pods.len());
                fewest = fewest.min(self.pods.values().filter(|pod| parse::<PodSummary>(pod).ready).count());
            }
            if writes(&actions).is_empty() && !self.run_pods() {
                return (most, fewest);
            }
        }
        panic!("never settled: {:?}", summary(&self.plan()));
    }

    fn run_pods(&mut self) -> bool {
        let before = self.pods.clone();
        for pod in self.pods.values_mut() {
            let Some(placement) = parse::<PodSummary>(pod).placement.clone() else { continue };
            pod["spec"]["nodeName"] = json!(placement.rules.pinned_node().unwrap());
            let conditions = if pod["spec"]["hostname"] == "bad" { json!([]) } else { ready_since(self.now) };
            pod["status"] = json!({"phase": "Running", "conditions": conditions});
        }
        before != self.pods
    }

    fn roll_to(&mut self, version: &str) -> (usize, usize) {
        self.set["spec"]["template"]["spec"]["hostname"] = json!(version);
        self.settle()
    }

    fn change_first_pod(&mut self, changes: Value) {
        let pod = self.pods.values_mut().next().unwrap();
        *pod = merged(pod.take(), &changes);
    }

    /// `node:version` for each pod.
    fn placed(&self) -> String {
        joined(self.pods.values().map(|pod| format!("{}:{}", pod["spec"]["nodeName"], pod["spec"]["hostname"])))
    }

    /// `revision:version` for each revision.
    fn history(&self) -> String {
        let version = |held: &Value| held["data"]["spec"]["template"]["spec"]["hostname"].clone();
        joined(self.revisions.values().map(|held| format!("{}:{}", held["revision"], version(held))))
    }

    /// Desired, current, updated, ready, available and misscheduled.
    fn counts(&self) -> [i64; 6] {
        let status = &parse::<DaemonSet>(&self.set).status;
        [
            status.desired_number_scheduled,
            status.current_number_scheduled,
            status.updated_number_scheduled,
            status.number_ready,
            status.number_available,
            status.number_misscheduled,
        ]
    }
}

fn joined(items: impl Iterator<Item = String>) -> String {
    let mut items: Vec<_> = items.collect();
    items.sort();
    items.join(" ").replace('"', "")
}

fn rolling(surge: Value, unavailable: Value) -> Value {
    json!({"updateStrategy": {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}})
}

#[test]
fn nodes_are_chosen_by_selector_affinity_name_and_taints() {
    use template::Fit::*;
    let tainted = |key, effect| json!({"spec": {"taints": [{"key": key, "effect": effect}]}});
    let term = json!({"matchExpressions": [{"key": "disk", "operator": "Exists"}]});
    let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}});
    let (ssd, no_network) =
        (json!({"metadata": {"labels": {"disk": "ssd"}}}), "node.kubernetes.io/network-unavailable");
    let cases = [
        (json!({"nodeSelector": {"disk": "ssd"}}), ssd.clone(), Wanted),
        (json!({"nodeSelector": {"disk": "ssd"}}), json!({}), Unwanted),
        (json!({"affinity": {"nodeAffinity": required}}), ssd, Wanted),
        (json!({"affinity": {"nodeAffinity": required}}), json!({}), Unwanted),
        (json!({"nodeName": "other"}), json!({}), Unwanted),
        (json!({}), tainted("team", "PreferNoSchedule"), Wanted),
        (json!({}), tainted("team", "NoSchedule"), Tolerated),
        (json!({}), tainted("team", "NoExecute"), Unwanted),
        (json!({"tolerations": [{"key": "team"}]}), tainted("team", "NoExecute"), Wanted),
        (json!({}), tainted("node.kubernetes.io/not-ready", "NoExecute"), Wanted),
        (json!({}), tainted(no_network, "NoSchedule"), Tolerated),
        (json!({"hostNetwork": true}), tainted(no_network, "NoSchedule"), Wanted),
    ];
    for (spec, node, fit) in cases {
        let template = parse::<template::DaemonTemplate>(&json!({"spec": spec}));
        assert_eq!(template.fit(&parse(&object("n", node.clone()))), fit, "{spec} on {node}");
    }
}

#[test]
fn a_pod_is_labelled_by_its_revision_and_never_evicted_for_a_sick_node() {
    let limited = json!({"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 5});
    let world = World::new(1, json!({"template": {"spec": {"tolerations": [limited, {"key": "own"}]}}}));
    let hash = world.revisions.keys().next().unwrap().strip_prefix("web-").unwrap();
    let pod = &world.pods["pod-001"];
    let labels = json!({"app": "web", "controller-revision-hash": hash, "pod-template-generation": "1"});
    assert_eq!(pod["metadata"]["labels"], labels);
    let tolerations = pod["spec"]["tolerations"].as_array().unwrap();
    assert!(tolerations.len() == 7 && tolerations.iter().all(|each| each["tolerationSeconds"].is_null()));
}

#[test]
fn pods_follow_the_nodes() {
    let mut world = World::new(3, json!({}));
    assert_eq!((world.placed().as_str(), world.counts()), ("0:v1 1:v1 2:v1", [3, 3, 3, 3, 3, 0]));
    for (node, effect) in [("1", "NoSchedule"), ("2", "NoExecute"), ("3", "NoSchedule"), ("4", "PreferNoSchedule")] {
        world.nodes.insert(node.into(), object(node, json!({"spec": {"taints": [{"key": "k", "effect": effect}]}})));
    }
    world.settle();
    assert_eq!((world.placed().as_str(), world.counts()), ("0:v1 1:v1 4:v1", [2, 2, 2, 2, 2, 1]));

    world.nodes.remove("0");
    assert_eq!(summary(&world.plan()), ["status DaemonSet web"]);
    world.change_first_pod(json!({"spec": {"nodeName": null}}));
    assert_eq!(summary(&world.plan()), ["delete Pod pod-001"]);
}

#[test]
fn each_state_of_a_pod_has_its_answer() {
    let cases = [
        (json!({}), vec![]),
        (json!({"metadata": {"deletionTimestamp": at(30)}}), vec![]),
        (json!({"metadata": {"deletionTimestamp": at(30)}, "status": {"phase": "Failed"}}), vec!["create Pod"]),
        (json!({"status": {"phase": "Failed"}}), vec!["event FailedDaemonPod", "delete Pod pod-001"]),
        (json!({"status": {"phase": "Succeeded"}}), vec!["event SucceededDaemonPod", "delete Pod pod-001"]),
        (json!({"metadata": {"ownerReferences": null}}), vec!["confirm", "patch Pod pod-001"]),
        (json!({"metadata": {"labels": {"app": "debug"}}}), vec!["confirm", "patch Pod pod-001"]),
        (json!({"metadata": {"labels": {"controller-revision-hash": null}}}), vec![]),
        (json!({"metadata": {"labels": {"controller-revision-hash": "other"}}}), vec!["delete Pod pod-001"]),
        (json!({"spec": {"nodeName": "1"}}), vec!["delete Pod pod-002", "create Pod"]),
    ];
    for (changes, expected) in cases {
        let mut world = World::new(2, json!({}));
        world.change_first_pod(changes.clone());
        assert_eq!(summary(&world.plan()), expected, "{changes}");
    }
}

#[test]
fn failed_pods_are_replaced_ever_more_slowly_until_the_spec_changes() {
    let mut world = World::new(1, json!({}));
    let fail = |world: &mut World| {
        world.change_first_pod(json!({"status": {"phase": "Failed"}}));
        world.settle();
    };
    fail(&mut world);
    for pause in [1, 2, 4] {
        fail(&mut world);
        assert_eq!(summary(&world.plan()), [format!("recheck {pause}s")]);
        world.now += pause;
        world.settle();
    }
    world.set["metadata"]["generation"] = json!(2);
    fail(&mut world);
    assert_eq!((world.created, world.plan()), (6, vec![]));
}

#[test]
fn a_rolling_update_stays_within_surge_and_unavailability() {
    let cases = [
        (json!(0), json!(1), (5, 4)),
        (json!(0), json!("30%"), (5, 3)),
        (json!(0), json!(99), (5, 0)),
        (json!(1), json!(0), (6, 5)),
        (json!("50%"), json!(0), (8, 5)),
    ];
    for (surge, unavailable, bounds) in cases {
        let spec = rolling(surge, unavailable);
        let mut world = World::new(5, spec.clone());
        assert_eq!(world.roll_to("v2"), bounds, "{spec}");
        assert_eq!((world.placed().as_str(), world.counts()), ("0:v2 1:v2 2:v2 3:v2 4:v2", [5, 5, 5, 5, 5, 0]));
    }
}

#[test]
fn a_broken_rollout_stalls_and_yields_to_the_next() {
    let cases = [(0, 1, "0:bad 1:v1 2:v1", 2), (1, 0, "0:bad 0:v1 1:v1 2:v1", 3)];
    for (surge, unavailable, stalled, ready) in cases {
        let mut world = World::new(3, rolling(json!(surge), json!(unavailable)));
        world.roll_to("bad");
        assert_eq!(world.placed(), stalled);
        assert_eq!((world.roll_to("v3").1, world.placed().as_str()), (ready, "0:v3 1:v3 2:v3"));
    }
}

#[test]
fn min_ready_seconds_paces_a_rollout() {
    for (surge, unavailable, first, second) in
        [(0, 1, "0:v2 1:v1", "0:v2 1:v2"), (1, 0, "0:v1 0:v2 1:v1", "0:v2 1:v1 1:v2")]
    {
        let mut world =
            World::new(2, merged(rolling(json!(surge), json!(unavailable)), &json!({"minReadySeconds": 10})));
        assert_eq!(world.counts(), [2, 2, 2, 2, 0, 0]);
        world.now = 10;
        world.roll_to("v2");
        world.now = 16;
        assert_eq!((world.placed().as_str(), summary(&world.plan())), (first, vec!["recheck 4s".into()]));
        world.now = 20;
        world.settle();
        assert_eq!(world.placed(), second);
    }
}

#[test]
fn on_delete_waits_for_the_user_and_keeps_the_revisions_in_use() {
    let mut world = World::new(2, json!({"updateStrategy": {"type": "OnDelete"}, "revisionHistoryLimit": 0}));
    world.roll_to("v2");
    world.roll_to("v3");
    world.pods.pop_first();
    world.settle();
    assert_eq!((world.placed().as_str(), world.history().as_str()), ("0:v3 1:v1", "1:v1 3:v3"));
    assert_eq!(world.counts(), [2, 2, 1, 2, 2, 0]);
}

#[test]
fn history_is_limited_and_a_revisions_data_restores_it() {
    let mut world = World::new(1, json!({"revisionHistoryLimit": 2}));
    world.roll_to("v2");
    world.set["spec"]["template"]["spec"]["subdomain"] = json!("added");
    world.roll_to("v3");
    world.roll_to("v4");
    assert_eq!(world.history(), "2:v2 3:v3 4:v4");
    let second = world.revisions.values().find(|held| held["revision"] == 2).unwrap();
    let schema = Schema::builtin("apps", "v1", "DaemonSet").unwrap();
    skerry_schema::patch::strategic(&schema, &mut world.set, &second["data"]).unwrap();
    world.settle();
    assert_eq!((world.history().as_str(), world.placed().as_str()), ("3:v3 4:v4 5:v2", "0:v2"));
}

#[test]
fn an_orphaned_revision_is_adopted_and_a_foreign_namesake_is_avoided() {
    let foreign = json!({"metadata": {"ownerReferences": controlled_by("StatefulSet", "rival")}, "data": [7]});
    for (changes, revisions, collisions) in
        [(json!({"metadata": {"ownerReferences": null}}), 1, json!(null)), (foreign, 2, json!(1))]
    {
        let mut world = World::new(1, json!({}));
        world.revisions.values_mut().for_each(|held| *held = merged(held.take(), &changes));
        world.settle();
        let owners: BTreeSet<_> = world
            .revisions
            .values()
            .map(|held| held["metadata"]["ownerReferences"][0]["name"].as_str().unwrap())
            .collect();
        assert_eq!((owners.len(), &world.set["status"]["collisionCount"]), (revisions, &collisions));
        assert!(owners.contains("web"));
    }
}
