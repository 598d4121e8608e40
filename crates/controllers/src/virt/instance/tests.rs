use serde_json::{Value, json};
use skerry_reconcile::kinds::PodSummary;

use super::{
    Instance,
    plan::{Observed, plan},
    pod, resources,
};
use crate::{
    action::Action,
    fixtures::{at, body, controlled_by, merged, object, parse, summary, writes},
};

fn instance(phase: &str, changes: Value) -> Value {
    let domain = json!({"memory": {"guest": "128Mi"}, "devices": {"interfaces": [{"name": "default"}]}});
    let metadata = json!({"finalizers": [Instance::FINALIZER]});
    let base = json!({"metadata": metadata, "spec": {"domain": domain}, "status": {"phase": phase}});
    merged(object("a", base), &changes)
}

fn launcher(status: Value) -> Value {
    let metadata = json!({"ownerReferences": controlled_by("VirtualMachineInstance", "a")});
    object("p", json!({"metadata": metadata, "spec": {"nodeName": "n"}, "status": status}))
}

fn deleting(object: Value) -> Value {
    merged(object, &json!({"metadata": {"deletionTimestamp": at(0)}}))
}

fn planned(instance: &Value, pod: Option<&Value>) -> Vec<Action> {
    let (instance, pod) = (parse::<Instance>(instance), pod.map(parse::<PodSummary>));
    plan(&Observed { instance: &instance, pod: pod.as_deref(), has_claim: &|name| name == "there" }, at(0))
}

/// The status that is written, after checking that nothing more would be.
fn settled(instance: &Value, pod: Option<&Value>) -> Value {
    let after = merged(instance.clone(), body(writes(&planned(instance, pod))[0]));
    assert_eq!(summary(&planned(&after, pod)), [""; 0]);
    after["status"].clone()
}

fn condition<'a>(status: &'a Value, r#type: &str) -> &'a Value {
    status["conditions"].as_array().unwrap().iter().find(|it| it["type"] == r#type).unwrap_or(&Value::Null)
}

#[test]
fn a_pod_is_made_once_and_only_behind_the_finalizer() {
    let actions = planned(&instance("", json!({"metadata": {"finalizers": null}})), None);
    let written = writes(&actions);
    assert_eq!(body(written[0])["metadata"]["finalizers"], json!([Instance::FINALIZER]));
    assert!(written[1].key.name.starts_with("virt-launcher-a-"));
    assert_eq!(body(written[2])["status"]["phase"], "Scheduling");
    for phase in ["Scheduling", "Scheduled", "Running"] {
        assert_eq!(settled(&instance(phase, json!({})), None)["phase"], "Failed");
    }
    assert_eq!(settled(&instance("Succeeded", json!({})), None)["phase"], "Succeeded");
}

#[test]
fn a_missing_claim_holds_the_instance() {
    let claim = |name| json!({"name": name, "persistentVolumeClaim": {"claimName": name}});
    let volumes = json!([claim("there"), {"name": "e", "ephemeral": claim("absent")}]);
    let status = settled(&instance("", json!({"spec": {"volumes": volumes}})), None);
    assert_eq!(status["phase"], "Pending");
    assert_eq!(condition(&status, "Synchronized")["message"], "PVC ns/absent does not exist, waiting for it to appear");
}

#[test]
fn the_phase_and_the_trouble_follow_the_pod() {
    let state = |phase, state| launcher(json!({"phase": phase, "containerStatuses": [{"state": state}]}));
    let gate = json!([{"type": pod::UNPAUSED, "status": "True"}]);
    let cases = [
        (state("Pending", json!({"waiting": {"reason": "ContainerCreating"}})), "Scheduling", None),
        (state("Pending", json!({"waiting": {"reason": "ErrImagePull"}})), "Scheduling", Some("ErrImagePull")),
        (launcher(json!({"phase": "Running"})), "Scheduled", None),
        (launcher(json!({"phase": "Running", "conditions": gate})), "Running", None),
        (launcher(json!({"phase": "Succeeded"})), "Succeeded", None),
        (deleting(launcher(json!({"phase": "Succeeded"}))), "Failed", Some("PodTerminating")),
        (state("Failed", json!({"terminated": {"reason": "OOMKilled", "exitCode": 137}})), "Failed", Some("OOMKilled")),
        (launcher(json!({"phase": "Failed", "reason": "Evicted"})), "Failed", Some("Evicted")),
    ];
    for (pod, phase, trouble) in cases {
        let status = settled(&instance("Scheduling", json!({})), Some(&pod));
        assert_eq!(status["phase"], phase, "{pod}");
        assert_eq!(condition(&status, "Synchronized")["reason"].as_str(), trouble, "{pod}");
    }
}

#[test]
fn deletion_takes_the_pod_and_then_the_finalizer() {
    let (doomed, pod) = (deleting(instance("Running", json!({}))), launcher(json!({"phase": "Running"})));
    assert_eq!(summary(&planned(&doomed, Some(&pod))), ["delete Pod p"]);
    assert_eq!(condition(&settled(&doomed, Some(&deleting(pod))), "Ready")["reason"], "PodTerminating");
    assert_eq!(body(writes(&planned(&doomed, None))[0])["metadata"]["finalizers"], json!([]));
}

#[test]
fn the_pod_carries_volumes_and_names_that_fit() {
    let name = format!("{}-b.{}", "a".repeat(62), "c".repeat(188));
    let spec = json!({"volumes": [
        {"name": "os", "containerDisk": {"imagePullSecret": "key"}},
        {"name": "data", "persistentVolumeClaim": {"claimName": "x"}},
        {"name": "base", "ephemeral": {"persistentVolumeClaim": {"claimName": "y"}}},
        {"name": "map", "configMap": {"name": "m", "volumeLabel": "l"}},
        {"name": "init", "cloudInitConfigDrive": {"secretRef": {"name": "u"}, "networkDataSecretRef": {"name": "n"}}},
    ]});
    let pod = pod::render(&parse::<Instance>(&object(&name, json!({}))).metadata, &spec);
    let mounts = pod["spec"]["containers"][0]["volumeMounts"].as_array().unwrap();
    let mounts: Vec<_> = mounts.iter().map(|it| (it["name"].as_str().unwrap(), it["readOnly"] == true)).collect();
    assert_eq!(mounts, [("data", false), ("base", true), ("map", true), ("init-udata", true), ("init-ndata", true)]);
    assert_eq!(pod["spec"]["volumes"][2]["configMap"], json!({"name": "m"}));
    assert_eq!(pod["spec"]["imagePullSecrets"], json!([{"name": "key"}]));
    assert_eq!(pod["spec"]["hostname"], "a".repeat(62));
    assert_eq!(pod["metadata"]["name"].as_str().unwrap().len(), 253);
    assert_eq!(pod["metadata"]["labels"]["vmi.kubevirt.io/id"].as_str().unwrap().len(), 63);
}

#[test]
fn the_pod_asks_for_room_for_qemu() {
    let cases = [
        (
            json!({"memory": {"guest": "1Gi"}, "cpu": {"cores": 2}}),
            json!({"memory": "1234Mi", "cpu": "200m"}),
            json!({}),
        ),
        (
            json!({"resources": {"limits": {"memory": "512Mi", "cpu": "1"}, "overcommitGuestOverhead": true}}),
            json!({"memory": "512Mi"}),
            json!({"memory": "713Mi", "cpu": "1"}),
        ),
    ];
    for (domain, requests, limits) in cases {
        assert_eq!(resources::of_pod(&domain), json!({"requests": requests, "limits": limits}));
    }
}
