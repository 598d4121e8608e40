//! PersistentVolumeClaims: how they are bound, what pods find in them, and what becomes of the data.

use serde_json::{Value, json};
use skerry_e2e::{Cluster, assert_contains};

use crate::manifests::{IDLE, container, is_ready, phase, pod, text};

fn claim_spec(mut spec: Value) -> Value {
    spec["accessModes"] = json!(["ReadWriteOnce"]);
    spec["resources"] = json!({"requests": {"storage": "1Gi"}});
    spec
}

fn claim(name: &str, spec: Value) -> String {
    json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": claim_spec(spec)})
        .to_string()
}

fn volume(name: &str, size: &str, mut spec: Value) -> String {
    spec["accessModes"] = json!(["ReadWriteOnce"]);
    spec["capacity"] = json!({"storage": size});
    json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec}).to_string()
}

/// A pod that has `source` at `/data`. `spec` adds fields.
fn mounting(name: &str, script: &str, mut source: Value, mut spec: Value) -> String {
    source["name"] = "data".into();
    spec["volumes"] = json!([source]);
    pod(name, script, spec, json!({"volumeMounts": [{"name": "data", "mountPath": "/data"}]}))
}

fn claimed(name: &str) -> Value {
    json!({"persistentVolumeClaim": {"claimName": name}})
}

/// Runs a script in a pod, removes the pod, and returns what it printed.
#[track_caller]
fn visit(cluster: &Cluster, script: &str, source: Value, security: Value) -> String {
    cluster.apply(&mounting("visitor", script, source, json!({"restartPolicy": "Never", "securityContext": security})));
    cluster.wait_for("pod/visitor", |pod| matches!(phase(pod), "Succeeded" | "Failed"));
    cluster.run("kubectl logs visitor; kubectl delete pod visitor >/dev/null")
}

#[track_caller]
fn wait_for_phase(cluster: &Cluster, what: &str, wanted: &str) -> Value {
    cluster.wait_for(what, |object| phase(object) == wanted)
}

#[test]
fn a_claim_of_the_default_class_keeps_its_data_until_it_is_deleted() {
    let mut cluster = Cluster::start();
    cluster.apply(&mounting("writer", &format!("echo kept >/data/note; {IDLE}"), claimed("data"), json!({})));
    cluster.wait_for_description("pod/writer", &[r#"persistentvolumeclaim "data" not found"#]);
    cluster.apply(&claim("data", json!({})));
    cluster.wait_for("pod/writer", is_ready);
    let bound = cluster.get("pvc/data");
    assert_eq!((phase(&bound), &bound["spec"]["storageClassName"]), ("Bound", &json!("local")));
    let folder = format!("data/volumes/{}", text(&bound["spec"]["volumeName"]));
    cluster.run_until(&format!("cat {folder}/note"), |note| note == "kept");

    cluster.server.stop("KILL");
    cluster.start_again();
    assert_eq!(container(&cluster.get("pod/writer"))["restartCount"], 0);
    cluster.run("kubectl delete pod writer");
    let read_only = json!({"persistentVolumeClaim": {"claimName": "data", "readOnly": true}});
    assert_contains!(visit(&cluster, "cat /data/note; touch /data/x", read_only, json!({})), "kept", "Read-only file");

    cluster
        .run(&format!("mkdir outside; touch outside/file; chmod 600 outside/file; ln -s $PWD/outside {folder}/link"));
    let stat = "stat -c '%a %g' /data /data/note";
    assert_eq!(visit(&cluster, stat, claimed("data"), json!({"fsGroup": 9})), "2777 9\n664 9");
    cluster.run(&format!("chgrp 0 {folder}/note"));
    let lazy = json!({"fsGroup": 9, "fsGroupChangePolicy": "OnRootMismatch"});
    assert_eq!(visit(&cluster, stat, claimed("data"), lazy), "2777 9\n664 0");

    // The volume goes first, and its folder must still follow.
    cluster.run("kubectl delete pv --all --wait=false; kubectl delete pvc data");
    cluster.wait_until_gone("pv");
    assert_eq!(cluster.run("ls data/volumes; stat -c '%a %g' outside/file"), "600 0");
}

#[test]
fn an_ephemeral_volume_goes_with_its_pod_and_a_retained_one_stays() {
    let cluster = Cluster::start();
    let ephemeral = json!({"ephemeral": {"volumeClaimTemplate": {"spec": claim_spec(json!({}))}}});
    assert_eq!(visit(&cluster, "echo mine >/data/x; cat /data/x", ephemeral, json!({"runAsUser": 7})), "mine");
    cluster.wait_until_gone("pvc,pv");
    assert_eq!(cluster.run("ls data/volumes"), "");

    cluster.apply(
        "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: kept}, provisioner: skerry.dev/local,
          reclaimPolicy: Retain}",
    );
    cluster.apply(&claim("early", json!({"storageClassName": "kept"})));
    let name = text(&wait_for_phase(&cluster, "pvc/early", "Bound")["spec"]["volumeName"]);
    cluster.run("kubectl delete pvc early");
    wait_for_phase(&cluster, &format!("pv/{name}"), "Released");
    assert_eq!(cluster.run("kubectl delete pv --all >/dev/null; ls data/volumes"), name);

    cluster.apply(&claim("raw", json!({"storageClassName": "kept", "volumeMode": "Block"})));
    cluster.wait_for_description("pvc/raw", &["ProvisioningFailed", "does not support the volumeMode Block"]);
}

#[test]
fn volumes_made_by_hand_are_mounted_or_say_why_not() {
    let cluster = Cluster::start();
    let node = text(&cluster.list("nodes")[0]["metadata"]["name"]);
    let linux = json!({"matchExpressions": [{"key": "kubernetes.io/os", "operator": "Exists"}]});
    let here = json!({"required": {"nodeSelectorTerms": [linux]}});
    cluster.run("mkdir disk; echo found >disk/note");
    for (name, spec) in [
        ("host", json!({"hostPath": {"path": cluster.path("disk")}})),
        ("local", json!({"local": {"path": cluster.path("disk")}, "nodeAffinity": here})),
        ("late", json!({"local": {"path": cluster.path("late")}, "nodeAffinity": here})),
        ("far", json!({"nfs": {"server": "localhost", "path": "/"}})),
    ] {
        cluster.apply(&volume(name, "1Gi", spec));
        cluster.apply(&claim(name, json!({"storageClassName": "", "volumeName": name})));
    }
    let script = "cat /data/note; stat -c %g /data/note";
    for name in ["late", "far"] {
        cluster.apply(&mounting(name, IDLE, claimed(name), json!({"nodeName": node})));
    }
    assert_eq!(visit(&cluster, script, claimed("host"), json!({"fsGroup": 9})), "found\n0");
    assert_eq!(visit(&cluster, script, claimed("local"), json!({"fsGroup": 9})), "found\n9");
    cluster.wait_for_description("pod/far", &["FailedMount", "does not support persistent volumes other than local"]);
    cluster.wait_for_description("pod/late", &["FailedMount", "does not exist"]);
    cluster.run("mkdir late");
    cluster.wait_for("pod/late", is_ready);

    let forged = r#"{"metadata": {"annotations": {"pv.kubernetes.io/provisioned-by": "skerry.dev/local",
        "skerry.dev/node": "NODE"}, "finalizers": ["skerry.dev/local-volume"]},
        "spec": {"persistentVolumeReclaimPolicy": "Delete"}}"#;
    cluster.run(&format!("kubectl patch pv local --type merge -p '{}'", forged.replace("NODE", &node)));
    assert_eq!(
        cluster.run("{ kubectl delete pvc local; kubectl delete pv local; } >/dev/null; cat disk/note"),
        "found"
    );
}

