use super::*;

fn spreading(changes: Value) -> Value {
    let constraint = json!({
        "maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": "web"}},
    });
    merged(app("web"), json!({"spec": {"topologySpreadConstraints": [merged(constraint, changes)]}}))
}

fn zones(outcomes: Vec<String>) -> String {
    outcomes.iter().map(|outcome| if outcome.starts_with("0/") { "-" } else { &outcome[..1] }).collect()
}

#[test]
fn zones_fill_evenly_whatever_their_size() {
    for mode in ["DoNotSchedule", "ScheduleAnyway"] {
        let mut planner = Planner::with_nodes(&["a1", "a2", "a3", "a4", "b1"]);
        planner.node("unlabelled", json!({}));
        assert_eq!(zones(planner.spread_out(6, &spreading(json!({"whenUnsatisfiable": mode})))), "aaabbb", "{mode}");
    }
}

#[test]
fn a_zone_that_cannot_be_used_counts_as_the_policies_say() {
    let zone_b = |changes| merged(json!({"metadata": {"labels": {"zone": "b", "disk": "ssd"}}}), changes);
    let (unselected, off_limits) =
        (zone_b(json!({"metadata": {"labels": {"disk": "hdd"}}})), zone_b(tainted("NoSchedule")));
    let cases = [
        (&unselected, json!({}), "aaa"),
        (&unselected, json!({"nodeAffinityPolicy": "Ignore"}), "--a"),
        (&unselected, json!({"minDomains": 2}), "--a"),
        (&off_limits, json!({}), "--a"),
        (&off_limits, json!({"maxSkew": 2}), "-aa"),
        (&off_limits, json!({"nodeTaintsPolicy": "Honor"}), "aaa"),
        (&off_limits, json!({"whenUnsatisfiable": "ScheduleAnyway"}), "aaa"),
        (&off_limits, json!({"labelSelector": null}), "aaa"),
    ];
    for (other, constraint, expected) in cases {
        let mut planner = Planner::default();
        planner.node("a1", json!({"metadata": {"labels": {"zone": "a", "disk": "ssd"}}}));
        planner.node("b1", other.clone());
        let pod = merged(spreading(constraint.clone()), json!({"spec": {"nodeSelector": {"disk": "ssd"}}}));
        assert_eq!(zones(planner.spread_out(3, &pod)), expected, "{constraint}");
    }
}

#[test]
fn only_live_peers_of_the_namespace_count() {
    let mut planner = Planner::with_nodes(&["a1"]);
    planner.node("unlabelled", json!({}));
    let peer = merged(app("web"), on("a1"));
    planner.pod("foreign", merged(peer.clone(), json!({"metadata": {"namespace": "other"}})));
    planner.pod("peer", peer.clone());
    planner.pod("p", spreading(json!({"minDomains": 2})));
    let why = "p>0/2 nodes are available: 1 node(s) didn't match pod topology spread constraints, \
               1 node(s) didn't match pod topology spread constraints (missing required label).";
    assert_eq!(planner.drain(), [why]);
    planner.pod("peer", merged(peer, terminating()));
    assert_eq!(planner.drain(), ["p>a1"]);
}

#[test]
fn the_pods_of_a_workload_or_service_spread_by_default() {
    let owned_by = |kind| json!({"metadata": {"ownerReferences": [{"kind": kind, "uid": "1", "controller": true}]}});
    let cases = [(owned_by("ReplicaSet"), "ab"), (app("web"), "ab"), (owned_by("Job"), "aa"), (app("other"), "aa")];
    for (pod, expected) in cases {
        let mut planner = Planner::with_nodes(&["a1", "b1"]);
        let service =
            json!({"metadata": {"namespace": "default", "name": "web"}, "spec": {"selector": {"app": "web"}}});
        planner.observe(Planner::observe_service, service);
        planner.pod("load", merged(on("b1"), requests(json!({"cpu": "1"}))));
        assert_eq!(zones(planner.spread_out(2, &pod)), expected, "{pod}");
    }
}
