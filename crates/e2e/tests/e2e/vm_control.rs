//! The controllers of virtual machines. No guest boots: the tests report for the node.

use serde_json::{Value, json};
use skerry_e2e::{Cluster, assert_contains};

use crate::manifests::{condition, is_ready, names, phase, text};
use crate::stand_ins::add_node;

const SPEC: &str = "{domain: {memory: {guest: 64Mi}, devices: {}}}";

fn cluster() -> Cluster {
    let cluster = Cluster::without_node();
    add_node(&cluster, "one");
    cluster
}

fn manifest(kind: &str, name: &str, spec: &str) -> String {
    format!("{{apiVersion: kubevirt.io/v1, kind: {kind}, metadata: {{name: {name}}}, spec: {spec}}}")
}

fn machine(name: &str, fields: &str, spec: &str) -> String {
    manifest("VirtualMachine", name, &format!("{{{fields}, template: {{spec: {spec}}}}}"))
}

/// Waits for the instance's pod to have a node, and gives it this status.
#[track_caller]
fn report(cluster: &Cluster, instance: &str, status: Value) -> Value {
    let placed = cluster.wait_for(&format!("vmi/{instance}"), |vmi| vmi["status"]["nodeName"] == "one");
    let pods = cluster.list(&format!("pods -l kubevirt.io/created-by={}", text(&placed["metadata"]["uid"])));
    let patch = json!({"status": status});
    cluster.run(&format!("kubectl patch pod {} --subresource status --type merge -p '{patch}'", names(&pods)[0]));
    pods[0].clone()
}

fn running(unpaused: bool) -> Value {
    let (status, reason) = if unpaused { ("True", "") } else { ("False", "PausedByUser") };
    let conditions = json!([
        {"type": "Ready", "status": status},
        {"type": "kubevirt.io/virtual-machine-unpaused", "status": status, "reason": reason},
        {"type": "kubevirt.io/hardware-accelerated", "status": "False", "reason": "Emulation"},
    ]);
    json!({"phase": "Running", "podIP": "10.42.0.9", "podIPs": [{"ip": "10.42.0.9"}], "conditions": conditions})
}

fn crashed() -> Value {
    let state = json!({"terminated": {"exitCode": 1, "reason": "Error", "message": "qemu: not a disk"}});
    let container =
        json!({"name": "compute", "image": "", "imageID": "", "ready": false, "restartCount": 0, "state": state});
    json!({"phase": "Failed", "containerStatuses": [container]})
}

#[track_caller]
fn wait_until(cluster: &Cluster, name: &str, printable: &str) -> Value {
    cluster.wait_for(&format!("vm/{name}"), |vm| vm["status"]["printableStatus"] == printable)
}

#[track_caller]
fn successor(cluster: &Cluster, old: &Value) -> Value {
    let what = format!("vmi/{}", text(&old["metadata"]["name"]));
    cluster.wait_for(&what, |new| new["metadata"]["uid"] != old["metadata"]["uid"])
}

/// Waits for a pod to be asked to stop, and removes it as its node would.
#[track_caller]
fn let_go(cluster: &Cluster, pod: &Value) {
    let what = format!("pod/{}", text(&pod["metadata"]["name"]));
    cluster.wait_for(&what, |pod| pod["metadata"]["deletionTimestamp"].is_string());
    cluster.run(&format!("kubectl delete {what} --force"));
}

