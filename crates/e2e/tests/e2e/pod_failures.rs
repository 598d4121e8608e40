//! Failures show in `kubectl describe pod` as they do upstream.

use serde_json::json;
use skerry_e2e::{Cluster, assert_contains};

use crate::manifests::{IDLE, container, is_ready, pod};

#[test]
fn a_missing_image_is_pulled_in_vain_and_backed_off_from() {
    let cluster = Cluster::start();
    cluster.apply(&pod("lost", IDLE, json!({}), json!({"image": "localhost/absent:1"})));
    let events = [r#"Failed to pull image "localhost/absent:1""#, "ErrImagePull", "Back-off pulling image"];
    cluster.wait_for_description("pod/lost", &[&["Status: Pending", "Reason: ImagePullBackOff"], &events[..]].concat());
    assert_contains!(cluster.fails("kubectl logs lost"), "is waiting to start");
}

#[test]
fn a_crashing_container_restarts_with_back_off() {
    let cluster = Cluster::start();
    cluster.apply(&pod("crash", "echo last words; exit 3", json!({}), json!({})));
    let parts = ["Reason: CrashLoopBackOff", "Reason: Error", "Exit Code: 3", "Back-off restarting failed container"];
    cluster.wait_for_description("pod/crash", &parts);
    assert!(container(&cluster.get("pod/crash"))["restartCount"].as_u64().unwrap() <= 3);
    assert_eq!(cluster.run("kubectl logs crash --previous"), "last words");
}

#[test]
fn the_restart_policy_decides_the_phase() {
    let cluster = Cluster::start();
    cluster.apply(&pod("failed", "exit 1", json!({"restartPolicy": "Never"}), json!({})));
    cluster.apply(&pod("done", "exit 0", json!({"restartPolicy": "OnFailure"}), json!({})));
    cluster.apply(&pod("retried", "exit 1", json!({"restartPolicy": "OnFailure"}), json!({})));
    cluster.wait_for("pod/retried", |pod| container(pod)["restartCount"].as_u64() > Some(0));
    cluster.wait_for_description("pod/failed", &["Status: Failed", "Exit Code: 1", "Restart Count: 0"]);
    cluster.wait_for_description("pod/done", &["Status: Succeeded", "Reason: Completed", "Restart Count: 0"]);
}

#[test]
fn a_command_that_does_not_exist_is_a_start_error() {
    let cluster = Cluster::start();
    cluster.apply(&pod("typo", "", json!({"restartPolicy": "Never"}), json!({"command": ["no-such-program"]})));
    cluster.wait_for_description("pod/typo", &["Status: Failed", "Reason: StartError", "Exit Code: 128", "not found"]);
}

#[test]
fn exceeding_the_memory_limit_is_an_oom_kill() {
    let cluster = Cluster::start();
    let limits = json!({"resources": {"limits": {"memory": "32Mi"}}});
    cluster.apply(&pod(
        "hog",
        "exec dd if=/dev/zero of=/dev/null bs=200M count=1",
        json!({"restartPolicy": "Never"}),
        limits,
    ));
    cluster.wait_for_description("pod/hog", &["Status: Failed", "Reason: OOMKilled", "Exit Code: 137"]);
}

#[test]
fn a_container_waits_for_a_missing_configmap() {
    let cluster = Cluster::start();
    let env = json!([{"name": "WORD", "valueFrom": {"configMapKeyRef": {"name": "late", "key": "word"}}}]);
    cluster.apply(&pod("needy", IDLE, json!({}), json!({"envFrom": [{"configMapRef": {"name": "late"}}], "env": env})));
    cluster.wait_for_description("pod/needy", &["CreateContainerConfigError", r#"configmap "late" not found"#]);
    cluster.run("kubectl create configmap late");
    cluster.wait_for_description("pod/needy", &["couldn't find key word in ConfigMap default/late"]);
    cluster.run(r#"kubectl patch configmap late -p '{"data": {"word": "now"}}'"#);
    cluster.wait_for("pod/needy", is_ready);
}
