//! What a container gets, and how it lives and ends.

use serde_json::json;
use skerry_e2e::{BUSYBOX, Cluster, Image, assert_contains};

use crate::manifests::{IDLE, SERVE, container, is_ready, output_of, phase, pod, text};

/// Bash for a path in the root of the container whose environment has `MARK=name`, through its oldest process.
fn file_in(name: &str, path: &str) -> String {
    format!(
        r#""$(dirname "$(grep -lsz '^MARK={name}$' /proc/[0-9]*/environ | sort -V | sed -n 1p || true)")"/root{path}"#
    )
}

#[test]
fn a_running_pod_has_a_truthful_status_and_events() {
    let cluster = Cluster::start();
    cluster.apply(&pod("web", SERVE, json!({}), json!({})));
    let pod = cluster.wait_for("pod/web", is_ready);
    assert_eq!((phase(&pod), &pod["status"]["hostIP"]), ("Running", &json!("10.42.0.1")));
    assert!(container(&pod)["state"]["running"]["startedAt"].is_string(), "{pod:#}");
    cluster.run_until(&format!("curl -sS {}:8080", text(&pod["status"]["podIP"])), |page| page == "web");
    cluster.wait_for_description("pod/web", &["QoS Class: BestEffort", "Scheduled", "Pulled", "Created", "Started"]);
}

