use super::*;

const NO_CPU: &str = "0/1 nodes are available: 1 Insufficient cpu.";

#[test]
fn filters_say_why_a_node_does_not_fit() {
    let tolerating = |toleration| json!({"spec": {"tolerations": [toleration]}});
    let (cordoned, untolerated) = (json!({"spec": {"unschedulable": true}}), "1 node(s) had untolerated taint(s)");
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
    std::iter::from_fn(|| planner.next()).for_each(|decision| *loads.entry(outcome(&decision)).or_default() += 1);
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
    let why = "b>0/3 nodes are available: 1 Too many pods, 2 node(s) didn't satisfy plugin(s) [NodeAffinity].";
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
    let and = |changes| merged(big.clone(), changes);
    planner.node("n", json!({}));
    planner.pod("a", big.clone());
    planner.pod("b", big.clone());
    assert_eq!(planner.drain(), ["a>n".into(), format!("b>{NO_CPU}")]);

    planner.pod("a", and(json!({"metadata": {"labels": {"edited": "meanwhile"}}})));
    planner.pod("a", and(json!({"spec": {"nodeName": "n"}})));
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
    let binding = planner.next().unwrap();
    planner.drain();
    planner.write_failed(&binding);
    assert_eq!(planner.drain(), ["b>n"]);
    planner.delete("b");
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

#[test]
fn a_parked_pod_rests_through_changes_that_cannot_help_it() {
    let mut planner = Planner::default();
    planner.node("n", json!({}));
    planner.pod("big", merged(on("n"), requests(json!({"cpu": "2"}))));
    planner.pod("small", on("n"));
    let wants = requests(json!({"cpu": "1"}));
    planner.pod("p", wants.clone());
    let why = planner.why();
    assert_eq!(
        why,
        format!("{NO_CPU} preemption: 0/1 nodes are available: 1 No preemption victims found for incoming pod.")
    );

    let condition = json!({"type": "PodScheduled", "status": "False", "message": why});
    planner.pod("p", merged(wants, json!({"status": {"conditions": [condition]}})));
    planner.node("n", json!({"metadata": {"annotations": {"seen": "now"}}}));
    planner.delete("small");
    planner.pod("newcomer", on("n"));
    planner.observe(Planner::observe_claim, json!({"metadata": {"name": "data", "namespace": "default"}}));
    planner.observe(Planner::observe_namespace, json!({"metadata": {"name": "default", "labels": {"a": "b"}}}));
    assert_eq!(planner.drain(), NOTHING);
    planner.delete("big");
    assert_eq!(planner.drain(), ["p>n"]);
}

#[test]
fn the_heavier_node_preference_wins() {
    let prefer = |weight, zone| json!({"weight": weight, "preference": {"matchExpressions": [{"key": "zone", "operator": "In", "values": [zone]}]}});
    for (of_a, of_b, expected) in [(10, 90, "p>b1"), (90, 10, "p>a1")] {
        let mut planner = Planner::with_nodes(&["a1", "b1", "c1"]);
        let wishes = json!({PREFERRED: [prefer(of_a, "a"), prefer(of_b, "b")]});
        planner.pod("p", json!({"spec": {"affinity": {"nodeAffinity": wishes}}}));
        assert_eq!(planner.drain(), [expected]);
    }
}

#[test]
fn host_ports_clash_by_number_protocol_and_address() {
    let port = |number, protocol, ip| json!([{"hostPort": number, "protocol": protocol, "hostIP": ip}]);
    let cases = [
        (port(80, "TCP", ""), port(80, "TCP", ""), true),
        (port(80, "TCP", ""), port(81, "TCP", ""), false),
        (port(80, "TCP", ""), port(80, "UDP", ""), false),
        (port(80, "TCP", "0.0.0.0"), port(80, "TCP", "127.0.0.1"), true),
        (port(80, "TCP", "127.0.0.1"), port(80, "TCP", ""), true),
        (port(80, "TCP", "127.0.0.1"), port(80, "TCP", "127.0.0.1"), true),
        (port(80, "TCP", "127.0.0.1"), port(80, "TCP", "127.0.0.2"), false),
        (port(0, "TCP", ""), port(0, "TCP", ""), false),
    ];
    for (held, wanted, clash) in cases {
        let mut planner = Planner::with_nodes(&["a1"]);
        let sidecar = json!({"restartPolicy": "Always", "ports": held});
        planner.pod("holder", json!({"spec": {"nodeName": "a1", "initContainers": [sidecar]}}));
        planner.pod("p", json!({"spec": {"containers": [{"ports": wanted}]}}));
        if clash {
            assert!(planner.why().contains("1 node(s) didn't have free ports"), "{held} {wanted}");
            planner.delete("holder");
        }
        assert_eq!(planner.drain(), ["p>a1"], "{held} {wanted}");
    }
}
