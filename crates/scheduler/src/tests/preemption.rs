use super::*;

/// A node has room for 2000.
fn sized(priority: i32, milli_cpu: u32) -> Value {
    merged(requests(json!({"cpu": format!("{milli_cpu}m")})), json!({"spec": {"priority": priority}}))
}

/// Each pod's name begins with its node's zone, and is its `app` label too.
fn running(pods: &[(&str, i32, u32)]) -> Planner {
    let mut planner = Planner::with_nodes(&["a1", "b1"]);
    for (minute, (name, priority, milli_cpu)) in pods.iter().enumerate() {
        let started = json!({"status": {"startTime": format!("2025-01-01T00:{minute:02}:00Z")}});
        let placed = merged(on(&format!("{}1", &name[..1])), started);
        planner.pod(name, merged(merged(sized(*priority, *milli_cpu), app(name)), placed));
    }
    planner
}

#[test]
fn the_fewest_and_lowest_pods_go() {
    let cases: [(&[_], _, _); 7] = [
        (&[("a", 1, 2000), ("b", 2, 2000)], 1000, "a1-a"),
        (&[("ax", 1, 1000), ("ay", 2, 1000), ("b", 9, 2000)], 1000, "a1-ax"),
        (&[("ax", 1, 100), ("ay", 2, 1900), ("b", 9, 2000)], 1000, "a1-ay"),
        (&[("ax", 1, 1000), ("ay", 1, 1000), ("b", 2, 2000)], 2000, "a1-ax-ay"),
        (&[("ax", -5, 1000), ("ay", -5, 1000), ("b", -5, 2000)], 2000, "b1-b"),
        (&[("aold", 1, 1000), ("anew", 1, 1000), ("b", 9, 2000)], 1000, "a1-anew"),
        (&[("a", 1, 2000), ("b", 1, 2000)], 1000, "b1-b"),
    ];
    for (pods, milli_cpu, expected) in cases {
        let mut planner = running(pods);
        planner.pod("p", sized(5, milli_cpu));
        assert_eq!(planner.drain(), [format!("p>{expected}")], "{pods:?}");
    }
}

#[test]
fn budgets_are_respected_where_possible() {
    let cases: [(&[_], _, _); 4] = [
        (&[("a", 1, 2000), ("b", 2, 2000)], 0, "b1-b"),
        (&[("a", 1, 2000), ("b", 2, 2000)], 1, "a1-a"),
        (&[("a", 1, 1000), ("ax", 2, 1000), ("b", 9, 2000)], 0, "a1-ax"),
        (&[("a", 1, 2000), ("b", 9, 2000)], 0, "a1-a"),
    ];
    for (pods, allowed, expected) in cases {
        let mut planner = running(pods);
        let budget = json!({
            "metadata": {"namespace": "default", "name": "a"},
            "spec": {"selector": {"matchLabels": {"app": "a"}}}, "status": {"disruptionsAllowed": allowed},
        });
        planner.observe(Planner::observe_budget, budget);
        planner.pod("p", sized(5, 1000));
        assert_eq!(planner.drain(), [format!("p>{expected}")], "{pods:?}");
    }
}

#[test]
fn the_message_says_why_preemption_does_not_help() {
    let never = merged(sized(5, 1000), json!({"spec": {"preemptionPolicy": "Never"}}));
    let cases = [
        (never, "not eligible due to preemptionPolicy=Never."),
        (sized(1, 1000), "0/2 nodes are available: 2 No preemption victims found for incoming pod."),
        (sized(5, 3000), "0/2 nodes are available: 2 Preemption is not helpful for scheduling."),
        (
            sized(5, 1500),
            "0/2 nodes are available: 1 Insufficient cpu, 1 No preemption victims found for incoming pod.",
        ),
    ];
    for (pod, expected) in cases {
        let mut planner = running(&[("ax", 1, 1000), ("ay", 9, 1000), ("b", 9, 2000)]);
        planner.pod("p", pod);
        assert_eq!(planner.why(), format!("0/2 nodes are available: 2 Insufficient cpu. preemption: {expected}"));
    }
}

#[test]
fn the_room_is_held_while_the_victims_leave() {
    let mut planner = running(&[("ax", 1, 1000), ("ay", 1, 1000), ("b", 2, 2000)]);
    planner.pod("p", sized(5, 2000));
    assert_eq!(planner.drain(), ["p>a1-ax-ay"]);
    planner.delete("ax");
    assert!(planner.why().ends_with("not eligible due to a terminating pod on the nominated node."));
    planner.pod("replacement", sized(1, 1000));
    assert_eq!(planner.drain(), ["replacement>0/2 nodes are available: 2 Insufficient cpu."]);
    planner.delete("ay");
    assert_eq!(planner.drain()[0], "p>a1");
}

#[test]
fn a_nomination_outlasts_a_restart_and_ends_with_its_pod() {
    let mut planner = running(&[("b", 2, 2000)]);
    let condition = json!({"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"});
    let leaving = merged(terminating(), json!({"spec": {"nodeName": "a1"}, "status": {"conditions": [condition]}}));
    planner.pod("victim", merged(sized(3, 1000), leaving));
    planner.pod("p", merged(sized(5, 2000), json!({"status": {"nominatedNodeName": "a1"}})));
    planner.pod("q", sized(1, 1000));
    assert!(planner.why().ends_with("terminating pod on the nominated node."));
    assert!(planner.why().contains("2 Insufficient cpu"));
    planner.delete("p");
    assert_eq!(planner.drain(), ["q>a1"]);
}

#[test]
fn a_more_important_pod_takes_over_a_nomination() {
    let mut planner = running(&[("a", 1, 2000), ("b", 2, 2000)]);
    planner.pod("p", sized(5, 2000));
    assert_eq!(planner.drain(), ["p>a1-a"]);
    planner.pod("q", sized(9, 2000));
    assert_eq!(planner.drain(), ["q>a1-a", "p>b1-b"]);
}

#[test]
fn a_failed_preemption_is_tried_again() {
    let mut planner = running(&[("a", 1, 2000), ("b", 9, 2000)]);
    let pod = planner.pod("p", sized(5, 2000));
    let decision = planner.next().unwrap();
    planner.write_failed(&decision);
    planner.retry(&pod);
    assert_eq!(planner.drain(), ["p>a1-a"]);
}

#[test]
fn a_pod_is_preempted_for_any_rule_that_it_is_in_the_way_of() {
    let term = json!({"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": HOST});
    let skew = merged(term.clone(), json!({"maxSkew": 1, "minDomains": 3}));
    let rules = [
        json!({"containers": [{"ports": [{"hostPort": 80}]}]}),
        json!({"affinity": {"podAntiAffinity": {REQUIRED: [term]}}}),
        json!({"topologySpreadConstraints": [skew]}),
    ];
    for rule in rules {
        let mut planner = running(&[("abystander", 0, 100), ("bbystander", 0, 100)]);
        let web = |priority| merged(merged(sized(priority, 100), app("web")), json!({"spec": rule}));
        planner.pod("a", merged(web(2), on("a1")));
        planner.pod("b", merged(web(1), on("b1")));
        planner.pod("p", web(5));
        assert_eq!(planner.drain(), ["p>b1-b"], "{rule}");
        planner.delete("b");
        assert_eq!(planner.drain(), ["p>b1"], "{rule}");
    }
}
