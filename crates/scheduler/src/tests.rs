use std::sync::Arc;

use serde_json::{Value, json};

use super::*;

fn merged(mut base: Value, changes: &Value) -> String {
    skerry_schema::patch::merge(&mut base, changes).unwrap();
    base.to_string()
}

fn requests(amounts: Value) -> Value {
    json!({"spec": {"containers": [{"resources": {"requests": amounts}}]}})
}

fn tainted(effect: &str) -> Value {
    json!({"spec": {"taints": [{"key": "team", "value": "a", "effect": effect}]}})
}

impl Planner {
    fn node(&mut self, name: &str, changes: Value) {
        let base = json!({"metadata": {"name": name}, "status": {"allocatable": {"cpu": "2", "memory": "4Gi", "pods": "110"}}});
        self.observe_node(&name.into(), Some(Arc::new(serde_json::from_str(&merged(base, &changes)).unwrap())));
    }

    fn pod(&mut self, name: &str, changes: Value) -> Arc<PodSummary> {
        let base = json!({"metadata": {"name": name, "uid": name}, "spec": {"schedulerName": NAME}});
        let pod: Arc<PodSummary> = Arc::new(serde_json::from_str(&merged(base, &changes)).unwrap());
        self.observe_pod(&Key::cluster(name), Some(pod.clone()));
        pod
    }

    /// `pod>node`, or `pod>reason`, for each decision that is due.
    fn drain(&mut self) -> Vec<String> {
        let describe = |Decision { pod, node, .. }| {
            format!("{}>{}", pod.metadata.name, node.map_or_else(|why| why, |n| n.to_string()))
        };
        std::iter::from_fn(|| self.next()).map(describe).collect()
    }
}

const NO_CPU: &str = "0/1 nodes are available: 1 Insufficient cpu.";

#[test]
fn filters_say_why_a_node_does_not_fit() {
    let tolerating = |toleration| json!({"spec": {"tolerations": [toleration]}});
    let (cordoned, untolerated) =
        (json!({"spec": {"unschedulable": true}}), "1 node(s) had untolerated taint {team: a}");
    let cases = [
        (json!({}), requests(json!({"cpu": "2", "memory": "4Gi"})), ""),
        (json!({}), requests(json!({"cpu": "2001m", "memory": "5Gi"})), "1 Insufficient cpu, 1 Insufficient memory"),
        (json!({}), requests(json!({"example.com/gpu": "1"})), "1 Insufficient example.com/gpu"),
        (json!({}), requests(json!({"memory": "100E"})), "1 Insufficient memory"),
        (json!({"status": {"allocatable": {"pods": "0"}}}), json!({}), "1 Too many pods"),
        (
            json!({}),
            json!({"spec": {"nodeSelector": {"disk": "ssd"}}}),
            "1 node(s) didn't match Pod's node affinity/selector",
        ),
        (json!({"metadata": {"labels": {"disk": "ssd"}}}), json!({"spec": {"nodeSelector": {"disk": "ssd"}}}), ""),
        (cordoned.clone(), json!({}), "1 node(s) were unschedulable"),
        (cordoned, tolerating(json!({"operator": "Exists"})), ""),
        (tainted("NoSchedule"), json!({}), untolerated),
        (tainted("NoExecute"), tolerating(json!({"key": "team", "value": "b"})), untolerated),
        (tainted("NoExecute"), tolerating(json!({"key": "team", "value": "a", "effect": "NoSchedule"})), untolerated),
        (tainted("NoExecute"), tolerating(json!({"key": "team", "value": "a"})), ""),
        (tainted("PreferNoSchedule"), json!({}), ""),
    ];
    for (node, pod, reasons) in cases {
        let mut planner = Planner::default();
        planner.node("n", node);
        planner.pod("p", pod.clone());
        let expected = if reasons.is_empty() { "p>n".into() } else { format!("p>0/1 nodes are available: {reasons}.") };
        assert_eq!(planner.drain(), [expected], "{pod}");
    }
}

