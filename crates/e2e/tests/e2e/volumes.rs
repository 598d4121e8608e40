//! What containers find in their volumes, and what the machine keeps of them.

use std::path::Path;

use serde_json::{Value, json};
use skerry_e2e::{BUSYBOX, Cluster, assert_contains};

use crate::manifests::{IDLE, container, is_ready, phase, pod, text};

const ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const HELD: &str = "grep /data/node/pods/ /proc/mounts || true; ls data/node/pods";

/// A pod that mounts each volume at `/NAME`, and then `more`. `spec` adds fields.
fn pod_with(name: &str, script: &str, volumes: Value, more: Value, mut spec: Value) -> String {
    let list = |value: &Value| value.as_array().expect("a list").clone();
    let at_name = |volume: Value| json!({"name": volume["name"], "mountPath": format!("/{}", text(&volume["name"]))});
    let mounts = Vec::from_iter(list(&volumes).into_iter().map(at_name).chain(list(&more)));
    spec["volumes"] = volumes;
    let env = json!([{"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]);
    pod(name, script, spec, json!({"volumeMounts": mounts, "env": env}))
}

fn once() -> Value {
    json!({"restartPolicy": "Never"})
}

#[track_caller]
fn final_log(cluster: &Cluster, pod: &str) -> String {
    cluster.wait_for(&format!("pod/{pod}"), |pod| matches!(phase(pod), "Succeeded" | "Failed"));
    cluster.run(&format!("kubectl logs {pod}"))
}

/// Prints what `command` does whenever that changes.
fn follow(command: &str) -> String {
    format!(
        r#"trap exit TERM; while sleep 0.1; do now=`{command}`; [ "$now" = "$last" ] || echo $now; last=$now; done"#
    )
}

#[track_caller]
fn wait_for_line(cluster: &Cluster, pod: &str, line: &str) {
    cluster.run_until(&format!("kubectl logs {pod} -c main --tail 1"), |last| last == line);
}

#[test]
fn a_pod_in_a_new_namespace_calls_the_api_as_its_account() {
    let cluster = Cluster::start();
    // The host's curl checks certificates, which busybox cannot.
    let dirs = ["usr", "lib", "lib64"].into_iter().filter(|dir| Path::new("/").join(dir).exists());
    let volumes = Vec::from_iter(dirs.map(|dir| json!({"name": dir, "hostPath": {"path": format!("/{dir}")}})));
    let script = format!(
        r#"cd {ACCOUNT}; awk 1 token namespace; /usr/bin/curl -sS --retry 5 --retry-all-errors --max-time 5 \
        --cacert ca.crt --oauth2-bearer `cat token` \
        https://$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT/api/v1/secrets"#
    );
    let mut client: Value =
        serde_json::from_str(&pod_with("client", &script, json!(volumes), json!([]), once())).unwrap();
    for index in 0..volumes.len() {
        client["spec"]["containers"][0]["volumeMounts"][index]["readOnly"] = true.into();
    }
    client["metadata"]["namespace"] = "fresh".into();
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "fresh"}});
    cluster.apply(&format!("{namespace}\n{client}"));
    let log = final_log(&cluster, "client -n fresh");
    assert_contains!(log, "\nfresh\n", r#"User \"system:serviceaccount:fresh:default\" cannot list"#);
    assert!(!cluster.run("kubectl get events -n fresh").contains("FailedMount"));

    let token = log.lines().next().unwrap();
    let status = format!(
        "curl -sko /dev/null -w '%{{http_code}}' --oauth2-bearer {token} https://127.0.0.1:6443/api/v1/secrets"
    );
    assert_eq!(cluster.run(&status), "403");
    cluster.run("kubectl delete pod client -n fresh");
    cluster.run_until(&status, |code| code == "401");

    cluster.run(r#"kubectl create sa quiet; kubectl patch sa quiet -p '{"automountServiceAccountToken": false}'"#);
    let spec = json!({"restartPolicy": "Never", "serviceAccountName": "quiet"});
    cluster.apply(&pod("quiet", &format!("test -e {ACCOUNT} || echo none"), spec, json!({})));
    assert_eq!(final_log(&cluster, "quiet"), "none");
}

#[test]
fn files_have_their_modes_and_owners_and_nest_in_memory() {
    let cluster = Cluster::start();
    cluster.run("kubectl create secret generic key --from-literal a=hidden --from-literal b=unused");
    cluster.run("kubectl create configmap map --from-literal a=plain");
    let cpu = json!({"containerName": "main", "resource": "requests.cpu"});
    let volumes = json!([
        {"name": "key", "secret": {"secretName": "key", "items": [{"key": "a", "path": "in/a", "mode": 0o400}]}},
        {"name": "map", "configMap": {"name": "map"}},
        {"name": "none", "configMap": {"name": "none", "optional": true}},
        {"name": "self", "downwardAPI": {"items": [{"path": "cpu", "resourceFieldRef": cpu}]}},
        {"name": "disk", "emptyDir": {}},
        {"name": "fast", "emptyDir": {"medium": "Memory", "sizeLimit": "1Mi"}},
    ]);
    let nested = json!([
        {"name": "map", "mountPath": "/key/deep/er/a", "subPath": "a"},
        {"name": "disk", "mountPath": "/key/deep", "subPathExpr": "by/$(POD)"},
        {"name": "disk", "mountPath": "/frozen", "readOnly": true},
    ]);
    let script = format!(
        "exec 2>/dev/null; echo `cat /key/in/a` `cat /key/deep/er/a` `cat /self/cpu` `ls /none /disk/by`; \
        stat -Lc '%a %u %g' /key/in/a {ACCOUNT}/token /disk /key/deep; stat -fc %T /key {ACCOUNT} /fast; \
        for dir in key map frozen disk fast; do touch /$dir/x && echo $dir; done; \
        head -c 2000000 /dev/zero >/fast/x || echo full"
    );
    let spec = json!({"restartPolicy": "Never", "securityContext": {"runAsUser": 7, "fsGroup": 9}});
    cluster.apply(&pod_with("reader", &script, volumes, nested, spec));
    assert_eq!(
        final_log(&cluster, "reader"),
        "hidden plain 0 /disk/by: reader /none:\n440 0 9\n640 7 9\n2777 0 9\n2777 0 9\ntmpfs\ntmpfs\ntmpfs\ndisk\nfast\nfull"
    );
    cluster.run_until(HELD, str::is_empty);
}

#[test]
fn a_pod_waits_for_its_objects_and_follows_them_across_a_restart() {
    let mut cluster = Cluster::start();
    let labels = json!({"items": [{"path": "labels", "fieldRef": {"fieldPath": "metadata.labels"}}]});
    let sources = json!([{"configMap": {"name": "map"}}, {"secret": {"name": "key"}}, {"downwardAPI": labels}]);
    let volumes =
        json!([{"name": "all", "projected": {"sources": sources}}, {"name": "fast", "emptyDir": {"medium": "Memory"}}]);
    let script = format!("echo kept >/fast/x; {}", follow("cd /all/..data; awk 1 * /fast/x"));
    cluster.apply(&pod_with("web", &script, volumes, json!([]), json!({})));
    let missing = r#"MountVolume.SetUp failed for volume "all" : configmap "map" not found"#;
    cluster.wait_for_description("pod/web", &["Reason: ContainerCreating", "FailedMount", missing]);
    cluster
        .run("kubectl create configmap map --from-literal a=1; kubectl create secret generic key --from-literal b=2");
    wait_for_line(&cluster, "web", r#"1 2 app="web" kept"#);
    cluster.run("kubectl label pod web tier=front");
    wait_for_line(&cluster, "web", r#"1 2 app="web" tier="front" kept"#);

    cluster.server.stop("KILL");
    cluster.start_again();
    cluster.run(r#"kubectl patch configmap map -p '{"data": {"a": null, "c": "3"}}'"#);
    cluster.run(r#"kubectl patch secret key -p '{"stringData": {"b": "4"}}'"#);
    wait_for_line(&cluster, "web", r#"4 3 app="web" tier="front" kept"#);
    assert_eq!(cluster.run("cat data/node/pods/*/volumes/fast/x"), "kept");
    assert_eq!(container(&cluster.get("pod/web"))["restartCount"], 0);
    cluster.run("kubectl delete pod web");
    assert_eq!(cluster.run(HELD), "");
}

#[test]
fn a_link_cannot_lead_a_sub_path_out_of_its_volume() {
    let cluster = Cluster::start();
    cluster.run("mkdir outside");
    let volumes = json!([{"name": "disk", "emptyDir": {}}]);
    for (name, target) in [("absolute", cluster.path("outside")), ("relative", "../../../../../../outside".into())] {
        let mounts = json!([{"name": "disk", "mountPath": "/disk"}]);
        let init = json!({"name": "init", "image": BUSYBOX, "command": ["ln", "-s", target, "/disk/link"], "volumeMounts": mounts});
        let through = json!([{"name": "disk", "mountPath": "/out", "subPath": "link/new"}]);
        cluster.apply(&pod_with(name, IDLE, volumes.clone(), through, json!({"initContainers": [init]})));
        cluster
            .wait_for_description(&format!("pod/{name}"), &["CreateContainerConfigError", "leads outside its volume"]);
    }
    assert_eq!(cluster.run("ls outside"), "");
}

#[test]
fn a_host_path_is_checked_follows_mounts_and_outlives_its_pod() {
    let cluster = Cluster::start();
    let volumes = json!([
        {"name": "host", "hostPath": {"path": cluster.path("shared/dir"), "type": "Directory"}},
        {"name": "disk", "emptyDir": {}},
    ]);
    let more = json!([{"name": "host", "mountPath": "/live", "subPath": "sub", "mountPropagation": "HostToContainer"}]);
    cluster.run("mkdir shared; mount -t tmpfs --make-shared tmpfs shared");
    let script = format!("echo written >/live/x; {}", follow("ls /host/sub/late /live/late 2>/dev/null"));
    cluster.apply(&pod_with("web", &script, volumes, more, json!({})));
    cluster.wait_for_description("pod/web", &["hostPath type check failed", "is not a directory"]);
    cluster.run("mkdir shared/dir");
    cluster.wait_for("pod/web", is_ready);
    cluster.run("mount --mkdir -t tmpfs tmpfs shared/dir/sub/late; touch shared/dir/sub/late/seen");
    wait_for_line(&cluster, "web", "/host/sub/late: /live/late: seen");

    cluster.run("cd data/node/pods/*/volumes/disk; mount --mkdir --bind $OLDPWD/shared/dir stray");
    cluster.run("kubectl delete pod web --wait=false");
    cluster.wait_for_description("pod/web", &["FailedKillPod"]);
    cluster.run("umount data/node/pods/*/volumes/disk/stray");
    cluster.wait_until_gone("pod/web");
    assert_eq!(cluster.run("cat shared/dir/sub/x; ls shared/dir/sub/late"), "written\nseen");
    assert_eq!(cluster.run(HELD), "");
}

#[test]
fn an_unsupported_type_says_so() {
    let cluster = Cluster::start();
    let volumes = json!([{"name": "far", "nfs": {"server": "localhost", "path": "/"}}]);
    cluster.write("pod.json", pod_with("held", IDLE, volumes, json!([]), json!({})));
    assert_contains!(cluster.run("kubectl apply -f pod.json 2>&1"), "Warning: spec.volumes[0].nfs: is not supported");
    cluster.wait_for_description("pod/held", &["FailedMount", "Skerry does not support nfs volumes"]);
    cluster.run("kubectl delete pod held");
}
