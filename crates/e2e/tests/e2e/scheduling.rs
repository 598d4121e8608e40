//! The scheduler, against the real node.

use serde_json::json;
use skerry_e2e::Cluster;

use crate::manifests::{IDLE, condition, is_ready, phase, pod, text};

#[track_caller]
fn wait_until_unschedulable(cluster: &Cluster, what: &str, why: &str) {
    let pod = cluster.wait_for(what, |pod| condition(pod, "PodScheduled")["reason"] == "Unschedulable");
    assert_eq!(phase(&pod), "Pending");
    cluster.wait_for_description(what, &["FailedScheduling", "0/1 nodes are available", why]);
}

#[test]
fn a_pod_waits_for_requested_resources() {
    let cluster = Cluster::start();
    let cpus = text(&cluster.list("nodes")[0]["status"]["allocatable"]["cpu"]);
    let greedy = |name| pod(name, IDLE, json!({}), json!({"resources": {"requests": {"cpu": cpus}}}));
    cluster.apply(&greedy("first"));
    cluster.wait_for("pod/first", is_ready);
    cluster.apply(&greedy("second"));
    wait_until_unschedulable(&cluster, "pod/second", "Insufficient cpu");
    cluster.run("kubectl delete pod first");
    cluster.wait_for("pod/second", is_ready);
}

#[test]
fn a_pod_waits_for_a_node_that_it_selects() {
    let cluster = Cluster::start();
    cluster.apply(&pod("picky", IDLE, json!({"nodeSelector": {"disk": "ssd"}}), json!({})));
    wait_until_unschedulable(&cluster, "pod/picky", "didn't match Pod's node affinity/selector");
    cluster.run("kubectl label nodes --all disk=ssd");
    cluster.wait_for("pod/picky", is_ready);
}

#[test]
fn a_taint_keeps_off_pods_that_do_not_tolerate_it() {
    let cluster = Cluster::start();
    cluster.run("kubectl taint nodes --all team=blue:NoSchedule");
    cluster.apply(&pod("plain", IDLE, json!({}), json!({})));
    cluster.apply(&pod("blue", IDLE, json!({"tolerations": [{"key": "team", "value": "blue"}]}), json!({})));
    cluster.wait_for("pod/blue", is_ready);
    wait_until_unschedulable(&cluster, "pod/plain", "untolerated taint");
    cluster.run("kubectl taint nodes --all team-");
    cluster.wait_for("pod/plain", is_ready);
}