#[test]
fn the_binder_matches_releases_and_gives_a_default_later() {
    let mut cluster = Cluster::without_node();
    cluster.wait_for("storageclass/local", |class| class["volumeBindingMode"] == "WaitForFirstConsumer");
    cluster.apply(&claim("waiting", json!({})));
    cluster.wait_for_description("pvc/waiting", &["WaitForFirstConsumer", "waiting for first consumer"]);

    for (name, size) in [("tiny", "1Mi"), ("large", "9Gi"), ("snug", "2Gi")] {
        cluster.apply(&volume(name, size, json!({"hostPath": {"path": "/data"}})));
        wait_for_phase(&cluster, &format!("pv/{name}"), "Available");
    }
    for (name, expected, size) in [("first", "snug", "2Gi"), ("second", "large", "9Gi")] {
        cluster.apply(&claim(name, json!({"storageClassName": ""})));
        let bound = wait_for_phase(&cluster, &format!("pvc/{name}"), "Bound");
        assert_eq!([&bound["spec"]["volumeName"], &bound["status"]["capacity"]["storage"]], [expected, size]);
    }
    cluster.apply(&claim("third", json!({"storageClassName": ""})));
    cluster.run("kubectl delete pvc first");
    wait_for_phase(&cluster, "pv/snug", "Released");
    cluster.wait_for_description("pvc/third", &["Pending", "no persistent volumes available"]);
    cluster.run(r#"kubectl patch pv snug -p '{"spec": {"claimRef": null}}'"#);
    wait_for_phase(&cluster, "pvc/third", "Bound");
    cluster
        .run(r#"kubectl delete pv large --wait=false; kubectl patch pv large -p '{"metadata": {"finalizers": null}}'"#);
    cluster.wait_for_description("pvc/second", &["Status: Lost", "ClaimLost"]);

    cluster.run("kubectl delete storageclass local");
    cluster.apply(&claim("classless", json!({})));
    cluster.apply(
        r#"{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/far,
            metadata: {name: far, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}"#,
    );
    cluster.wait_for_description("pvc/classless", &["StorageClass: far", "external provisioner 'example.com/far'"]);
    cluster.server.stop("TERM");
    cluster.start_again();
    cluster.run("kubectl delete pvc third");
    wait_for_phase(&cluster, "pv/snug", "Released");
    assert_eq!(cluster.run("kubectl get storageclass -o name"), "storageclass.storage.k8s.io/far");
}