#[test]
fn an_instance_waits_for_its_claim_and_never_gets_a_second_pod() {
    let mut cluster = cluster();
    let volume = "{name: data, persistentVolumeClaim: {claimName: data}}";
    let held = format!("{{domain: {{memory: {{guest: 64Mi}}, devices: {{}}}}, volumes: [{volume}]}}");
    cluster.apply(&machine("held", "running: true", &held));
    wait_until(&cluster, "held", "ErrorPvcNotFound");
    assert!(cluster.list("pods").is_empty());
    let claim = "{accessModes: [ReadWriteOnce], storageClassName: '', resources: {requests: {storage: 1Mi}}}";
    cluster.apply(&format!("{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: data}}, spec: {claim}}}"));
    wait_until(&cluster, "held", "ErrorUnschedulable");
    cluster.run("kubectl delete vm held");
    assert!(cluster.list("vmi,pods").is_empty());

    cluster.apply(&manifest("VirtualMachineInstance", "solo", SPEC));
    let pod = report(&cluster, "solo", running(true));
    let status = &cluster.wait_for("vmi/solo", is_ready)["status"];
    let phases: Vec<_> =
        status["phaseTransitionTimestamps"].as_array().unwrap().iter().map(|it| &it["phase"]).collect();
    assert_eq!(phases, ["Pending", "Scheduling", "Scheduled", "Running"]);
    assert_eq!(status["interfaces"][0]["ipAddress"], "10.42.0.9");
    assert_eq!(status["activePods"], json!({text(&pod["metadata"]["uid"]): "one"}));

    cluster.server.stop("KILL");
    cluster.start_again();
    cluster.run("kubectl delete pods --all --force");
    let lost = cluster.wait_for("vmi/solo", |vmi| phase(vmi) == "Failed");
    assert_eq!(condition(&lost, "Ready")["reason"], "PodNotExists");
    assert!(cluster.list("pods").is_empty());
}

#[test]
fn a_machine_follows_its_run_strategy() {
    let cluster = cluster();
    cluster.apply(&machine("a", "runStrategy: RerunOnFailure", SPEC));
    report(&cluster, "a", running(false));
    assert_eq!(condition(&wait_until(&cluster, "a", "Paused"), "Paused")["reason"], "PausedByUser");
    report(&cluster, "a", running(true));
    assert_eq!(wait_until(&cluster, "a", "Running")["status"]["ready"], true);
    let first = cluster.get("vmi/a");

    cluster.apply(&machine("a", "runStrategy: RerunOnFailure", &SPEC.replace("64Mi", "96Mi")));
    cluster.wait_for("vm/a", |vm| condition(vm, "RestartRequired")["status"] == "True");
    report(&cluster, "a", crashed());
    let second = successor(&cluster, &first);
    assert_eq!(second["spec"]["domain"]["memory"]["guest"], "96Mi");
    assert_eq!(second["spec"]["domain"]["firmware"]["uuid"], first["spec"]["domain"]["firmware"]["uuid"]);
    report(&cluster, "a", json!({"phase": "Succeeded"}));
    cluster.wait_until_gone("vmi/a");
    let stopped = cluster.wait_for("vm/a", |vm| condition(vm, "Ready")["reason"] == "VMINotExists");
    assert_eq!(stopped["status"]["printableStatus"], "Stopped");

    let ask = |action: &str| {
        let path = format!("/apis/subresources.kubevirt.io/v1/namespaces/default/virtualmachines/a/{action}");
        assert_eq!(cluster.request("PUT", &path, &json!({})).code, 202);
    };
    ask("start");
    let pod = report(&cluster, "a", running(true));
    wait_until(&cluster, "a", "Running");
    let third = cluster.get("vmi/a");
    ask("restart");
    wait_until(&cluster, "a", "Stopping");
    let_go(&cluster, &pod);
    successor(&cluster, &third);

    report(&cluster, "a", crashed());
    let failure = &wait_until(&cluster, "a", "CrashLoopBackOff")["status"]["startFailure"];
    assert_eq!(failure["consecutiveFailCount"], 1);
    let waiting = cluster.wait_for("vm/a", |vm| condition(vm, "Ready")["reason"] == "VMINotExists");
    assert_contains!(text(&condition(&waiting, "Synchronized")["message"]), "qemu: not a disk");
    cluster.run_until("kubectl get events", |events| events.contains("exit code 1: qemu: not a disk"));

    cluster.apply(&machine("b", "running: true", SPEC));
    let pod = report(&cluster, "b", running(true));
    cluster.run("kubectl delete vm b --cascade=orphan");
    cluster.apply(&machine("b", "running: true", SPEC));
    wait_until(&cluster, "b", "Running");
    cluster.run("kubectl delete vm b --wait=false");
    wait_until(&cluster, "b", "Terminating");
    let_go(&cluster, &pod);
    cluster.wait_until_gone("vm/b");
}

