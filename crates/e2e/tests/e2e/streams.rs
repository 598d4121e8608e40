//! `kubectl exec`, `cp`, `attach`, `run -i` and `debug`, over both transports.

use serde_json::json;
use skerry_e2e::{BUSYBOX, Cluster, assert_contains, python};

use crate::manifests::{IDLE, SERVE, container, is_ready, pod};

/// kubectl falls back to SPDY when a WebSocket is refused, so tests check the method of its request.
const WEBSOCKET: &str = "env KUBECTL_REMOTE_COMMAND_WEBSOCKETS=true kubectl";
const SPDY: &str = "env KUBECTL_REMOTE_COMMAND_WEBSOCKETS=false kubectl";
/// Counts what the server and the supervisor hold for commands: pipes, terminals and directories.
const HELD: &str = "find /proc/$(pgrep -x skerry-super)/fd /proc/$(pgrep -f '^skerry server')/fd \
    -lname 'pipe:*' -o -lname '*ptmx' | wc -l; find data/node/tasks -name 'exec-*' | wc -l";

fn with_pod(name: &str, script: &str, container: serde_json::Value) -> Cluster {
    let cluster = Cluster::start();
    cluster.apply(&pod(name, script, json!({}), container));
    cluster.wait_for(&format!("pod/{name}"), is_ready);
    cluster
}

fn exec_and_cp_work(kubectl: &str, method: &str) {
    let cluster = with_pod("box", IDLE, json!({}));
    let held = cluster.run(HELD);
    let requests = cluster.run(&format!("{kubectl} -v 6 exec box -- true 2>&1 | grep /box/exec"));
    assert!(requests.lines().count() == 1 && requests.contains(method), "{requests}");

    let ended = cluster.attempt(&format!("{kubectl} exec box -- sh -c 'echo out; echo err >&2; exit 42'")).unwrap();
    assert_eq!((ended.code, &*ended.stdout), (Some(42), "out"));
    assert_eq!(ended.stderr, "err\ncommand terminated with exit code 42");
    assert_eq!(cluster.attempt(&format!("{kubectl} exec box -- sh -c 'kill -9 $$'")).unwrap().code, Some(137));
    assert_eq!(cluster.run(&format!("{kubectl} exec box -- printf '[%s]' 'a&b=c' '' é")), "[a&b=c][][é]");
    assert_eq!(
        cluster.run(&format!("seq 3 | {kubectl} exec -i box -- sh -c 'cat; wc -c /dev/stdin'")),
        "1\n2\n3\n0 /dev/stdin"
    );
    assert_contains!(cluster.fails(&format!("{kubectl} exec box -- absent")), "absent", "not found");

    // A daemon keeps the output open, and runs on.
    assert_eq!(cluster.run(&format!("{kubectl} exec box -- sh -c 'sleep 601 & echo started'")), "started");
    cluster.run("pgrep -fx 'sleep 601'");

    cluster.run("head -c 24M /dev/urandom >sent");
    cluster.run(&format!("{kubectl} cp sent box:/tmp/file && {kubectl} cp box:/tmp/file back && cmp sent back"));
    cluster.run(&format!("{kubectl} exec -i box -- cat <sent | cmp sent"));

    // The second client leaves behind input that nothing reads.
    for arguments in ["box -- sh -c 'sleep 602; true'", "-i box -- sleep 602 <sent"] {
        let mut client = cluster.spawn(&format!("{kubectl} exec {arguments}"));
        cluster.run_until("pgrep -cfx 'sleep 602'", |count| count == "1");
        client.stop("KILL");
        cluster.run_until("pgrep -fx 'sleep 602' || true", str::is_empty);
    }

    cluster.write("terminal.py", include_str!("terminal.py"));
    assert_eq!(cluster.run(&format!("python3 terminal.py {kubectl} exec -it box -- sh")), "exit code 3");
    assert_eq!(
        cluster
            .run(&format!("python3 terminal.py {kubectl} run -it --rm --restart Never shell --image {BUSYBOX} -- sh")),
        "exit code 3"
    );
    cluster.run_until(HELD, |now| now == held);
}

