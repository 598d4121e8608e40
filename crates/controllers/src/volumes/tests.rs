use std::sync::Arc;

use serde_json::{Value, json};
use skerry_reconcile::kinds::{Claim, StorageClass, Volume};

use super::{
    claim::{Choices, plan_named, plan_open},
    ephemeral, volume,
};
use crate::{action::Action, fixtures::*};

fn claim(changes: Value) -> Arc<Claim> {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "2Gi"}}});
    parse(&merged(object("data", json!({"spec": spec})), &changes))
}

fn bound_claim(volume: &str) -> Arc<Claim> {
    claim(json!({
        "metadata": {"annotations": {Claim::BIND_COMPLETED: "yes"}},
        "spec": {"volumeName": volume},
        "status": {"phase": "Bound", "accessModes": ["ReadWriteOnce"]},
    }))
}

fn volume(name: &str, spec: Value) -> Value {
    let spec = merged(json!({"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "4Gi"}}), &spec);
    object(name, json!({"metadata": {"namespace": ""}, "spec": spec, "status": {"phase": "Available"}}))
}

fn held_by(uid: &str) -> Value {
    json!({"claimRef": {"namespace": "ns", "name": "data", "uid": uid}})
}

fn choices(volumes: &[Value]) -> Choices {
    let class = |name, provisioner, mode| object(name, json!({"provisioner": provisioner, "volumeBindingMode": mode}));
    let classes = [
        class("late", StorageClass::LOCAL_PROVISIONER, "WaitForFirstConsumer"),
        class("eager", StorageClass::LOCAL_PROVISIONER, "Immediate"),
        class("far", "example.com/far", "Immediate"),
        class("manual", "kubernetes.io/no-provisioner", "Immediate"),
    ];
    let node = |name| parse(&object(name, json!({"metadata": {"labels": {"host": name}}})));
    Choices {
        volumes: volumes.iter().map(parse).collect(),
        classes: classes.iter().map(parse).collect(),
        nodes: vec![node("a"), node("b")],
    }
}

fn chosen(claim: &Claim, volumes: &[Value]) -> Option<String> {
    let actions = plan_open(claim, &choices(volumes));
    writes(&actions).into_iter().find_map(|write| Some(body(write)["spec"]["volumeName"].as_str()?.to_owned()))
}

#[test]
fn a_claim_takes_its_own_volume_or_the_smallest_that_fits() {
    let size = |size| json!({"capacity": {"storage": size}});
    let small = |changes| merged(size("2Gi"), &changes);
    for (spec, wins) in [
        (size("2Gi"), true),
        (size("2G"), false),
        (size("8Gi"), false),
        (merged(size("8Gi"), &held_by("")), true),
        (merged(size("1Gi"), &held_by("")), false),
        (small(held_by("an earlier claim")), false),
        (small(json!({"storageClassName": "far"})), false),
        (small(json!({"volumeMode": "Block"})), false),
        (small(json!({"accessModes": ["ReadOnlyMany"]})), false),
        (small(json!({"accessModes": ["ReadWriteOnce", "ReadOnlyMany"]})), false),
    ] {
        let found = chosen(&claim(json!({})), &[volume("plain", json!({})), volume("rival", spec.clone())]);
        assert_eq!(found.unwrap(), if wins { "rival" } else { "plain" }, "{spec}");
    }
    let picky = claim(json!({"spec": {"selector": {"matchLabels": {"disk": "ssd"}}}}));
    let ssd = merged(volume("ssd", size("8Gi")), &json!({"metadata": {"labels": {"disk": "ssd"}}}));
    assert_eq!(chosen(&picky, &[volume("plain", json!({})), ssd]).unwrap(), "ssd");
}

#[test]
fn a_late_claim_takes_a_volume_of_its_selected_node() {
    let on = |host| {
        let terms = json!([{"matchExpressions": [{"key": "host", "operator": "In", "values": [host]}]}]);
        volume(host, json!({"storageClassName": "late", "nodeAffinity": {"required": {"nodeSelectorTerms": terms}}}))
    };
    for (annotations, expected) in [
        (json!({}), None),
        (json!({Claim::SELECTED_NODE: "b"}), Some("b")),
        (json!({Claim::SELECTED_NODE: "gone"}), None),
    ] {
        let claim = claim(json!({"metadata": {"annotations": annotations}, "spec": {"storageClassName": "late"}}));
        assert_eq!(chosen(&claim, &[on("a"), on("b")]).as_deref(), expected);
    }
}

#[test]
fn a_claim_without_a_volume_goes_to_its_provisioner_or_says_why_not() {
    let patch = "patch PersistentVolumeClaim data";
    for (class, annotations, expected) in [
        ("", json!({}), "event FailedBinding"),
        ("unknown", json!({}), "event ProvisioningFailed"),
        ("manual", json!({}), "event ProvisioningFailed"),
        ("far", json!({}), patch),
        ("far", json!({Claim::PROVISIONER: "example.com/far"}), "event ExternalProvisioning"),
        ("late", json!({}), "event WaitForFirstConsumer"),
        ("late", json!({Claim::SELECTED_NODE: "a"}), patch),
        ("late", json!({Claim::SELECTED_NODE: "a", Claim::PROVISIONER: StorageClass::LOCAL_PROVISIONER}), ""),
    ] {
        let claim = claim(json!({"metadata": {"annotations": annotations}, "spec": {"storageClassName": class}}));
        assert_eq!(summary(&plan_open(&claim, &choices(&[]))).concat(), expected, "{class} {annotations}");
    }
    let actions = plan_open(&claim(json!({"spec": {"storageClassName": "eager"}})), &choices(&[]));
    assert_eq!(body(writes(&actions)[0])["metadata"]["annotations"][Claim::SELECTED_NODE], "a");
}

#[test]
fn only_a_claim_that_declares_no_class_gets_the_newest_default() {
    let default = |name, born| {
        let metadata = json!({"creationTimestamp": at(born), "annotations": {StorageClass::DEFAULT_MARK: "true"}});
        parse(&object(name, json!({"metadata": metadata})))
    };
    let choices = Choices { classes: vec![default("a", 1), default("b", 2)], ..choices(&[]) };
    assert_eq!(body(writes(&plan_open(&claim(json!({})), &choices))[0])["spec"]["storageClassName"], "b");
    assert!(writes(&plan_open(&claim(json!({"spec": {"storageClassName": ""}})), &choices)).is_empty());
}

#[test]
fn a_named_volume_is_bound_refused_or_lost() {
    let (asking, bound) = (claim(json!({"spec": {"volumeName": "v"}})), bound_claim("v"));
    let all = "patch PersistentVolume v, status PersistentVolume v, \
        patch PersistentVolumeClaim data, status PersistentVolumeClaim data";
    let lost = "status PersistentVolumeClaim data";
    for (claim, spec, expected) in [
        (&asking, None, ""),
        (&asking, Some(json!({})), all),
        (&asking, Some(json!({"storageClassName": "far"})), "event VolumeMismatch"),
        (&asking, Some(held_by("another")), "event FailedBinding"),
        (&bound, Some(held_by("data")), "status PersistentVolume v"),
        (&bound, Some(held_by("another")), lost),
        (&bound, None, lost),
    ] {
        let volume = spec.map(|spec| parse::<Volume>(&volume("v", spec)));
        assert_eq!(summary(&plan_named(claim, volume.as_deref())).join(", "), expected, "{volume:?}");
    }
}

#[test]
fn a_volume_follows_its_claim() {
    for (policy, provisioned, bound_to, expected) in [
        ("Retain", false, Some("v"), "Bound"),
        ("Retain", false, None, "Released"),
        ("Delete", true, None, "Released"),
        ("Delete", false, None, "Failed"),
        ("Recycle", false, None, "Failed"),
        ("Delete", true, Some("another"), "Released"),
        ("Retain", true, Some("another"), "unbound"),
    ] {
        let mut held = volume("v", merged(held_by("data"), &json!({"persistentVolumeReclaimPolicy": policy})));
        if provisioned {
            held["metadata"]["annotations"][Volume::PROVISIONED_BY] = "example.com/far".into();
        }
        let write = volume::plan(&parse(&held), bound_to.map(bound_claim).as_deref()).unwrap();
        assert_eq!(body(&write)["status"]["phase"].as_str().unwrap_or("unbound"), expected, "{held}");
    }
    assert_eq!(volume::plan(&parse(&volume("v", held_by(""))), None), None);
}

#[test]
fn an_ephemeral_volume_gets_a_claim_but_never_a_strangers() {
    let volumes =
        json!([{"name": "x", "ephemeral": {"volumeClaimTemplate": {"spec": {}}}}, {"name": "y", "emptyDir": {}}]);
    let pod = parse(&object("web", json!({"spec": {"volumes": volumes}})));
    let plan = |owner: Option<&str>| -> Vec<Action> {
        let owned = |owner| claim(json!({"metadata": {"ownerReferences": controlled_by("Pod", owner)}}));
        ephemeral::plan(&pod, |_| owner.map(owned))
    };
    assert_eq!(summary(&plan(None)), ["create PersistentVolumeClaim web-x"]);
    assert_eq!(summary(&plan(Some("other"))), ["event FailedBinding"]);
    assert_eq!(plan(Some("web")), []);
}
