//! The Deployment, ReplicaSet and endpoints controllers, with real pods.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use skerry_e2e::{Cluster, Process, assert_contains};

use crate::manifests::{deployment, is_ready, names, serve, text};

/// Prints a line for each change of a pod: the event, its name, its version, and whether it is ready and terminating.
fn watch_pods(cluster: &Cluster) -> Process {
    let fields = r#"{.type},{.object.metadata.name},{.object.spec.containers[0].env[0].value},"#.to_owned()
        + r#"{.object.status.containerStatuses[0].ready},{.object.status.phase},{.object.metadata.deletionTimestamp}"#;
    let mut watch =
        cluster.spawn(&format!(r#"kubectl get pods -w --output-watch-events -o 'jsonpath={fields}{{"\n"}}'"#));
    watch.wait_for("ADDED");
    watch
}

struct PodState {
    version: String,
    ready: bool,
    ended: bool,
    terminating: bool,
}

/// Rolls `web` to version two, and calls `check` with the pods after every change, from the first new pod on.
fn roll(cluster: &Cluster, check: impl Fn(&[&PodState])) {
    let mut watch = watch_pods(cluster);
    let old = names(&cluster.list("pods"));
    cluster.run("kubectl set env deployment/web VERSION=two; kubectl rollout status deployment/web");
    old.iter().for_each(|name| watch.wait_for(&format!("DELETED,{name}")));
    watch.wait_for(",two,true");
    watch.stop("TERM");
    let mut pods = BTreeMap::new();
    for line in watch.output().lines() {
        let [event, name, version, ready, phase, deleted_at] = line.split(',').collect::<Vec<_>>()[..] else {
            continue;
        };
        let (ready, terminating) = (ready == "true", !deleted_at.is_empty());
        let ended = event == "DELETED" || matches!(phase, "Succeeded" | "Failed");
        pods.insert(name.to_owned(), PodState { version: version.into(), ready, ended, terminating });
        if pods.values().any(|pod| pod.version == "two") {
            check(&pods.values().filter(|pod| !pod.ended).collect::<Vec<_>>());
        }
    }
}

fn start_with_strategy(strategy: Value) -> Cluster {
    let cluster = Cluster::start();
    let mut manifest: Value = serde_json::from_str(&deployment("web", 3)).unwrap();
    manifest["spec"]["strategy"] = strategy;
    cluster.apply(&manifest.to_string());
    cluster.run("kubectl rollout status deployment/web");
    cluster
}

#[test]
fn a_rolling_update_stays_within_surge_and_unavailability() {
    let cluster = start_with_strategy(json!({"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}));
    roll(&cluster, |pods| {
        let active = || pods.iter().filter(|pod| !pod.terminating);
        assert!(active().count() <= 4, "more pods than the surge allows");
        assert!(active().filter(|pod| pod.ready).count() >= 3, "fewer ready pods than wanted");
    });
    assert_contains!(cluster.run("kubectl rollout history deployment/web"), "\n1 ", "\n2 ");
    cluster.wait_for_description(
        "deployment/web",
        &["3 desired | 3 updated | 3 total | 3 available", "ScalingReplicaSet"],
    );
}

#[test]
fn recreate_never_runs_two_versions() {
    let cluster = start_with_strategy(json!({"type": "Recreate"}));
    roll(&cluster, |pods| assert!(pods.iter().all(|pod| pod.version == "two"), "an old pod ran beside a new one"));
}

#[test]
fn a_broken_rollout_keeps_the_old_pods_and_can_be_undone() {
    let cluster = start_with_strategy(json!({}));
    let old = names(&cluster.list("pods"));
    cluster.run("kubectl set image deployment/web main=localhost/absent:1");
    cluster.run_until("kubectl get pods", |table| table.contains("ErrImagePull") || table.contains("ImagePullBackOff"));
    cluster.run("kubectl rollout undo deployment/web; kubectl rollout status deployment/web");
    cluster.wait_for_list("pods", |pods| names(pods) == old && pods.iter().all(is_ready));
}

#[test]
fn a_replicaset_replaces_releases_and_adopts_pods() {
    let cluster = Cluster::without_node();
    cluster.apply(&deployment("web", 2).replace("Deployment", "ReplicaSet"));
    let first = names(&cluster.wait_for_list("pods", |pods| pods.len() == 2));
    cluster.run(&format!("kubectl delete pod {}; kubectl label pod {} app-", first[0], first[1]));
    cluster.wait_for_list("pods -l app=web", |pods| pods.len() == 2);
    let released = format!("pod/{}", first[1]);
    cluster.wait_for(&released, |pod| pod["metadata"]["ownerReferences"].is_null());

    cluster.run(&format!("kubectl label {released} app=web"));
    let owned = |pod: &Value| pod["metadata"]["ownerReferences"][0]["name"] == "web";
    cluster.wait_for_list("pods", |pods| pods.len() == 2 && pods.iter().all(owned));
}

#[test]
fn endpoint_slices_follow_the_pods() {
    let cluster = Cluster::start();
    serve(&cluster, "web", 1);
    for replicas in [3, 2] {
        cluster.run(&format!("kubectl scale deployment web --replicas {replicas}"));
        let pods = cluster.wait_for_list("pods", |pods| pods.len() == replicas && pods.iter().all(is_ready));
        let mut addresses: Vec<_> = pods.iter().map(|pod| text(&pod["status"]["podIP"]) + " true").collect();
        addresses.sort();
        let format = r#"{range .items[*].endpoints[*]}{.addresses[0]} {.conditions.ready}{"\n"}{end}"#;
        let script = format!(
            "kubectl get endpointslices -l kubernetes.io/service-name=web -o 'jsonpath={format}' | LC_ALL=C sort"
        );
        cluster.run_until(&script, |endpoints| endpoints == addresses.join("\n"));
    }
    assert_eq!(cluster.list("endpointslices -l kubernetes.io/service-name=web")[0]["ports"][0]["port"], 8080);
    cluster.run("kubectl delete service web");
    cluster.wait_until_gone("endpointslices -l kubernetes.io/service-name=web");
}
