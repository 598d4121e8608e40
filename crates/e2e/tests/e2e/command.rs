//! `skerry server`: what it makes, what it prints, and how it refuses to start.

use skerry_e2e::{Cluster, Isolation, Sandbox, assert_contains};

use crate::manifests::{is_ready, names};

/// Copies the binary to where any user can run it, and returns the words that run it as `nobody`.
fn as_nobody(sandbox: &Sandbox) -> &'static str {
    sandbox.run("chmod 755 .; install bin/skerry skerry; install -d -o nobody data");
    "setpriv --reuid nobody --regid nogroup --clear-groups --pdeathsig KILL ./skerry"
}

#[track_caller]
fn assert_one_line(error: &str) {
    assert_eq!(error.lines().count(), 1, "{error}");
}

#[test]
fn a_machine_with_only_loopback_gets_a_ready_node() {
    let cluster = Cluster::launch(Sandbox::sealed(), "skerry server").unwrap();
    let nodes = cluster.list("nodes");
    assert!(nodes.len() == 1 && is_ready(&nodes[0]), "{nodes:#?}");
    assert_contains!(cluster.run("kubectl get nodes -o wide"), "Ready", "10.42.0.1");
    assert_eq!(cluster.run("kubectl get --raw /readyz"), "ok");

    let greeting = cluster.server.output();
    assert_contains!(greeting, "KUBECONFIG", cluster.path("data/kubeconfig").to_str().unwrap(), "kubectl");
    assert!(greeting.lines().count() < 15, "{greeting}");
}

#[test]
fn keys_are_for_the_owner_alone() {
    let sandbox = Sandbox::for_test(Isolation::Folder);
    let command = "sh -c 'umask 0; exec skerry server --no-node --listen 127.0.0.1:0'";
    let cluster = Cluster::launch(sandbox, command).unwrap();
    let keys = cluster.run("grep -rlE 'PRIVATE KEY|client-key-data' data | xargs stat -c '%a %n'");
    assert!(keys.lines().count() > 1 && keys.lines().all(|line| line.starts_with("600 ")), "{keys}");
}

#[test]
fn flags_can_come_from_variables_and_win_over_them() {
    let variables = "SKERRY_LISTEN=127.0.0.1:7443 SKERRY_NODE_NAME=ignored";
    let cluster =
        Cluster::launch(Sandbox::sealed(), &format!("env {variables} skerry server --node-name rock")).unwrap();
    assert_contains!(cluster.run("kubectl cluster-info"), "https://127.0.0.1:7443");
    assert_eq!(names(&cluster.list("nodes")), ["rock"]);

    let cluster = Cluster::launch(Sandbox::sealed(), "env SKERRY_NO_NODE=true skerry server --data-dir other").unwrap();
    assert_eq!(cluster.run("kubectl --kubeconfig other/kubeconfig get nodes -o name"), "");
    assert!(!cluster.path("data").exists());
}

#[test]
fn sigterm_ends_the_server_cleanly_despite_an_open_watch() {
    let mut cluster = Cluster::without_node();
    let mut watch = cluster.spawn("kubectl get namespaces --watch");
    watch.wait_for("default");
    assert!(cluster.server.stop("TERM").success());
}

#[test]
fn a_busy_api_port_is_a_one_line_error() {
    let cluster = Cluster::without_node();
    let url = cluster.run("kubectl config view -o jsonpath={..server}");
    let address = url.trim_start_matches("https://");
    let error = cluster.fails(&format!("skerry server --no-node --data-dir other --listen {address}"));
    assert_one_line(&error);
    assert_contains!(error, address, "in use");
}

#[test]
fn a_busy_ingress_port_is_a_one_line_error() {
    let sandbox = Sandbox::sealed();
    let _squatter = sandbox.spawn("busybox httpd -f -p 80");
    sandbox.run_until("curl -s 127.0.0.1", |_| true);
    let error = sandbox.fails("skerry server");
    assert_one_line(&error);
    assert_contains!(error, "80", "in use", "--ingress-http-port");
}

#[test]
fn a_locked_data_directory_is_a_one_line_error_that_changes_nothing() {
    let cluster = Cluster::without_node();
    let kubeconfig = cluster.run("cat data/kubeconfig");
    let error = cluster.fails("skerry server --no-node --listen 127.0.0.1:0");
    assert_one_line(&error);
    assert_contains!(error, cluster.path("data").to_str().unwrap(), "another");
    assert_eq!(cluster.run("cat data/kubeconfig"), kubeconfig);
    cluster.run("kubectl create configmap still-works");
}

#[test]
fn a_control_plane_needs_no_root() {
    let sandbox = Sandbox::for_test(Isolation::Folder);
    let command = format!("{} server --no-node --listen 127.0.0.1:0", as_nobody(&sandbox));
    let cluster = Cluster::launch(sandbox, &command).unwrap();
    assert_eq!(cluster.run(&format!("stat -c %U /proc/{}/status", cluster.server.pid())), "nobody");
    cluster.run("kubectl create deployment web --image busybox");
    cluster.wait_for_list("pods", |pods| pods.len() == 1);
}

#[test]
fn a_node_without_root_says_so() {
    let sandbox = Sandbox::sealed();
    let error = sandbox.fails(&format!("{} server", as_nobody(&sandbox)));
    assert_contains!(error, "root", "sudo", "--no-node");
}

/// Starts a server in a sandbox from which the named programs are missing, and returns its complaint.
fn complaint_without(programs: &str) -> String {
    let hide = format!("type -ap {programs} | xargs -n1 mount --bind /dev/null");
    Sandbox::sealed().fails(&format!("{hide}; skerry server"))
}

#[test]
fn a_node_without_nft_says_how_to_get_it() {
    assert_contains!(complaint_without("nft"), "nft", "install", "nftables");
}

#[test]
fn a_node_without_a_runtime_says_how_to_get_one() {
    assert_contains!(complaint_without("crun runc"), "crun", "runc", "install");
}
