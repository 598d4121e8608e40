//! What a pod's settings do to its processes, and what it is told of those that do nothing.

use serde_json::json;
use skerry_e2e::{BUSYBOX, Cluster, Image, assert_contains};

use crate::manifests::{IDLE, container, is_ready, output_of, pod};

#[test]
fn init_containers_run_in_turn_and_a_failure_holds_the_rest() {
    let cluster = Cluster::start();
    let init = |name, script| json!({"name": name, "image": BUSYBOX, "command": ["sh", "-c", script]});
    let inits = [init("a", "echo a >>/dev/shm/turns"), init("b", "echo b >>/dev/shm/turns")];
    cluster.apply(&pod(
        "turns",
        "cat /dev/shm/turns",
        json!({"restartPolicy": "Never", "initContainers": inits}),
        json!({}),
    ));
    cluster.apply(&pod("held", IDLE, json!({"initContainers": [init("a", "exit 1")]}), json!({})));
    cluster.run_until("kubectl logs turns -c main", |log| log == "a\nb");
    cluster.run_until("kubectl get pod held", |table| table.contains("Init:CrashLoopBackOff"));
    assert_contains!(cluster.fails("kubectl logs held -c main"), "is waiting to start: PodInitializing");
}

#[test]
fn a_container_is_confined_by_default_and_further_on_request() {
    let cluster = Cluster::start();
    let script = "id -u; grep -E '^(CapBnd|NoNewPrivs)' /proc/self/status | cut -f2; touch /tmp/x && echo wrote; \
        wc -c </proc/keys; echo reopened >/dev/stdout";
    let log = output_of(&cluster, "default", script, json!({}));
    assert_eq!(log, "0\n00000000a80425fb\n0\nwrote\n0\nreopened");

    let security = json!({"securityContext": {
        "runAsUser": 1000, "readOnlyRootFilesystem": true, "allowPrivilegeEscalation": false,
        "capabilities": {"drop": ["ALL"], "add": ["KILL"]},
    }});
    let log = output_of(&cluster, "strict", &format!("exec 2>/dev/null; {script}"), security);
    assert_eq!(log, "1000\n0000000000000020\n1\n0\nreopened");
}

#[test]
fn a_field_that_is_not_honoured_is_named() {
    let cluster = Cluster::start();
    cluster.apply(&pod("held", IDLE, json!({"hostUsers": false}), json!({})));
    cluster.apply(&pod("warned", IDLE, json!({"securityContext": {"seLinuxOptions": {"role": "web"}}}), json!({})));
    cluster.wait_for_description("pod/held", &["CreateContainerConfigError", "does not support hostUsers: false"]);
    cluster.wait_for_description(
        "pod/warned",
        &["Status: Running", "UnsupportedFields", "spec.securityContext.seLinuxOptions"],
    );
}

#[test]
fn a_new_image_replaces_the_container_once_it_is_imported() {
    let cluster = Cluster::start();
    cluster.apply(&pod("web", IDLE, json!({}), json!({"imagePullPolicy": "Never"})));
    let address = cluster.wait_for("pod/web", is_ready)["status"]["podIP"].clone();
    cluster.run("kubectl set image pod/web main=localhost/later:1");
    cluster.wait_for_description("pod/web", &["Reason: ErrImageNeverPull"]);
    cluster.import("localhost/later:1", &Image::busybox().unwrap()).unwrap();
    let pod = cluster.wait_for("pod/web", |pod| is_ready(pod) && container(pod)["image"] == "localhost/later:1");
    assert_eq!((&pod["status"]["podIP"], &container(&pod)["restartCount"]), (&address, &json!(1)));
}

#[test]
fn an_exec_probe_that_hangs_is_killed() {
    let cluster = Cluster::start();
    let probe = json!({"exec": {"command": ["sleep", "700"]}, "initialDelaySeconds": 1, "periodSeconds": 1});
    cluster.apply(&pod("slow", IDLE, json!({}), json!({"readinessProbe": probe})));
    cluster.wait_for_description("pod/slow", &["Readiness probe failed: timed out after 1s", "(x2 over"]);
    cluster.run_until("pgrep -cfx 'sleep 700' || true", |count| count == "0" || count == "1");
}
