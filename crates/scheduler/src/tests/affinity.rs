use super::*;

const NEAR: &str = "podAffinity";
const APART: &str = "podAntiAffinity";

fn term(app: &str, key: &str) -> Value {
    json!({"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key})
}

fn requiring(side: &str, terms: &[Value]) -> Value {
    json!({"spec": {"affinity": {side: {REQUIRED: terms}}}})
}

fn preferring(side: &str, term: Value) -> Value {
    json!({"spec": {"affinity": {side: {PREFERRED: [{"weight": 50, "podAffinityTerm": term}]}}}})
}

#[test]
fn a_pod_waits_for_company_and_joins_its_domain() {
    let mut planner = Planner::with_nodes(&["a1", "b1", "b2"]);
    planner.pod("p", requiring(NEAR, &[term("db", "zone")]));
    assert_eq!(planner.drain(), ["p>0/3 nodes are available: 3 node(s) didn't match pod affinity rules."]);
    planner.pod("db", on("b1"));
    assert_eq!(planner.drain(), NOTHING);
    planner.pod("db", merged(on("b1"), app("db")));
    assert_eq!(planner.drain(), ["p>b2"]);
}

#[test]
fn one_pod_must_meet_all_required_terms() {
    let mut planner = Planner::with_nodes(&["a1"]);
    planner.pod("db", merged(on("a1"), app("db")));
    planner.pod("cache", merged(on("a1"), app("cache")));
    planner.pod("p", requiring(NEAR, &[term("db", HOST), term("cache", HOST)]));
    assert!(planner.why().contains("didn't match pod affinity rules"));
}

#[test]
fn the_first_of_a_group_starts_anywhere_with_the_key_and_the_rest_follow() {
    let mut planner = Planner::with_nodes(&["a1", "b1", "c1"]);
    planner.node("unlabelled", json!({"status": {"allocatable": {"cpu": "64"}}}));
    let mut nodes = planner.spread_out(4, &merged(app("web"), requiring(NEAR, &[term("web", "zone")])));
    nodes.dedup();
    assert!(matches!(&nodes[..], [node] if node.len() == 2), "{nodes:?}");
}

#[test]
fn anti_affinity_keeps_one_pod_to_a_domain() {
    let mut planner = Planner::with_nodes(&["a1", "b1"]);
    let refused = "0/2 nodes are available: 2 node(s) didn't match pod anti-affinity rules.";
    let pod = merged(app("web"), requiring(APART, &[term("web", HOST)]));
    assert_eq!(planner.spread_out(3, &pod), [refused, "a1", "b1"]);
    planner.pod("p0", merged(pod, on("a1")));
    planner.delete("p1");
    assert_eq!(planner.drain(), ["p2>b1"]);
}

#[test]
fn the_anti_affinity_of_a_running_pod_binds_newcomers() {
    let mut planner = Planner::with_nodes(&["a1", "a2"]);
    planner.pod("loner", merged(on("a1"), requiring(APART, &[term("web", "zone")])));
    planner.pod("p", app("web"));
    planner.pod("q", app("other"));
    let refused = "p>0/2 nodes are available: 2 node(s) didn't satisfy existing pods anti-affinity rules.";
    assert_eq!(planner.drain(), [refused, "q>a2"]);
    planner.delete("loner");
    assert_eq!(planner.drain(), ["p>a1"]);
}

#[test]
fn a_term_looks_in_its_own_listed_or_selected_namespaces() {
    let cases = [
        (json!({}), false),
        (json!({"namespaces": ["data"]}), true),
        (json!({"namespaces": ["third"]}), false),
        (json!({"namespaceSelector": {}}), true),
        (json!({"namespaceSelector": {"matchLabels": {"team": "a"}}}), true),
        (json!({"namespaceSelector": {"matchLabels": {"team": "b"}}}), false),
        (json!({"namespaceSelector": {"matchLabels": {"team": "b"}}, "namespaces": ["data"]}), true),
        (json!({"namespaceSelector": {}, "labelSelector": null}), false),
    ];
    for (scope, found) in cases {
        let mut planner = Planner::with_nodes(&["a1"]);
        planner.observe(Planner::observe_namespace, json!({"metadata": {"name": "data", "labels": {"team": "a"}}}));
        planner.pod("db", merged(on("a1"), json!({"metadata": {"namespace": "data", "labels": {"app": "db"}}})));
        planner.pod("p", requiring(NEAR, &[merged(term("db", HOST), scope.clone())]));
        assert_eq!(planner.drain() == ["p>a1"], found, "{scope}");

        planner.observe(Planner::observe_namespace, json!({"metadata": {"name": "data", "labels": {"team": "b"}}}));
        let now_found = !found && scope["namespaceSelector"]["matchLabels"]["team"] == "b";
        assert_eq!(planner.drain() == ["p>a1"], now_found, "{scope}");
    }
}

#[test]
fn preferences_draw_and_repel_in_both_directions() {
    // Without them, the pod would go to the other node, which has less to do.
    let cases = [
        (json!({}), preferring(NEAR, term("db", HOST)), "a1"),
        (json!({}), preferring(APART, term("db", HOST)), "b1"),
        (preferring(NEAR, term("web", HOST)), json!({}), "a1"),
        (preferring(APART, term("web", HOST)), json!({}), "b1"),
        (requiring(NEAR, &[term("web", HOST)]), json!({}), "a1"),
    ];
    for (of_db, of_web, expected) in cases {
        let mut planner = Planner::with_nodes(&["a1", "b1"]);
        planner.pod("load", merged(on(expected), requests(json!({"cpu": "1"}))));
        planner.pod("db", merged(merged(on("a1"), app("db")), of_db.clone()));
        planner.pod("p", merged(app("web"), of_web.clone()));
        assert_eq!(planner.drain(), [format!("p>{expected}")], "{of_db} {of_web}");
    }
}