#[test]
fn pods_spread_evenly_and_avoid_soft_taints() {
    let mut planner = Planner::default();
    (0..300).for_each(|number| planner.node(&format!("n{number}"), json!({})));
    planner.node("shunned", tainted("PreferNoSchedule"));
    (0..900).for_each(|number| drop(planner.pod(&format!("p{number}"), json!({}))));
    let mut loads = std::collections::BTreeMap::<_, usize>::new();
    std::iter::from_fn(|| planner.next()).for_each(|decision| *loads.entry(decision.node.unwrap()).or_default() += 1);
    assert!(
        !loads.contains_key("shunned") && loads.len() == 300 && loads.values().all(|load| (2..=4).contains(load)),
        "{loads:?}"
    );
}

#[test]
fn a_pinned_pod_goes_to_its_node_or_nowhere() {
    let pinned = |node| {
        let term = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]});
        let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}});
        json!({"spec": {"affinity": {"nodeAffinity": required}}})
    };
    let mut planner = Planner::default();
    planner.node("full", json!({"status": {"allocatable": {"pods": "0"}}}));
    planner.node("shunned", tainted("PreferNoSchedule"));
    planner.node("best", json!({}));
    planner.pod("a", pinned("shunned"));
    planner.pod("b", pinned("full"));
    let why = "b>0/3 nodes are available: 1 Too many pods, 2 node(s) didn't match Pod's node affinity/selector.";
    assert_eq!(planner.drain(), ["a>shunned", why]);
}

#[test]
fn higher_priority_goes_first_and_other_pods_are_left_alone() {
    let mut planner = Planner::default();
    planner.node("n", json!({}));
    planner.pod("plain", json!({}));
    planner.pod("urgent", json!({"spec": {"priority": 9}}));
    planner.pod("foreign", json!({"spec": {"schedulerName": "other"}}));
    planner.pod("gated", json!({"spec": {"schedulingGates": [{"name": "wait"}]}}));
    assert_eq!(planner.drain(), ["urgent>n", "plain>n"]);
    planner.pod("gated", json!({}));
    assert_eq!(planner.drain(), ["gated>n"]);
}

#[test]
fn an_assumed_pod_holds_its_room_until_it_ends() {
    let (mut planner, big) = (Planner::default(), requests(json!({"cpu": "1500m"})));
    let and = |changes| serde_json::from_str(&merged(big.clone(), &changes)).unwrap();
    planner.node("n", json!({}));
    planner.pod("a", big.clone());
    planner.pod("b", big.clone());
    assert_eq!(planner.drain(), ["a>n".into(), format!("b>{NO_CPU}")]);

    planner.pod("a", and(json!({"metadata": {"labels": {"edited": "meanwhile"}}})));
    planner.pod("a", and(json!({"spec": {"nodeName": "n"}})));
    planner.pod(
        "b",
        and(json!({"status": {"conditions": [{"type": "PodScheduled", "status": "False", "message": NO_CPU}]}})),
    );
    assert_eq!(planner.drain(), [""; 0]);

    planner.pod("a", and(json!({"spec": {"nodeName": "n"}, "status": {"phase": "Succeeded"}})));
    assert_eq!(planner.drain(), ["b>n"]);
}

#[test]
fn a_failed_binding_frees_the_room_and_is_retried() {
    let (mut planner, big) = (Planner::default(), requests(json!({"cpu": "2"})));
    planner.node("n", json!({}));
    let first = planner.pod("a", big.clone());
    planner.pod("b", big);
    planner.drain();
    planner.binding_failed(&first);
    assert_eq!(planner.drain(), ["b>n"]);
    planner.observe_pod(&Key::cluster("b"), None);
    planner.retry(&first);
    assert_eq!(planner.drain(), ["a>n"]);
}

#[test]
fn a_parked_pod_is_tried_again_when_it_or_a_node_changes() {
    let mut planner = Planner::default();
    planner.pod("p", json!({}));
    assert_eq!(planner.drain(), ["p>no nodes available to schedule pods"]);
    planner.node("n", tainted("NoSchedule"));
    assert!(planner.drain()[0].contains("untolerated"));
    planner.pod("p", json!({"spec": {"tolerations": [{"operator": "Exists"}]}}));
    assert_eq!(planner.drain(), ["p>n"]);
}

#[test]
fn pods_count_against_a_node_that_registers_later() {
    let mut planner = Planner::default();
    planner.pod("early", json!({"spec": {"nodeName": "n", "overhead": {"cpu": "2"}}}));
    planner.node("n", json!({}));
    planner.pod("p", requests(json!({"cpu": "1m"})));
    assert_eq!(planner.drain(), [format!("p>{NO_CPU}")]);
}
