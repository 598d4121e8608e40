//! The order in which a pod's containers start and stop, and what they leave behind.

use serde_json::{Value, json};
use skerry_e2e::{BUSYBOX, Cluster, assert_contains, python};

use crate::manifests::{IDLE, SERVE, condition, container, is_ready, phase, pod};

/// Containers that write what they do to `/notes/log`, which is `notes/log` outside.
struct Notes(Value);

impl Notes {
    fn new(cluster: &Cluster) -> Self {
        let path = cluster.run("mkdir notes && touch notes/log && realpath notes");
        Self(json!([{"name": "notes", "hostPath": {"path": path}}]))
    }

    /// Runs until SIGTERM.
    fn container(name: &str, before: &str) -> Value {
        let script = format!(
            "exec >>/notes/log; trap 'echo stop {name}; exit' TERM; {before} echo start {name}; sleep 600 & wait"
        );
        let mounts = json!([{"name": "notes", "mountPath": "/notes"}]);
        json!({"name": name, "image": BUSYBOX, "command": ["sh", "-c", script], "volumeMounts": mounts})
    }

    fn pod(&self, name: &str, inits: &[Value], mains: &[Value]) -> String {
        pod(name, "", json!({"volumes": self.0, "initContainers": inits, "containers": mains}), json!({}))
    }

    fn read(cluster: &Cluster) -> String {
        cluster.run("paste -sd, notes/log")
    }
}

fn exit(pod: &Value) -> &Value {
    &container(pod)["state"]["terminated"]
}

fn shell(script: &str) -> Value {
    json!({"exec": {"command": ["sh", "-c", script]}})
}

fn sidecar(name: &str) -> Value {
    let mut sidecar = Notes::container(name, "");
    sidecar["restartPolicy"] = json!("Always");
    sidecar["startupProbe"] = shell(&format!("grep 'start {name}' /notes/log"));
    sidecar["startupProbe"]["periodSeconds"] = json!(1);
    sidecar["startupProbe"]["timeoutSeconds"] = json!(30);
    sidecar["startupProbe"]["failureThreshold"] = json!(60);
    sidecar
}

#[test]
fn sidecars_start_first_stop_last_and_let_a_job_complete() {
    let cluster = Cluster::start();
    let notes = Notes::new(&cluster);
    cluster.apply(&notes.pod("mesh", &[sidecar("a"), sidecar("b")], &[Notes::container("main", "")]));
    cluster
        .run_until("kubectl get pod mesh; cat notes/log", |seen| seen.contains("3/3") && seen.contains("start main"));
    cluster.run("kubectl delete pod mesh");
    assert_eq!(Notes::read(&cluster), "start a,start b,start main,stop main,stop b,stop a");

    let main = json!({"name": "main", "image": BUSYBOX, "command": ["true"]});
    let spec =
        json!({"restartPolicy": "Never", "volumes": notes.0, "initContainers": [sidecar("c")], "containers": [main]});
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "once"}, "spec": {"template": {"spec": spec}}});
    cluster.apply(&job.to_string());
    cluster.wait_for("job/once", |job| condition(job, "Complete")["status"] == "True");
    assert_contains!(Notes::read(&cluster), "start c,stop c");
}

#[test]
fn hooks_run_once_and_in_their_turn_across_restarts_of_the_server() {
    let mut cluster = Cluster::start();
    let notes = Notes::new(&cluster);
    let mut first = Notes::container("first", "");
    first["lifecycle"] = json!({
        "postStart": shell("until [ -e /notes/go ]; do sleep 0.1; done; echo postStart >>/notes/log"),
        "preStop": shell("echo preStop >>/notes/log"),
    });
    let linger = "trap 'echo term' TERM; echo start second; until [ -e /notes/end ]; do sleep 0.1; done; exit;";
    cluster.apply(&notes.pod("hooked", &[], &[first, Notes::container("second", linger)]));
    cluster.run_until("cat notes/log", |log| log == "start first");
    cluster.wait_for("pod/hooked", |pod| container(pod)["containerID"].is_string() && phase(pod) == "Pending");
    cluster.run("touch notes/go");
    cluster.wait_for("pod/hooked", is_ready);
    cluster.run_until("tail -1 notes/log", |line| line == "start second");

    cluster.server.stop("KILL");
    cluster.start_again();
    cluster.run("kubectl delete pod hooked --wait=false --grace-period 600");
    cluster.run_until("cat notes/log", |log| log.contains("stop first") && log.contains("term"));
    cluster.server.stop("KILL");
    cluster.start_again();
    cluster.run("kubectl logs hooked -c second && touch notes/end");
    cluster.wait_until_gone("pod/hooked");
    let log = Notes::read(&cluster).replacen(",term", "", 1);
    assert_eq!(log, "start first,postStart,start second,preStop,stop first");
}