#[test]
fn env_command_and_args_reach_the_process() {
    let cluster = Cluster::start();
    cluster.run(
        "kubectl create configmap map --from-literal k=mapped; kubectl create secret generic s --from-literal k=hidden",
    );
    let env = json!([
        {"name": "PLAIN", "value": "a 'b' ü"},
        {"name": "MAPPED", "valueFrom": {"configMapKeyRef": {"name": "map", "key": "k"}}},
        {"name": "HIDDEN", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}},
        {"name": "SELF", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
    ]);
    let fields = json!({"env": env, "args": ["sh", "$(PLAIN)", "$$(PLAIN)"], "workingDir": "/tmp"});
    let log = output_of(&cluster, "env", r#"echo "$1|$2|$MAPPED|$HIDDEN|$SELF|$PWD|$PATH""#, fields);
    assert_eq!(log, "a 'b' ü|$(PLAIN)|mapped|hidden|env|/tmp|/bin");
}

#[test]
fn the_image_supplies_what_the_pod_leaves_out() {
    let cluster = Cluster::start();
    let mut image = Image::busybox().unwrap();
    image.settings = json!({"Entrypoint": ["/bin/echo", "entry"], "Cmd": ["default"]});
    cluster.import("localhost/echo:1", &image).unwrap();
    let cases = [
        ("neither", json!(null), json!(null), "entry default"),
        ("args", json!(null), json!(["given"]), "entry given"),
        ("command", json!(["/bin/echo", "own"]), json!(null), "own"),
    ];
    for (name, command, args, expected) in cases {
        let fields = json!({"image": "localhost/echo:1", "command": command, "args": args});
        assert_eq!(output_of(&cluster, name, "", fields), expected);
    }
}

#[test]
fn each_pod_has_its_own_root_processes_and_network() {
    let cluster = Cluster::start();
    let script = "echo $$$$ $HOSTNAME; ls /bin/vi /tmp; grep -c '^overlay / ' /proc/mounts; ls /sys/class/net; rm /bin/vi; touch /tmp/a";
    for name in ["first", "second"] {
        assert_eq!(output_of(&cluster, name, script, json!({})), format!("1 {name}\n/bin/vi\n\n/tmp:\n1\neth0\nlo"));
    }
}

#[test]
fn containers_of_one_pod_share_loopback() {
    let cluster = Cluster::start();
    let fetch = format!("until wget -qO- 127.0.0.1:8080 2>/dev/null; do sleep 0.1; done; {IDLE}");
    let runs = |name, script: &str| json!({"name": name, "image": BUSYBOX, "command": ["sh", "-c", script]});
    cluster.apply(&pod("pair", "", json!({"containers": [runs("server", SERVE), runs("client", &fetch)]}), json!({})));
    cluster.run_until("kubectl logs pair -c client", |log| log == "pair");
}

#[test]
fn limits_become_the_containers_cgroup_settings() {
    let cluster = Cluster::start();
    let script = "cd /sys/fs/cgroup; cat memory.max cpu.max 2>/dev/null || \
                  cat memory/memory.limit_in_bytes cpu*/cpu.cfs_quota_us cpu*/cpu.cfs_period_us";
    let log =
        output_of(&cluster, "limited", script, json!({"resources": {"limits": {"cpu": "250m", "memory": "64Mi"}}}));
    let mut values: Vec<_> = log.split_whitespace().collect();
    values.dedup();
    assert_eq!(values, ["67108864", "25000", "100000"]);
    assert_eq!(cluster.get("pod/limited")["status"]["qosClass"], "Guaranteed");
}

#[test]
fn readiness_follows_each_kind_of_probe() {
    let cluster = Cluster::start();
    let probes = [
        ("exec", json!({"exec": {"command": ["test", "-e", "/tmp/open"]}})),
        ("http", json!({"httpGet": {"port": 8080}})),
        ("tcp", json!({"tcpSocket": {"port": 8080}})),
    ];
    let script = "while :; do until [ -e /tmp/open ]; do sleep 0.1; done; touch /tmp/index.html
                  httpd -f -p 8080 -h /tmp & while [ -e /tmp/open ]; do sleep 0.1; done; kill $!; done";
    for (name, mut probe) in probes.clone() {
        (probe["periodSeconds"], probe["failureThreshold"]) = (json!(1), json!(1));
        let fields = json!({"readinessProbe": probe, "env": [{"name": "MARK", "value": name}]});
        cluster.apply(&pod(name, script, json!({}), fields));
    }
    for (name, _) in &probes {
        cluster.wait_for_description(&format!("pod/{name}"), &["Ready: False", "Readiness probe failed"]);
    }
    for (verb, ready) in [("touch", true), ("rm", false)] {
        probes.iter().for_each(|(name, _)| drop(cluster.run(&format!("{verb} {}", file_in(name, "/tmp/open")))));
        cluster.wait_for_list("pods", |pods| pods.iter().all(|pod| is_ready(pod) == ready));
    }
    assert!(cluster.list("pods").iter().all(|pod| container(pod)["restartCount"] == 0));
}

#[test]
fn a_startup_probe_holds_off_the_liveness_probe_that_then_restarts_the_container() {
    let cluster = Cluster::start();
    let probe = |command, limit| json!({"exec": {"command": command}, "periodSeconds": 1, "failureThreshold": limit});
    let fields = json!({
        "env": [{"name": "MARK", "value": "slow"}],
        "startupProbe": probe(json!(["test", "-e", "/tmp/up"]), 100),
        "livenessProbe": probe(json!(["false"]), 1),
    });
    cluster.apply(&pod("slow", IDLE, json!({}), fields));
    cluster.wait_for_description("pod/slow", &["Startup probe failed"]);
    let waiting = cluster.get("pod/slow");
    assert!(container(&waiting)["started"] == false && container(&waiting)["restartCount"] == 0, "{waiting:#}");
    cluster.run(&format!("touch {}", file_in("slow", "/tmp/up")));
    cluster.wait_for_description("pod/slow", &["Liveness probe failed", "Killing", "Restart Count: 1"]);
}

#[test]
fn deletion_sends_sigterm_and_waits_for_the_process() {
    let cluster = Cluster::start();
    let script = "trap 'echo draining; until [ -e /tmp/done ]; do sleep 0.1; done; echo drained; exit' TERM
                  echo serving; sleep 600 & wait";
    let fields = json!({"env": [{"name": "MARK", "value": "polite"}]});
    cluster.apply(&pod("polite", script, json!({"terminationGracePeriodSeconds": 600}), fields));
    cluster.wait_for("pod/polite", is_ready);
    let mut log = cluster.spawn("kubectl logs -f polite");
    log.wait_for("serving");
    cluster.run("kubectl delete pod polite --wait=false");
    log.wait_for("draining");
    assert_contains!(cluster.run("kubectl get pod polite"), "Terminating");
    cluster.run(&format!("touch {}", file_in("polite", "/tmp/done")));
    assert!(log.wait_for_exit().success());
    assert_eq!(log.output(), "serving\ndraining\ndrained\n");
    cluster.wait_until_gone("pod/polite");
}

#[test]
fn a_pod_that_ignores_sigterm_is_killed_and_leaves_nothing() {
    let cluster = Cluster::start();
    cluster.apply(&pod("deaf", "exec sleep 12345", json!({"terminationGracePeriodSeconds": 1}), json!({})));
    let uid = text(&cluster.wait_for("pod/deaf", is_ready)["metadata"]["uid"]);
    let traces = format!(
        "pgrep --list-name sleep || true; ip -brief link show type veth
         grep {uid} /proc/mounts || true; find data /run /sys/fs/cgroup -name '*{uid}*'"
    );
    assert_contains!(cluster.run(&traces), "sleep", &uid);
    cluster.run("kubectl delete pod deaf");
    cluster.run_until(&traces, str::is_empty);
}

#[test]
fn logs_hold_both_streams_and_can_be_cut() {
    let cluster = Cluster::start();
    assert_eq!(output_of(&cluster, "errors", "echo oops >&2", json!({})), "oops");
    let log = output_of(&cluster, "talker", "seq 5000; printf 'no newline'", json!({}));
    assert!(log.starts_with("1\n2\n") && log.lines().count() == 5001, "{log}");
    assert_eq!(cluster.run("kubectl logs talker --tail 2"), "5000\nno newline");
    assert_eq!(cluster.run("kubectl logs talker --limit-bytes 3"), "1\n2");
    assert_contains!(cluster.run("kubectl logs talker --tail 2 --timestamps"), "Z 5000\n");
    assert_contains!(cluster.fails("kubectl logs talker -c absent"), "absent");
}