#[test]
fn a_machine_waits_for_its_profiles_and_keeps_what_they_were() {
    let cluster = cluster();
    let profile = |kind: &str, name: &str, spec: &str| {
        let version = "instancetype.kubevirt.io/v1beta1";
        cluster.apply(&format!("{{apiVersion: {version}, kind: {kind}, metadata: {{name: {name}}}, spec: {spec}}}"));
    };
    let size = |name, memory| {
        profile(
            "VirtualMachineClusterInstancetype",
            name,
            &format!("{{cpu: {{guest: 2}}, memory: {{guest: {memory}}}}}"),
        );
    };
    let apply = |running: bool, instancetype: &str| {
        let preference = "{name: linux, kind: VirtualMachinePreference}";
        let fields = format!("running: {running}, instancetype: {{name: {instancetype}}}, preference: {preference}");
        cluster.apply(&machine(
            "a",
            &fields,
            "{domain: {devices: {}}, volumes: [{name: e, emptyDisk: {capacity: 1Mi}}]}",
        ));
    };
    apply(true, "small");
    let waiting = cluster.wait_for("vm/a", |vm| condition(vm, "Failure")["reason"] == "FailedFindInstancetype");
    assert_contains!(text(&condition(&waiting, "Failure")["message"]), "\"small\" not found");
    size("small", "64Mi");
    cluster.wait_for("vm/a", |vm| condition(vm, "Failure")["reason"] == "FailedFindPreference");
    size("small", "128Mi");
    let preferred = "{cpu: {preferredCPUTopology: cores}, devices: {preferredDiskBus: virtio}}";
    profile("VirtualMachinePreference", "linux", preferred);
    assert!(condition(&wait_until(&cluster, "a", "Starting"), "Failure").is_null());
    let domain = &cluster.get("vmi/a")["spec"]["domain"];
    assert_eq!((&domain["memory"]["guest"], &domain["cpu"]["cores"]), (&json!("64Mi"), &json!(2)));
    assert_eq!(domain["devices"]["disks"][0]["disk"]["bus"], "virtio");

    size("large", "256Mi");
    apply(true, "large");
    let changed = cluster.wait_for("vm/a", |vm| condition(vm, "RestartRequired")["status"] == "True");
    let pinned =
        ["instancetypeRef", "preferenceRef"].map(|it| text(&changed["status"][it]["controllerRevisionRef"]["name"]));
    cluster.wait_for_list("controllerrevisions", |revisions| names(revisions) == pinned);
}

#[test]
fn a_replica_set_scales_replaces_and_pauses() {
    let cluster = cluster();
    cluster.apply(&manifest("VirtualMachineInstance", "stray", SPEC));
    cluster.run("kubectl label vmi stray app=web");
    let template = format!("{{metadata: {{labels: {{app: web}}}}, spec: {SPEC}}}");
    let spec = format!("{{replicas: 2, selector: {{matchLabels: {{app: web}}}}, template: {template}}}");
    cluster.apply(&manifest("VirtualMachineInstanceReplicaSet", "web", &spec));
    report(&cluster, "stray", running(true));
    let set =
        cluster.wait_for("vmirs/web", |set| set["status"]["readyReplicas"] == 1 && set["status"]["replicas"] == 2);
    assert_eq!(set["status"]["labelSelector"], "app=web");

    let first = names(&cluster.list("vmi")).remove(1);
    report(&cluster, &first, crashed());
    cluster.wait_for_list("vmi", |all| all.len() == 2 && !names(all).contains(&first));

    cluster.run(r#"kubectl patch vmirs web --type merge -p '{"spec": {"paused": true, "replicas": 3}}'"#);
    cluster.wait_for("vmirs/web", |set| condition(set, "ReplicaPaused")["reason"] == "Paused");
    assert_eq!(cluster.list("vmi").len(), 2);
    cluster.run(r#"kubectl patch vmirs web --type merge -p '{"spec": {"paused": false}}'"#);
    cluster.wait_for("vmirs/web", |set| set["status"]["replicas"] == 3 && condition(set, "ReplicaPaused").is_null());
    cluster.run("kubectl scale vmirs web --replicas 1");
    let kept = |all: &[Value]| {
        let kept: Vec<_> = all.iter().filter(|vmi| vmi["metadata"]["deletionTimestamp"].is_null()).cloned().collect();
        names(&kept)
    };
    cluster.wait_for_list("vmi", |all| kept(all) == ["stray"]);
}