#[test]
fn a_hook_may_call_sleep_or_fail() {
    let cluster = Cluster::start();
    let hooks = |hooks| json!({"lifecycle": hooks});
    let brief = || json!({"terminationGracePeriodSeconds": 1});
    cluster.apply(&pod("failing", IDLE, brief(), hooks(json!({"postStart": shell("exit 1")}))));
    cluster.apply(&pod("rude", IDLE, json!({}), hooks(json!({"preStop": shell("exit 1")}))));
    cluster.apply(&pod("sleepy", IDLE, json!({}), hooks(json!({"preStop": {"sleep": {"seconds": 29}}}))));
    let mut caller = hooks(json!({"preStop": {"httpGet": {"port": 8080, "path": "/drain"}}}));
    caller["readinessProbe"] = json!({"tcpSocket": {"port": 8080}, "periodSeconds": 1});
    cluster.apply(&pod("caller", &SERVE.replace("-f", "-f -vv"), json!({}), caller));
    cluster.run("kubectl wait --for condition=Ready pod/rude pod/sleepy pod/caller --timeout 60s");

    cluster.run(r#"kubectl patch pod caller sleepy -p '{"metadata": {"finalizers": ["example.com/keep"]}}'"#);
    let earliest = cluster.run("date -u -d '3 seconds' +%FT%TZ");
    cluster.run("kubectl delete pod rude caller --wait=false; kubectl delete pod sleepy --wait=false --grace-period 3");
    cluster.wait_for("pod/caller", |pod| exit(pod).is_object());
    assert_contains!(cluster.run("kubectl logs caller"), "url:/drain");
    // The grace period cuts the sleep short, and the signal still comes.
    let sleepy = cluster.wait_for("pod/sleepy", |pod| exit(pod).is_object());
    assert!(exit(&sleepy)["finishedAt"].as_str() >= Some(&earliest), "{sleepy:#}");
    assert_eq!(exit(&sleepy)["exitCode"], 143);
    cluster.wait_until_gone("pod/rude");
    cluster.run_until("kubectl events --for pod/rude", |events| events.contains("FailedPreStopHook"));
    cluster.wait_for("pod/failing", |pod| container(pod)["restartCount"].as_u64() > Some(0));
    cluster.wait_for_description("pod/failing", &["FailedPostStartHook", "PostStartHook failed"]);
}

#[test]
fn a_pod_says_why_it_ended() {
    let mut cluster = Cluster::start();
    let fallback = || json!({"terminationMessagePolicy": "FallbackToLogsOnError"});
    let elsewhere = json!({"terminationMessagePath": "/last/words", "securityContext": {"runAsUser": 7, "readOnlyRootFilesystem": true}});
    let last_lines: String = (21..=100).map(|line| format!("{line}\n")).collect();
    let cases = [
        ("file", "echo done >/dev/termination-log; echo log; exit 1", fallback(), json!("done\n")),
        ("long", "(echo start; yes | head -c 4096) >/last/words", elsewhere, json!("y\n".repeat(2048))),
        ("log", "seq 100; exit 1", fallback(), json!(last_lines)),
        ("fine", "echo log", fallback(), Value::Null),
    ];
    for (name, script, settings, _) in &cases {
        cluster.apply(&pod(name, script, json!({"restartPolicy": "Never"}), settings.clone()));
    }
    cluster.apply(&pod("late", IDLE, json!({"activeDeadlineSeconds": 1}), json!({})));
    let late = cluster.wait_for("pod/late", |pod| phase(pod) == "Failed");
    assert_eq!(
        (&late["status"]["reason"], condition(&late, "DisruptionTarget")),
        (&json!("DeadlineExceeded"), &Value::Null)
    );

    cluster.wait_for_list("pods", |pods| pods.iter().all(|pod| matches!(phase(pod), "Succeeded" | "Failed")));
    cluster.server.stop("KILL");
    cluster.start_again();
    for (name, _, _, message) in cases {
        cluster.run(&format!("kubectl logs {name}"));
        assert_eq!(exit(&cluster.get(&format!("pod/{name}")))["message"], message);
    }
}

#[test]
fn grpc_probes_and_readiness_gates_decide_readiness() {
    let python = python::with(&["grpcio-health-checking"]).expect("Python and gRPC");
    let cluster = Cluster::start();
    cluster.write("health.py", include_str!("health.py"));
    let mut server = cluster.spawn(&format!("'{}' health.py", python.display()));
    server.wait_for("listening");
    let probe = |service| json!({"grpc": {"port": 5005, "service": service}, "periodSeconds": 1, "timeoutSeconds": 10});
    let gated = json!({"hostNetwork": true, "readinessGates": [{"conditionType": "example.com/open"}]});
    cluster.apply(&pod("up", IDLE, gated, json!({"readinessProbe": probe("up")})));
    // Its own grace period lets the probe end a process that ignores SIGTERM.
    let mut fatal = probe("down");
    fatal["terminationGracePeriodSeconds"] = json!(1);
    let patient = json!({"hostNetwork": true, "terminationGracePeriodSeconds": 600});
    cluster.apply(&pod("down", "sleep 600; :", patient, json!({"livenessProbe": fatal})));

    cluster.wait_for("pod/up", |pod| condition(pod, "Ready")["reason"] == "ReadinessGatesNotReady");
    let open = json!({"status": {"conditions": [{"type": "example.com/open", "status": "True"}]}});
    cluster.run(&format!("kubectl patch pod up --subresource status -p '{open}'"));
    cluster.wait_for("pod/up", is_ready);
    cluster.wait_for_description("pod/down", &["service unhealthy (responded with \"NOT_SERVING\")", "Exit Code: 137"]);
}
