use std::{convert::Infallible, time::Duration};

use futures::{FutureExt, StreamExt};
use itertools::Itertools;
use parking_lot::Mutex;
use serde_json::json;

use super::*;
use crate::{Node, object::tests::object};

/// A cache that is filled by hand, with the application `app`.
struct Bench {
    live: Live,
    told: Arc<Mutex<usize>>,
    version: u64,
}

fn app() -> Key {
    Key::new("argocd", "app")
}

fn scope(desired: &[(&str, &str, &str)]) -> Scope {
    Scope {
        instance: "app".into(),
        desired: desired
            .iter()
            .map(|(group, kind, name)| (ObjectId::new(group, kind, "ns", name), "v1".into()))
            .collect(),
        namespace: "ns".into(),
        permits: Arc::new(|id| &*id.kind != "Forbidden"),
        orphans: Some(Arc::new(|id| &*id.name == "ignored")),
    }
}

fn owners(uids: &str) -> String {
    let references =
        uids.split(',').map(|uid| format!("{{apiVersion: extensions/v1beta1, kind: Deployment, uid: '{uid}'}}"));
    format!("metadata: {{ownerReferences: [{}]}}", references.format(", "))
}

fn tracked(id: &str) -> String {
    format!("metadata: {{annotations: {{argocd.argoproj.io/tracking-id: '{id}'}}}}")
}

fn pod(cpu: &str, phase: &str) -> String {
    let container = format!("{{image: img, resources: {{requests: {{cpu: {cpu}}}}}}}");
    format!("spec: {{nodeName: host, containers: [{container}]}}, status: {{phase: {phase}}}")
}

fn names(nodes: &[Node]) -> String {
    nodes.iter().map(|node| &node.name).join(" ")
}

impl Bench {
    fn new(desired: &[(&str, &str, &str)]) -> Self {
        let no_server = |_| std::future::pending::<Result<http::Response<kube::client::Body>, Infallible>>();
        let told = Arc::<Mutex<usize>>::default();
        let counter = told.clone();
        let client = kube::Client::new(tower::service_fn(no_server), "default");
        let live = Live::new(client, Box::new(move |_| *counter.lock() += 1));
        live.declare(&app(), scope(desired));
        Self { live, told, version: 0 }
    }

    fn put(&mut self, title: &str, fields: &str) -> ObjectId {
        self.version += 1;
        let mut object = object(title, fields);
        object.meta.resource_version = self.version;
        let object = Arc::new(object);
        self.live.shared.apply(&object.id, Some(&object));
        object.id.clone()
    }

    fn remove(&self, id: &ObjectId) {
        self.live.shared.apply(id, None);
    }

    fn tree(&self) -> Tree {
        self.live.tree(&app(), &Filter::default()).unwrap()
    }

    /// Whether the controller has been called since the last time, once the summaries are checked.
    async fn was_told(&self) -> bool {
        let _idle = tokio::time::timeout(Duration::from_secs(1), self.live.shared.check_summaries()).await;
        std::mem::take(&mut *self.told.lock()) > 0
    }
}

/// The clock is paused, so the time runs out only when nothing else can happen.
async fn next(trees: &mut BoxStream<'static, Tree>) -> Option<Tree> {
    tokio::time::timeout(Duration::from_secs(1), trees.next()).await.ok().flatten()
}

