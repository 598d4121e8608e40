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

#[test]
fn an_important_pod_displaces_a_running_one() {
    let cluster = Cluster::start();
    let node = cluster.list("nodes").remove(0);
    let all_cpu = json!({"resources": {"requests": {"cpu": node["status"]["allocatable"]["cpu"]}}});
    cluster.run("kubectl create priorityclass urgent --value 10");
    cluster.run("kubectl create priorityclass polite --value 5 --preemption-policy Never");
    // It ignores SIGTERM, and so stays in sight until it is told to end.
    let stubborn = json!({"terminationGracePeriodSeconds": 600});
    cluster.apply(&pod("victim", "sleep 600", stubborn, all_cpu.clone()));
    cluster.apply(&pod("bystander", IDLE, json!({}), json!({})));
    cluster.wait_for("pod/victim", is_ready);

    cluster.apply(&pod("polite", IDLE, json!({"priorityClassName": "polite"}), all_cpu.clone()));
    wait_until_unschedulable(&cluster, "pod/polite", "not eligible due to preemptionPolicy=Never");
    assert!(cluster.get("pod/victim")["metadata"]["deletionTimestamp"].is_null());

    cluster.apply(&pod("urgent", IDLE, json!({"priorityClassName": "urgent"}), all_cpu));
    let urgent = cluster.wait_for("pod/urgent", |pod| pod["status"]["nominatedNodeName"] == node["metadata"]["name"]);
    let victim = cluster.wait_for("pod/victim", |pod| pod["metadata"]["deletionTimestamp"].is_string());
    assert_eq!(condition(&victim, "DisruptionTarget")["reason"], "PreemptionByScheduler");
    cluster.wait_for_description("pod/victim", &[&format!("Preempted by pod {}", text(&urgent["metadata"]["uid"]))]);

    cluster.run("kubectl delete pod victim --grace-period 1");
    cluster.wait_for("pod/urgent", is_ready);
    cluster.wait_for("pod/bystander", is_ready);
    assert!(cluster.get("pod/polite")["spec"]["nodeName"].is_null());
}
