//! Workloads outlive the supervisor, and the node recovers from losing everything.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use serde_json::json;
use skerry_e2e::{BUSYBOX, Cluster, Image, Sandbox};

use crate::manifests::{IDLE, container, is_ready, output_of, phase, pod};

const SUPERVISOR: &str = "pgrep -x skerry-super";
/// Waits for its `sleep` to be killed, twice.
const STEPS: &str = "echo one; sleep 601 & wait; echo two; sleep 602 & wait; exit 7";
/// Prints whatever pods hold on the machine.
const HELD: &str = "grep /data/node/ /proc/mounts || true; ip -brief link show type veth; \
    find /sys/fs/cgroup -type d -path '*/skerry*/*' ! -name supervisor ! -path '*/skerry-*'; \
    find data/node/tasks data/node/sandboxes data/node/pods -mindepth 1";

fn end_step(cluster: &Cluster, sleep: u32) {
    cluster.run_until(&format!("kill $(pgrep -fx 'sleep {sleep}')"), |_| true);
}

/// Every later release does this to a supervisor whose protocol it does not speak.
pub fn replace(cluster: &Cluster) {
    let mut socket = UnixStream::connect(cluster.path("data/node/supervisor.sock")).unwrap();
    writeln!(socket, "{}", json!({"Replace": {"program": cluster.path("bin/skerry")}})).unwrap();
    socket.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    let greetings = BufReader::new(socket).lines().map(Result::unwrap).filter(|line| line.starts_with(r#"{"Hello""#));
    assert_eq!(greetings.take(2).count(), 2);
}

#[test]
fn a_killed_supervisor_costs_only_the_exit_code() {
    let mut cluster = Cluster::start();
    cluster.apply(&pod("job", STEPS, json!({"restartPolicy": "Never"}), json!({})));
    cluster.run_until("kubectl logs job", |log| log == "one");
    cluster.server.stop("KILL");
    cluster.run(&format!("kill -KILL $({SUPERVISOR})"));
    end_step(&cluster, 601);
    cluster.start_again();
    cluster.run_until("kubectl logs job", |log| log == "one\ntwo");

    // This time the server is there to start another.
    cluster.run(&format!("kill -KILL $({SUPERVISOR})"));
    assert_eq!(output_of(&cluster, "next", "echo fine", json!({})), "fine");
    assert!(is_ready(&cluster.get("pod/job")));
    end_step(&cluster, 602);
    cluster.wait_for("pod/job", |pod| container(pod)["state"]["terminated"]["reason"] == "ContainerStatusUnknown");
}

#[test]
fn a_supervisor_that_becomes_another_binary_keeps_the_exit_code() {
    let mut cluster = Cluster::start();
    cluster.apply(&pod("job", STEPS, json!({"restartPolicy": "Never"}), json!({})));
    cluster.wait_for("pod/job", is_ready);
    cluster.server.stop("TERM");
    replace(&cluster);
    cluster.start_again();
    [601, 602].into_iter().for_each(|sleep| end_step(&cluster, sleep));
    cluster.wait_for("pod/job", |pod| container(pod)["state"]["terminated"]["exitCode"] == 7);
    assert_eq!(cluster.run("kubectl logs job"), "one\ntwo");
}

#[test]
fn after_a_reboot_pods_start_again_as_their_policy_says() {
    let mut cluster = Cluster::start();
    let init = json!({"initContainers": [{"name": "init", "image": BUSYBOX, "command": ["true"]}]});
    cluster.apply(&pod("service", IDLE, init, json!({})));
    cluster.apply(&pod("job", IDLE, json!({"restartPolicy": "Never"}), json!({})));
    cluster.wait_for_list("pods", |pods| pods.iter().all(is_ready));
    cluster.run_until("pgrep -cx sleep", |count| count == "2");

    cluster.server.stop("KILL");
    cluster.run(&format!("kill -KILL $({SUPERVISOR}) $(pgrep -x sh); ip link delete skerry0"));
    cluster.run("awk '/.data.node./ { print $2 }' /proc/mounts | xargs umount");
    cluster.start_again();

    let service = cluster.wait_for("pod/service", |pod| is_ready(pod) && container(pod)["restartCount"] == 1);
    assert_eq!(service["status"]["initContainerStatuses"][0]["restartCount"], 1);
    cluster.wait_for("pod/job", |pod| phase(pod) == "Failed");
    cluster.run("kubectl delete pods --all");
    cluster.run_until(HELD, str::is_empty);

    cluster.server.stop("TERM");
    cluster.run_until(&format!("{SUPERVISOR} || true"), str::is_empty);
}

#[test]
fn a_server_killed_among_starting_pods_doubles_none_and_leaks_nothing() {
    let mut cluster = Cluster::start();
    let create =
        cluster.spawn(&format!("kubectl create deployment many --replicas 12 --image {BUSYBOX} -- sh -c '{IDLE}'"));
    cluster.run("until [ -n \"$(ls data/node/tasks)\" ]; do sleep 0.005; done");
    cluster.server.stop("KILL");
    drop(create);

    cluster.start_again();
    let pods = cluster.wait_for_list("pods", |pods| pods.len() == 12 && pods.iter().all(is_ready));
    assert!(pods.iter().all(|pod| container(pod)["restartCount"] == 0));
    cluster.run_until("pgrep -cfx 'sleep 600'", |count| count == "12");
    cluster.run("kubectl delete deployment many");
    cluster.run_until(HELD, str::is_empty);
}

#[test]
fn pods_run_under_a_long_data_directory_with_punctuation() {
    let dir = format!("{}/a,b:c ü", "x".repeat(150));
    let cluster = Cluster::launch(Sandbox::sealed(), &format!("skerry server --data-dir '{dir}'")).unwrap();
    cluster.run(&format!("ln -s '{dir}' data"));
    cluster.import(BUSYBOX, &Image::busybox().unwrap()).unwrap();
    assert_eq!(output_of(&cluster, "far", "hostname", json!({})), "far");
}