#[tokio::test]
async fn a_tree_has_its_roots_and_their_permitted_descendants() {
    let mut bench =
        Bench::new(&[("extensions", "Deployment", "web"), ("", "ConfigMap", "absent"), ("", "Endpoints", "e")]);
    bench.put("apps/v1 Deployment ns/web", &tracked("app:extensions/Deployment:ns/web"));
    bench.put("apps/v1 ReplicaSet ns/set", &owners("web,gone"));
    bench.put("v1 Secret far/extra", &tracked("app:/Secret:far/extra"));
    bench.put("v1 Secret far/copy", &tracked("app:/Secret:far/extra"));
    bench.put("v1 Secret far/foreign", &owners("web"));
    bench.put("v1 Forbidden ns/hidden", &owners("web"));
    bench.put("v1 Secret ns/below", &owners("hidden"));
    let tree = bench.tree();
    assert_eq!(names(&tree.nodes), "absent extra web set");
    let absent =
        r#"{"version":"v1","kind":"ConfigMap","namespace":"ns","name":"absent","health":{"status":"Missing"}}"#;
    assert_eq!(serde_json::to_string(&tree.nodes[0]).unwrap(), absent);
    let parents = json!([
        {"group": "apps", "version": "v1", "kind": "Deployment", "namespace": "ns", "name": "web", "uid": "web"},
        {"group": "extensions", "version": "v1beta1", "kind": "Deployment", "uid": "gone"},
    ]);
    assert_eq!(json!(tree.nodes[3].parent_refs), parents);
    assert_eq!(bench.live.tracked("app").iter().map(|object| &object.id.name).join(" "), "extra web");
}

#[tokio::test]
async fn claims_and_tokens_have_implied_parents() {
    let mut bench = Bench::new(&[("apps", "StatefulSet", "db"), ("", "ServiceAccount", "robot")]);
    bench.put("v1 PersistentVolumeClaim ns/data-db-0", "");
    bench.put("v1 PersistentVolumeClaim ns/data-db-old", "");
    let set = bench.put("apps/v1 StatefulSet ns/db", "spec: {volumeClaimTemplates: [{metadata: {name: data}}]}");
    bench.put("v1 ServiceAccount ns/robot", "");
    let account = "kubernetes.io/service-account.name: robot, kubernetes.io/service-account.uid: robot";
    bench.put(
        "v1 Secret ns/token",
        &format!("type: kubernetes.io/service-account-token, metadata: {{annotations: {{{account}}}}}"),
    );
    let tree = bench.tree();
    let edges =
        tree.nodes.iter().flat_map(|node| node.parent_refs.iter().map(|up| format!("{}<{}", node.name, up.name)));
    assert_eq!(edges.collect_vec(), ["data-db-0<db", "token<robot"]);
    assert_eq!(names(&tree.orphaned_nodes), "data-db-old");
    bench.remove(&set);
    assert_eq!(names(&bench.tree().orphaned_nodes), "data-db-0 data-db-old");
}

#[tokio::test]
async fn cycles_and_long_chains_end() {
    const LENGTH: usize = 5000;
    let mut bench = Bench::new(&[("", "Link", "0")]);
    for at in (0..LENGTH).rev() {
        bench.put(&format!("v1 Link ns/{at}"), &owners(&format!("{at},{}", (at + LENGTH - 1) % LENGTH)));
    }
    assert_eq!(bench.tree().nodes.len(), LENGTH);
}

#[tokio::test(start_paused = true)]
async fn orphans_belong_to_no_existing_application() {
    let mut bench = Bench::new(&[("", "Secret", "own")]);
    for title in
        ["Secret ns/own", "Secret ns/ignored", "Secret far/away", "Forbidden ns/f", "ServiceAccount ns/default"]
    {
        bench.put(&format!("v1 {title}"), "");
    }
    bench.put("v1 Secret ns/theirs", &tracked("team_other:/Secret:ns/theirs"));
    bench.put("v1 Secret ns/child", &owners("theirs"));
    bench.was_told().await;
    assert_eq!(names(&bench.tree().orphaned_nodes), "child theirs");
    let other = bench.put("argoproj.io/v1alpha1 Application team/other", "");
    assert!(bench.was_told().await && bench.tree().orphaned_nodes.is_empty());
    bench.remove(&other);
    assert!(bench.was_told().await && bench.live.summary(&app()).orphans == 2);
}

