//! What a pod's processes see, and what they may do.

use serde_json::{Value, json};
use skerry_e2e::{BUSYBOX, Cluster, assert_contains};

use crate::manifests::{IDLE, container, is_ready, phase, pod, text};

/// The log of a script that has run to its end, in a pod with these settings.
#[track_caller]
fn log_of(cluster: &Cluster, name: &str, script: &str, mut spec: Value, container: Value) -> String {
    spec["restartPolicy"] = json!("Never");
    cluster.apply(&pod(name, script, spec, container));
    cluster.wait_for(&format!("pod/{name}"), |pod| matches!(phase(pod), "Succeeded" | "Failed"));
    cluster.run(&format!("kubectl logs {name}"))
}

fn security(context: Value) -> Value {
    json!({"securityContext": context})
}

#[test]
fn containers_share_processes_under_an_init_that_outlives_the_server() {
    let mut cluster = Cluster::start();
    let run = |name, script| json!({"name": name, "image": BUSYBOX, "command": ["sh", "-c", script]});
    let spec = json!({"shareProcessNamespace": true, "containers": [run("a", IDLE), run("b", IDLE)]});
    cluster.apply(&pod("pair", "", spec, json!({})));
    cluster.wait_for("pod/pair", is_ready);
    let processes = "kubectl exec pair -c a -- ps -o stat,comm | grep -E 'pause|sleep|Z' | awk '{print $2}' | xargs";
    cluster.run("kubectl exec pair -c b -- sh -c '(sleep 0.1 &) >/dev/null 2>&1'");
    cluster.run_until(processes, |names| names == "pause sleep sleep");
    let rights = cluster.run("kubectl exec pair -c a -- grep -E '^(Uid|CapBnd)' /proc/1/status | cut -f2");
    assert_eq!(rights, "65535\n0000000000000000");

    let pause = cluster.run("busybox pidof pause");
    cluster.server.stop("KILL");
    cluster.start_again();
    cluster.run_until("kubectl debug pair -c late --image localhost/busybox:1 -- cat /proc/1/comm", |_| true);
    cluster.run_until("kubectl logs pair -c late", |log| log == "pause");
    assert_eq!(cluster.run("busybox pidof pause"), pause);
    assert_eq!(container(&cluster.get("pod/pair"))["restartCount"], 0);

    cluster.run(&format!("kill -KILL {pause}"));
    cluster.wait_for("pod/pair", |pod| is_ready(pod) && container(pod)["restartCount"] != 0);
    cluster.run("kubectl delete pod pair");
    assert_eq!(cluster.run("busybox pidof pause || true"), "");
}

#[test]
fn an_ephemeral_container_joins_its_target_and_runs_once() {
    let cluster = Cluster::start();
    let volumes = json!({"volumes": [{"name": "spare", "downwardAPI": {"items": [{"path": "name", "fieldRef": {"fieldPath": "metadata.name"}}]}}]});
    cluster.apply(&pod("web", IDLE, volumes, json!({})));
    cluster.wait_for("pod/web", is_ready);
    let debug = |name, rest| cluster.run(&format!("kubectl debug web -c {name} --image {BUSYBOX} {rest}"));
    debug("near", "--target main -- cat /proc/1/cmdline");
    cluster.run_until("kubectl logs web -c near", |log| log.contains(IDLE));
    cluster.write("mount.json", json!({"volumeMounts": [{"name": "spare", "mountPath": "/spare"}]}).to_string());
    debug("apart", "--custom mount.json -- sh -c 'echo $$$$ $(cat /spare/name); exit 3'");
    cluster.run_until("kubectl logs web -c apart", |log| log == "1 web");

    let codes = "kubectl get pod web -o 'jsonpath={.status.ephemeralContainerStatuses[*].state.terminated.exitCode}'";
    cluster.run_until(codes, |codes| codes == "3 0");
    assert!(is_ready(&cluster.get("pod/web")));
}

#[test]
fn a_pod_may_use_the_hosts_namespaces() {
    let cluster = Cluster::start();
    let script = "for kind in net pid ipc uts; do readlink /proc/self/ns/$kind; done";
    let host = cluster.run(script);
    for (field, shared) in [("hostNetwork", "net uts"), ("hostPID", "pid"), ("hostIPC", "ipc")] {
        let log = log_of(&cluster, &field.to_lowercase(), script, json!({field: true}), json!({}));
        let same: Vec<_> = log.lines().filter(|link| host.contains(link)).map(|link| &link[..3]).collect();
        assert_eq!(same.join(" "), shared);
    }
}

#[test]
fn a_pod_knows_its_names_and_its_neighbours() {
    let cluster = Cluster::start();
    cluster.run("kubectl create service clusterip my-db --tcp 5432");
    let address = text(&cluster.get("service/my-db")["spec"]["clusterIP"]);
    let script = "hostname; tail -1 /etc/hosts; cat /etc/resolv.conf; echo db=$MY_DB_PORT api=$KUBERNETES_SERVICE_PORT";
    let log = log_of(&cluster, "plain", script, json!({}), json!({}));
    for part in [
        "\tplain\nsearch default.svc.cluster.local svc.cluster.local cluster.local",
        "nameserver 10.43.0.10\noptions ndots:5",
    ] {
        assert_contains!(log, part);
    }
    assert_contains!(log, &format!("db=tcp://{address}:5432 api=443"));

    let spec = json!({
        "hostname": "one", "subdomain": "set", "setHostnameAsFQDN": true, "enableServiceLinks": false,
        "hostAliases": [{"ip": "192.0.2.7", "hostnames": ["a", "b"]}],
        "dnsPolicy": "None", "dnsConfig": {"nameservers": ["127.0.0.1"], "options": [{"name": "ndots", "value": "2"}]},
    });
    let expected =
        "one.set.default.svc.cluster.local\n192.0.2.7\ta\tb\nnameserver 127.0.0.1\noptions ndots:2\ndb= api=443";
    assert_eq!(log_of(&cluster, "named", script, spec, json!({})), expected);

    cluster.apply(&pod(&"n".repeat(50), IDLE, json!({"subdomain": "set", "setHostnameAsFQDN": true}), json!({})));
    cluster.wait_for_description(&format!("pod/{}", "n".repeat(50)), &["FailedCreatePodSandBox", "is too long"]);
}