#[test]
fn exec_and_cp_work_over_websocket() {
    exec_and_cp_work(WEBSOCKET, "GET");
}

#[test]
fn exec_and_cp_work_over_spdy() {
    exec_and_cp_work(SPDY, "POST");
}

#[test]
fn a_command_is_confined_as_its_container_is_and_ends_with_the_server() {
    let security = json!({
        "runAsUser": 1000, "runAsGroup": 2000, "allowPrivilegeEscalation": false,
        "capabilities": {"drop": ["ALL"], "add": ["KILL"]}, "seccompProfile": {"type": "RuntimeDefault"},
    });
    let mut cluster = with_pod("box", IDLE, json!({"securityContext": security}));
    let [first, further] = ["1", "self"].map(|process| {
        let fields = "^(Uid|Gid|Groups|Cap...|NoNewPrivs|Seccomp):";
        cluster.run(&format!("kubectl exec box -- sh -c 'grep -E \"{fields}\" /proc/{process}/status >/dev/stdout'"))
    });
    assert_contains!(further, "Uid:\t1000", "Gid:\t2000", "CapBnd:\t0000000000000020", "NoNewPrivs:\t1", "Seccomp:\t2");
    assert_eq!(further, first);

    let _client = cluster.spawn("kubectl exec box -- sleep 601");
    cluster.run_until("pgrep -cfx 'sleep 601'", |count| count == "1");
    cluster.server.stop("KILL");
    cluster.run_until("pgrep -fx 'sleep 601' || true", str::is_empty);
    cluster.start_again();
    assert_eq!(cluster.run("kubectl exec box -- hostname"), "box");

    cluster.apply(&pod("early", IDLE, json!({}), json!({"image": "localhost/absent:1", "imagePullPolicy": "Never"})));
    cluster.wait_for("pod/early", |pod| container(pod)["state"]["waiting"]["reason"] == "ErrImageNeverPull");
    assert_contains!(cluster.fails("kubectl exec early -- true"), r#"container "main" in pod "early" is not running"#);
}

#[test]
fn clients_attach_together_and_again_after_a_restart() {
    const SQUEEZE: &str = "stdbuf -o0 tr -s 0";
    let mut cluster = with_pod("shell", "exec sh", json!({"stdin": true}));
    let attach = |cluster: &Cluster, kubectl: &str, input: &str| {
        cluster.spawn(&format!("{kubectl} attach -i shell < <(echo '{input}'; exec sleep 600) > >({SQUEEZE})"))
    };
    let mut first = attach(&cluster, WEBSOCKET, "kept=yes; printf prompt-$kept");
    first.wait_for("prompt-yes");
    let mut second = attach(&cluster, SPDY, "echo second-$kept >&2");
    second.wait_for("second-yes");
    first.wait_for("second-yes");

    // A client whose output is not read holds up neither the container nor another client, and later misses nothing.
    let stall = format!("grep -m 1 ready; until [ -e resume ]; do sleep 0.05; done; {SQUEEZE}");
    let mut slow = cluster.spawn(&format!("kubectl attach -i shell < <(echo echo ready; exec sleep 600) > >({stall})"));
    slow.wait_for("ready\n");
    cluster.run("echo 'yes $(printf %0999d 0) | head -n 12000; echo flood-$kept' | kubectl attach -i shell >/dev/null");
    cluster.run_until("kubectl logs shell --tail 1", |line| line == "flood-yes");
    second.wait_for("flood-yes");
    cluster.run("touch resume");
    slow.wait_for("flood-yes");
    assert_eq!(slow.output().lines().filter(|line| *line == "0").count(), 12_000);

    cluster.server.stop("KILL");
    crate::supervisor::replace(&cluster);
    cluster.start_again();
    attach(&cluster, WEBSOCKET, "echo again-$kept").wait_for("again-yes");
    assert_eq!(container(&cluster.get("pod/shell"))["restartCount"], 0);
}

#[test]
fn run_and_debug_take_their_input_from_kubectl() {
    let cluster = with_pod("box", IDLE, json!({}));
    for (name, kubectl) in [("one", WEBSOCKET), ("two", SPDY)] {
        let run = format!("seq 50000 | {kubectl} run -i --quiet --restart Never {name} --image {BUSYBOX}");
        let ended = cluster.attempt(&format!("{run} -- sh -c 'wc -l; exit 5'")).unwrap();
        assert_eq!((ended.code, &*ended.stdout), (Some(5), "50000"), "{ended:?}");
    }
    cluster.write("terminal.py", include_str!("terminal.py"));
    cluster.run(&format!("python3 terminal.py kubectl debug -it box --container probe --image {BUSYBOX} -- sh"));
    cluster.wait_for("pod/box", |pod| {
        pod["status"]["ephemeralContainerStatuses"][0]["state"]["terminated"]["exitCode"] == 3
    });
    assert_contains!(cluster.run("kubectl logs box -c probe"), "40 120");
}

#[test]
fn ports_are_forwarded_to_the_pods_loopback() {
    let cluster = with_pod("web", &SERVE.replace("-p 8080", "-p 127.0.0.1:8080"), json!({}));
    cluster.run("head -c 16M /dev/urandom >sent; kubectl cp sent web:/tmp/large");
    cluster.run("kubectl exec web -- sh -c 'nc -ll -p 9000 -e sha256sum >/dev/null 2>&1 &'");
    cluster.write("upload.py", UPLOAD);
    for (websockets, method) in [(true, "GET"), (false, "POST")] {
        let kubectl = format!("env KUBECTL_PORT_FORWARD_WEBSOCKETS={websockets} kubectl -v 6");
        let mut forwarder = cluster.spawn(&format!("{kubectl} port-forward web 18080:8080 19000:9000 18081:81"));
        forwarder.wait_for("127.0.0.1:18081");
        let output = forwarder.output();
        let requests: Vec<_> = output.lines().filter(|line| line.contains("/web/portforward")).collect();
        assert!(requests.iter().all(|request| request.contains(method)), "{output}");

        // A download that is cut short harms none of the others.
        cluster.run("curl -s 127.0.0.1:18080/large | head -c 1 >/dev/null || true");
        assert_eq!(cluster.run("curl -sSf --parallel '127.0.0.1:18080/?[1-40]' | grep -cx web"), "40");
        cluster.run("curl -sSf 127.0.0.1:18080/large | cmp sent");
        assert_eq!(cluster.run("python3 upload.py <sent"), cluster.run("sha256sum <sent"));

        cluster.fails("curl -sS 127.0.0.1:18081");
        forwarder.wait_for_exit();
        assert_contains!(forwarder.output(), "error forwarding port 81 to pod web_default", "refused");
    }
}

/// The answer comes only after the end of the request.
const UPLOAD: &str = "import socket, sys
server = socket.create_connection(('127.0.0.1', 19000))
server.sendall(sys.stdin.buffer.read())
server.shutdown(socket.SHUT_WR)
print(server.makefile().read())";

#[test]
fn the_python_client_runs_commands_and_forwards_ports() {
    let python = python::with(python::CLIENT_OF_TODAY).expect("Python and its client");
    let cluster = with_pod("web", SERVE, json!({}));
    cluster.write("streams.py", include_str!("streams.py"));
    assert_eq!(cluster.run(&format!("'{}' streams.py", python.display())), "done");
    cluster.run_until("kubectl exec web -- wc -c /tmp/upload", |size| size == "3000000 /tmp/upload");
}