#[tokio::test(start_paused = true)]
async fn the_controller_hears_of_roots_and_summaries_but_not_of_churn() {
    let mut bench = Bench::new(&[("apps", "Deployment", "web")]);
    let child = |phase| format!("{}, {}", owners("web"), pod("1", phase));
    let steps = [
        ("apps/v1 Deployment ns/web", String::new(), true),
        ("apps/v1 Deployment ns/web", "status: {collisionCount: 1}".into(), false),
        ("apps/v1 Deployment ns/web", "status: {replicas: 1}".into(), true),
        ("apps/v1 Deployment ns/web", "status: {replicas: 1}, spec: {minReadySeconds: 1}".into(), true),
        ("v1 Pod ns/p", child("Pending"), true),
        ("v1 Pod ns/p", child("Running"), false),
        ("v1 Pod ns/same-image", child("Running"), false),
        ("v1 Pod far/neighbour", pod("1", "Running"), false),
    ];
    for (title, fields, expected) in steps {
        bench.put(title, &fields);
        assert_eq!(bench.was_told().await, expected, "{title} {fields}");
    }
    assert_eq!(bench.live.summary(&app()).images, ["img"]);
}

#[tokio::test(start_paused = true)]
async fn a_host_follows_its_node_and_the_neighbours() {
    let mut bench = Bench::new(&[("", "Pod", "p"), ("", "Pod", "done")]);
    bench.put("v1 Pod ns/p", &pod("100m", "Running"));
    bench.put("v1 Pod ns/done", &pod("20m", "Succeeded"));
    let mut trees = bench.live.watch(&app(), Filter::default());
    assert!(next(&mut trees).await.unwrap().hosts.is_empty());

    bench.live.set_node_labels(vec!["zone".into(), "unset".into()]);
    assert_eq!(next(&mut trees).await, None);
    let status = "capacity: {cpu: 2, pods: 9}, nodeInfo: {swap: {capacity: 5}, runningInUserNamespace: false}";
    bench.put("v1 Node host", &format!("metadata: {{labels: {{zone: a, rack: b}}}}, status: {{{status}}}"));
    let host = json!(next(&mut trees).await.unwrap().hosts[0]);
    assert_eq!(host["resourcesInfo"], json!([{"resourceName": "cpu", "requestedByApp": 120, "capacity": 2000}]));
    let info = &host["systemInfo"];
    let rest = json!([host["labels"], info["swap"], info["runningInUserNamespace"], info["bootID"]]);
    assert_eq!(rest, json!([{"zone": "a"}, {"capacity": 5}, false, ""]));

    for (phase, expected) in [("Running", 1000), ("Failed", 0)] {
        bench.put("v1 Pod far/neighbour", &pod("1", phase));
        assert_eq!(next(&mut trees).await.unwrap().hosts[0].resources_info[0].requested_by_neighbors, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stream_gives_the_newest_filtered_tree_until_its_application_is_forgotten() {
    let mut bench = Bench::new(&[]);
    bench.live.forget(&app());
    let mut trees = bench.live.watch(&app(), Filter { kind: "Pod".into(), ..Filter::default() });
    assert_eq!(next(&mut trees).await, None);
    bench.live.declare(&app(), scope(&[("", "Secret", "root")]));
    assert_eq!(next(&mut trees).await, Some(Tree::default()));
    bench.put("v1 Secret ns/root", "");
    assert_eq!(next(&mut trees).await, None);

    let first = bench.put("v1 Pod ns/a", &owners("root"));
    assert_eq!(names(&trees.next().now_or_never().flatten().expect("a lone change waits for nothing").nodes), "a");
    bench.put("v1 Pod ns/b", &owners("root"));
    assert!(trees.next().now_or_never().is_none());
    bench.put("v1 Pod ns/c", &owners("root"));
    bench.remove(&first);
    assert_eq!(names(&next(&mut trees).await.unwrap().nodes), "b c");
    assert_eq!(next(&mut trees).await, None);
    bench.put("v1 Pod ns/b", &owners("another"));
    assert_eq!(names(&next(&mut trees).await.unwrap().nodes), "c");

    bench.live.forget(&app());
    assert_eq!(trees.next().await, None);
}
