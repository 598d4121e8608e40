//! Workloads outlive the server.

use serde_json::json;
use skerry_e2e::Cluster;

use crate::manifests::{IDLE, container, is_ready, output_of, pod, serve, wait_for_answers};

#[test]
fn killing_and_restarting_the_server_restarts_no_container() {
    let mut cluster = Cluster::start();
    let service = serve(&cluster, "web", 2);
    wait_for_answers(&cluster, &service, "web", "one");
    let processes = cluster.run("busybox pidof httpd");
    let status = "kubectl get pods -l app=web -o 'jsonpath={range .items[*].status}{.podIP} {.containerStatuses}{end}'";
    let before = cluster.run(status);

    for signal in ["KILL", "TERM"] {
        cluster.server.stop(signal);
        cluster.run(&format!("curl -sSf {service}"));
        cluster.start_again();
        // A new pod shows that the node is at work again, and must not be given an address that is in use.
        let address = output_of(&cluster, &signal.to_lowercase(), "hostname -i", json!({}));
        assert!(!before.contains(&format!("{address} ")), "{address} is in use: {before}");
        wait_for_answers(&cluster, &service, "web", "one");
        assert_eq!(cluster.run("busybox pidof httpd"), processes);
        assert_eq!(cluster.run(status), before);
    }
    cluster.run("kubectl delete deployment web");
    cluster.run_until("busybox pidof httpd || true", str::is_empty);
}

#[test]
fn what_a_container_does_while_the_server_is_down_is_reported_later() {
    let mut cluster = Cluster::start();
    let script = "echo before; sleep 600 & wait; echo meanwhile; exit 7";
    cluster.apply(&pod("job", script, json!({"restartPolicy": "Never"}), json!({})));
    cluster.run_until("busybox pidof sleep", |_| true);
    cluster.server.stop("KILL");
    cluster.run("kill $(busybox pidof sleep)");
    cluster.run_until("busybox pidof sh || true", str::is_empty);

    cluster.start_again();
    cluster.wait_for("pod/job", |pod| container(pod)["state"]["terminated"]["exitCode"] == 7);
    assert_eq!(cluster.run("kubectl logs job"), "before\nmeanwhile");
}

#[test]
fn a_pod_deleted_while_the_node_was_away_is_removed() {
    let mut cluster = Cluster::start();
    cluster.apply(&pod("stale", IDLE, json!({"terminationGracePeriodSeconds": 1}), json!({})));
    cluster.wait_for("pod/stale", is_ready);
    cluster.server.stop("KILL");
    let mut control_plane = cluster.spawn("skerry server --no-node");
    control_plane.wait_for("Skerry is ready");
    cluster.run("kubectl delete pod stale --force; busybox pidof sleep");
    control_plane.stop("TERM");

    cluster.start_again();
    cluster.run_until("busybox pidof sleep || true; ip -brief link show type veth", str::is_empty);
}
