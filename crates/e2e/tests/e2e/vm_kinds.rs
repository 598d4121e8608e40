//! KubeVirt's kinds as kubectl and other clients meet them, with no node to run a guest.

use serde_json::json;
use skerry_e2e::{Cluster, assert_contains};

const OLD_MACHINE: &str = "
apiVersion: kubevirt.io/v1alpha2
kind: VirtualMachine
metadata: {name: old}
spec:
  running: false
  template:
    spec:
      domain:
        cpu: {cores: 1}
        resources: {requests: {memory: 64M}}
        devices: {disks: [{name: root, volumeName: image}]}
      volumes: [{name: image, registryDisk: {image: localhost/guest:1}}]
";

fn object(version: &str, kind: &str, metadata: &str, spec: &str) -> String {
    format!("apiVersion: kubevirt.io/{version}\nkind: VirtualMachine{kind}\nmetadata: {metadata}\nspec: {spec}")
}

#[test]
fn old_writes_keep_new_fields() {
    let cluster = Cluster::without_node();
    cluster.apply(OLD_MACHINE);
    let newer = json!({"spec": {"running": null, "runStrategy": "Manual", "template": {"spec": {"domain": {"cpu": {"sockets": 2}}}}}});
    cluster.run(&format!("kubectl patch vm old --type merge --patch '{newer}'"));
    for (cores, command) in [(2, "apply"), (3, "replace"), (4, "apply --server-side --force-conflicts")] {
        cluster.write("old.yaml", OLD_MACHINE.replace("cores: 1", &format!("cores: {cores}")));
        cluster.run(&format!("kubectl {command} --filename old.yaml"));
        let spec = &cluster.get("vm/old")["spec"];
        assert_eq!((&spec["runStrategy"], spec.get("running")), (&json!("Manual"), None), "{command}");
        assert_eq!(spec["template"]["spec"]["domain"]["cpu"], json!({"cores": cores, "sockets": 2}), "{command}");
    }

    // The instance has the names of its template, and goes with its machine.
    cluster.run(
        r#"kubectl patch virtualmachines.v1alpha2.kubevirt.io old --type merge --patch '{"spec": {"running": true}}'"#,
    );
    let instance = cluster.wait_for("virtualmachineinstances.v1alpha2.kubevirt.io/old", |_| true);
    let disks = json!([{"name": "root", "volumeName": "image", "disk": {"bus": "sata"}}]);
    assert_eq!(instance["spec"]["domain"]["devices"]["disks"], disks);
    cluster
        .request("DELETE", "/apis/kubevirt.io/v1alpha2/namespaces/default/virtualmachines/old", &json!(null))
        .expect(200);
    cluster.wait_until_gone("vmi/old");
}

