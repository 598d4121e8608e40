use super::*;
use crate::{InfoItem, ResourceRef, object::CONTAINERS};

/// Reads `NAME[<OWNER,…][=HEALTH]`. The name is also the uid.
fn nodes(description: &str) -> Vec<Node> {
    let node = |word: &str| {
        let (word, status) = word.split_once('=').map_or((word, None), |(word, status)| (word, Some(status)));
        let (name, owners) = word.split_once('<').unwrap_or((word, ""));
        let owner = |uid: &str| ResourceRef { uid: uid.into(), ..ResourceRef::default() };
        Node {
            kind: "K".into(),
            namespace: "ns".into(),
            name: name.into(),
            uid: name.into(),
            parent_refs: owners.split_terminator(',').map(owner).collect(),
            health: status.map(|status| serde_json::from_value::<HealthStatus>(status.into()).unwrap().into()),
            ..Node::default()
        }
    };
    description.split_whitespace().map(node).collect()
}

#[test]
fn each_node_is_drawn_once_below_an_owner() {
    let cases = [
        ("p<r q<r d r<d s<d z", "K/d|├─ K/r|│  ├─ K/p|│  └─ K/q|└─ K/s|K/z"),
        ("a b c<a,b", "K/a|└─ K/c|K/b"),
        ("a<gone", "K/a"),
        ("a<a", "K/a"),
        ("leaf<b a<b b<a", "K/a|└─ K/b|   └─ K/leaf"),
    ];
    for (description, expected) in cases {
        let text = Tree { nodes: nodes(description), ..Tree::default() }.draw(false);
        assert_eq!(text.lines().map(|line| line.trim_end_matches("ns").trim_end()).join("|"), expected);
    }
}

#[test]
fn the_cause_is_the_deepest_fault_below_an_unhealthy_root() {
    let cases = [
        ("d=Healthy r<d=Healthy", None),
        ("vm=Suspended", None),
        ("job=Healthy p<job=Degraded", None),
        ("d=Degraded r<d=Progressing p<r=Progressing q<r=Healthy", Some("p")),
        ("d=Progressing r<d=Progressing p<r=Progressing q<r=Degraded", Some("q")),
        ("d=Progressing r<d=Degraded", Some("r")),
        ("d=Progressing plain<d p<plain=Progressing", Some("p")),
        ("ingress=Progressing d=Progressing p<d=Progressing q<d=Progressing", Some("p")),
        ("d=Progressing p<d=Progressing map=Missing", Some("map")),
        ("a<b=Degraded b<a=Progressing", Some("b")),
    ];
    for (description, expected) in cases {
        let nodes = nodes(description);
        assert_eq!(cause::deepest(&outline(&nodes)).map(|node| &*node.name), expected, "{description}");
    }
}

#[test]
fn a_pod_at_work_is_no_cause() {
    for (containers, expected) in [("1/1", "guest"), ("0/1", "pod")] {
        let mut nodes = nodes("vm=Progressing guest<vm=Degraded pod<guest=Progressing");
        nodes[2].info = vec![InfoItem::new(STATUS_REASON, "Running"), InfoItem::new(CONTAINERS, containers)];
        assert_eq!(cause::deepest(&outline(&nodes)).unwrap().name, expected);
    }
}

#[test]
fn a_pods_reason_is_shown_and_its_message_cannot_steer_the_terminal() {
    let mut tree = Tree { nodes: nodes("web=Progressing pod<web"), orphaned_nodes: nodes("stray"), ..Tree::default() };
    tree.nodes[1].info = vec![InfoItem::new(STATUS_REASON, "CrashLoopBackOff"), InfoItem::new(RESTART_COUNT, 3)];
    tree.nodes[1].health = Some(HealthStatus::Degraded.because("a\x1b[2J\r\nb\u{9b}\u{202e}\n"));
    let expected = "\
K/web     ns  Progressing
└─ K/pod  ns  Degraded     CrashLoopBackOff (restarts: 3): a�[2J  b��

Orphans:
K/stray  ns

Cause: K/pod in ns is Degraded: CrashLoopBackOff (restarts: 3): a�[2J  b��
";
    assert_eq!(tree.draw(false), expected);
    assert!(tree.draw(true).contains("\x1b[31mDegraded"));
}

#[test]
fn a_long_chain_stays_narrow() {
    let chain = (1..20_000).map(|at| format!("{at}<{}=Degraded", at - 1)).join(" ");
    let text = Tree { nodes: nodes(&chain), ..Tree::default() }.draw(false);
    assert!(text.lines().all(|line| line.chars().count() < 80));
    assert!(text.ends_with("Cause: K/19999 in ns is Degraded\n"));
}