#[test]
fn safe_sysctls_apply_and_the_class_sets_the_weights() {
    let cluster = Cluster::start();
    let sysctl = |name| security(json!({"sysctls": [{"name": name, "value": "123"}]}));
    let read = "cat /proc/sys/net/ipv4/tcp_keepalive_time";
    let before = cluster.run(read);
    assert_eq!(log_of(&cluster, "safe", read, sysctl("net.ipv4.tcp_keepalive_time"), json!({})), "123");
    assert_eq!(cluster.run(read), before);
    cluster.apply(&pod("unsafe", IDLE, sysctl("net.core.somaxconn"), json!({})));
    cluster.run_until("kubectl get pod unsafe", |table| table.contains("SysctlForbidden"));

    let script = "cd /sys/fs/cgroup; cat /proc/self/oom_score_adj cpu.weight cpu/cpu.shares 2>/dev/null";
    let some = json!({"cpu": "100m", "memory": "64Mi"});
    let classes =
        [("besteffort", json!({})), ("burstable", json!({"requests": some})), ("guaranteed", json!({"limits": some}))];
    let [low, middle, high] = classes.map(|(class, resources)| {
        let log = log_of(&cluster, class, script, json!({}), json!({"resources": resources}));
        assert_eq!(text(&cluster.get(&format!("pod/{class}"))["status"]["qosClass"]).to_lowercase(), class);
        Vec::from_iter(log.lines().map(|number| number.parse::<i32>().unwrap()))
    });
    assert!(low[0] == 1000 && middle[0] < 1000 && high[0] < middle[0], "{low:?} {middle:?} {high:?}");
    assert!(low[1] < middle[1] && middle[1] == high[1], "{low:?} {middle:?} {high:?}");
}

#[test]
fn commands_and_hooks_are_confined_like_their_container() {
    let cluster = Cluster::start();
    let report = "id -u; id -G; grep -E '^(CapBnd|NoNewPrivs|Seccomp):' /proc/self/status | cut -f2; \
        wc -c </proc/keys; touch /tmp/x 2>/dev/null || echo read-only; unshare -U true 2>/dev/null || echo filtered";
    let shared = json!({
        "runAsUser": 7, "runAsGroup": 8, "fsGroup": 9, "supplementalGroups": [10], "runAsNonRoot": true,
        "seccompProfile": {"type": "RuntimeDefault"},
    });
    let mut own = security(json!({
        "readOnlyRootFilesystem": true, "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]},
    }));
    own["lifecycle"] = json!({"postStart": {"exec": {"command": ["sh", "-c", format!("({report}) >/dev/shm/hook")]}}});
    cluster.apply(&pod("strict", &format!("{report}; {IDLE}"), security(shared), own));
    cluster.apply(&pod("root", IDLE, security(json!({"runAsNonRoot": true})), json!({})));
    cluster.wait_for("pod/strict", is_ready);

    let expected = "7\n8 9 10\n0000000000000000\n1\n2\n0\nread-only\nfiltered";
    cluster.run_until("kubectl logs strict", |log| log == expected);
    assert_eq!(cluster.run("kubectl exec strict -- cat /dev/shm/hook"), expected);
    assert_eq!(cluster.run("kubectl exec strict -- cat /proc/self/oom_score_adj"), "1000");
    cluster.write("report.sh", report);
    assert_eq!(cluster.run(r#"kubectl exec strict -- sh -c "$(cat report.sh)""#), expected);
    cluster.wait_for_description("pod/root", &["CreateContainerConfigError", "image will run as root"]);
}

#[test]
fn a_local_profile_filters_and_privilege_lifts_the_limits() {
    let cluster = Cluster::start();
    let local = || security(json!({"seccompProfile": {"type": "Localhost", "localhostProfile": "team/flat.json"}}));
    cluster.apply(&pod("absent", IDLE, local(), json!({})));
    cluster.wait_for_description("pod/absent", &["CreateContainerError", "cannot load seccomp profile"]);
    let rule = json!({"names": ["mkdir", "mkdirat"], "action": "SCMP_ACT_ERRNO"});
    cluster.write("flat.json", json!({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [rule]}).to_string());
    cluster.run("install -D flat.json $SKERRY_DATA_DIR/seccomp/team/flat.json");
    assert_contains!(log_of(&cluster, "flat", "mkdir /tmp/d", local(), json!({})), "Operation not permitted");

    let devices = "find /dev -maxdepth 1 -type c ! -name console ! -name ptmx | sort";
    let rights = "grep -E '^(CapBnd|Seccomp):' /proc/self/status | cut -f2";
    let script = format!("{rights}; grep -E ' /(sys|proc/sys|proc/keys) ' /proc/mounts | cut -d, -f1; {devices}");
    let log = log_of(&cluster, "mighty", &script, local(), security(json!({"privileged": true})));
    let held = cluster.run("grep CapPrm /proc/self/status | cut -f2");
    assert!(log.starts_with(&format!("{held}\n0\nsysfs /sys sysfs rw\n/dev/")), "{log}");
    cluster.run(devices).lines().for_each(|device| assert_contains!(log, device));
}