#[test]
fn presets_shape_instances_whose_spec_and_status_are_then_fixed() {
    let cluster = Cluster::without_node();
    let preset = |name: &str, memory: &str| {
        let spec = format!(
            "{{selector: {{matchLabels: {{{name}: x}}}}, domain: {{resources: {{requests: {{memory: {memory}}}}}}}}}"
        );
        cluster.apply(&object("v1alpha2", "InstancePreset", &format!("{{name: {name}}}"), &spec))
    };
    preset("small", "64M");
    preset("large", "1G");
    let instance = |version, metadata| object(version, "Instance", metadata, "{domain: {devices: {}}}");
    cluster.apply(&instance("v1", "{name: a, labels: {small: x}}"));
    let shaped = cluster.wait_for("vmi/a", |instance| instance["status"]["phase"] == "Scheduling");
    assert_eq!(shaped["spec"]["domain"]["memory"]["guest"], "64M");
    assert_eq!(shaped["metadata"]["annotations"]["virtualmachinepreset.kubevirt.io/small"], "kubevirt.io/v1");
    assert_eq!(shaped["spec"]["domain"]["firmware"]["uuid"].as_str().unwrap().len(), 36);
    assert_contains!(cluster.refuses(&instance("v1", "{name: b, labels: {small: x, large: x}}")), "conflict", "large");
    assert_contains!(cluster.refuses(&instance("v1", "{name: b}")), "spec.domain.resources.requests.memory: Required");
    cluster.apply(&instance("v1alpha2", "{name: b}"));
    assert_eq!(cluster.get("vmi/b")["spec"]["domain"]["memory"]["guest"], "8Mi");

    let patch = "kubectl patch vmi a --type merge --output jsonpath={.status.phase} --patch";
    assert_eq!(cluster.run(&format!(r#"{patch} '{{"status": {{"phase": "Running"}}}}'"#)), "Scheduling");
    assert_contains!(cluster.fails(&format!(r#"{patch} '{{"spec": {{"hostname": "x"}}}}'"#)), "cannot be updated");
    let gpu = object("v1", "Instance", "{name: c}", "{domain: {memory: {guest: 1G}, devices: {gpus: [{name: g}]}}}");
    assert_contains!(cluster.refuses(&gpu), "spec.domain.devices.gpus: Forbidden: GPU passthrough is not supported");
}

#[test]
fn clients_print_scale_and_explain_them() {
    let cluster = Cluster::without_node();
    let template = "{metadata: {labels: {a: b}}, spec: {domain: {memory: {guest: 64M}, devices: {}}}}";
    let spec = format!("{{replicas: 0, selector: {{matchLabels: {{a: b}}}}, template: {template}}}");
    cluster.apply(&object("v1", "InstanceReplicaSet", "{name: set}", &spec));
    cluster.apply(OLD_MACHINE);
    cluster.run("kubectl scale vmirs set --replicas 1");
    let scale = cluster.get("vmirs/set --subresource scale");
    assert_eq!((&scale["spec"]["replicas"], &scale["status"]["selector"]), (&json!(1), &json!("a=b")));
    cluster.wait_for_list("vmis", |instances| instances.len() == 1);
    for (what, heading) in [
        ("vm", "NAME AGE STATUS READY"),
        ("vmi -o wide", "NAME AGE PHASE IP NODENAME READY LIVE-MIGRATABLE PAUSED"),
        ("vmirs", "NAME DESIRED CURRENT READY AGE"),
    ] {
        assert_eq!(cluster.run(&format!("kubectl get {what} | sed -n 1p | tr -s ' '")), heading);
    }
    assert_eq!(
        cluster.run("kubectl get all -o name | grep ^virtualmachine.kubevirt"),
        "virtualmachine.kubevirt.io/old"
    );
    assert_contains!(cluster.run("kubectl explain vm.spec.runStrategy"), "RerunOnFailure");

    let flags = "--cert admin.pem -H 'Accept: application/vnd.kubernetes.protobuf, application/json'";
    assert_eq!(cluster.curl("/apis/kubevirt.io/v1/virtualmachines", flags).expect(200)["kind"], "VirtualMachineList");
}

#[test]
fn a_viewer_reads_machines_and_only_an_editor_gets_into_them() {
    let cluster = Cluster::without_node();
    cluster.apply(OLD_MACHINE);
    for role in ["view", "edit"] {
        cluster.run(&format!("kubectl create rolebinding {role} --clusterrole {role} --user {role}"));
        cluster.run_until(&format!("kubectl get vm --as {role} 2>&1 || true"), |said| said.contains("old"));
    }
    let subresource = |user: &str, method: &str, path: &str| {
        let flags = format!("--cert admin.pem -X {method} -H 'Impersonate-User: {user}'");
        cluster.curl(&format!("/apis/subresources.kubevirt.io/v1/{path}"), &flags).code
    };
    for (method, path, editors_code) in [
        ("GET", "virtualmachineinstances/absent/console", 404),
        ("GET", "virtualmachineinstances/absent/vnc/screenshot", 404),
        ("GET", "virtualmachines/absent/portforward/22", 404),
        ("PUT", "virtualmachineinstances/absent/pause", 404),
        ("PUT", "virtualmachines/old/start", 202),
    ] {
        let codes = ["view", "edit"].map(|user| subresource(user, method, &format!("namespaces/default/{path}")));
        assert_eq!(codes, [403, editors_code], "{path}");
    }
    assert_eq!(subresource("nobody", "GET", "version"), 200);
    assert_contains!(cluster.fails("kubectl delete vm old --as view"), "Forbidden");
    cluster.run("kubectl delete vm old --as edit");
}
