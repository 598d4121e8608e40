//! What the server sets in a pod, and what it drops.

use std::collections::HashSet;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{CONTAINER_LISTS, edit_containers, is_sidecar, resources};
use crate::toolkit::{Json, Seen};

pub const APP_ARMOR_ANNOTATION: &str = "container.apparmor.security.beta.kubernetes.io/";

pub fn create(pod: &mut Value) {
    let metadata = pod["metadata"].take();
    pod.edit("spec", |spec| {
        drop_disabled_fields(spec);
        expand_label_keys(spec, &metadata["labels"]);
        edit_containers(spec, |container| adopt_app_armor_annotation(container, &metadata["annotations"]));
    });
    pod.set("metadata", metadata);
    pod.set("status", json!({"phase": "Pending", "qosClass": resources::qos_class(&pod["spec"])}));
    if pod.has("spec.schedulingGates") {
        let condition = json!({
            "type": "PodScheduled",
            "status": "False",
            "reason": "SchedulingGated",
            "message": "Scheduling is blocked due to non-empty scheduling gates",
            "lastProbeTime": null,
            "lastTransitionTime": format!("{:.0}", Timestamp::now()),
        });
        pod.set("status.conditions", vec![condition]);
    }
}

pub fn status_update(new: &mut Value, old: &Value) {
    new.copy_from(old, "metadata.ownerReferences");
    for path in ["status.qosClass", "status.observedGeneration"] {
        if !new.has(path) {
            new.copy_from(old, path);
        }
    }
}

/// Drops from a pod spec the fields whose feature gates are off in Kubernetes 1.34.
pub fn drop_disabled_fields(spec: &mut Value) {
    spec.unset("hostnameOverride");
    for list in CONTAINER_LISTS {
        let others =
            spec.list_mut(list).iter_mut().filter(|container| list != "initContainers" || !is_sidecar(container));
        others.for_each(|container| drop(container.unset("restartPolicy")));
    }
    edit_containers(spec, |container| {
        container.unset("restartPolicyRules");
        if container.unset("lifecycle.stopSignal").is_some() && container.entries("lifecycle").next().is_none() {
            container.unset("lifecycle");
        }
        for variable in container.list_mut("env") {
            variable.unset("valueFrom.fileKeyRef");
        }
    });
    drop_image_volumes(spec);
    for volume in spec.list_mut("volumes") {
        for source in volume.list_mut("projected.sources") {
            source.unset("clusterTrustBundle");
            source.unset("podCertificate");
        }
    }
}

fn drop_image_volumes(spec: &mut Value) {
    let images = spec.list("volumes").iter().filter(|volume| volume.has("image"));
    let names: HashSet<String> = images.map(|volume| volume.text("name").into()).collect();
    if names.is_empty() {
        return;
    }
    let drop_named = |owner: &mut Value, list: &str| {
        if let Some(Value::Array(mut items)) = owner.unset(list) {
            items.retain(|item| !names.contains(item.text("name")));
            if !items.is_empty() {
                owner.set(list, items);
            }
        }
    };
    drop_named(spec, "volumes");
    edit_containers(spec, |container| drop_named(container, "volumeMounts"));
}

/// Turns `matchLabelKeys` and `mismatchLabelKeys` into expressions over the pod's own labels.
fn expand_label_keys(spec: &mut Value, labels: &Value) {
    let expand = |term: &mut Value| expand_term(term, labels);
    spec.list_mut("topologySpreadConstraints").iter_mut().for_each(expand);
    for path in ["affinity.podAffinity", "affinity.podAntiAffinity"] {
        spec.edit(path, |affinity| {
            affinity.list_mut("requiredDuringSchedulingIgnoredDuringExecution").iter_mut().for_each(expand);
            for weighted in affinity.list_mut("preferredDuringSchedulingIgnoredDuringExecution") {
                weighted.edit("podAffinityTerm", expand);
            }
        });
    }
}

fn expand_term(term: &mut Value, labels: &Value) {
    let mut added = Vec::new();
    for (keys, operator) in [("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")] {
        let mut seen = Seen::new();
        let present = term.texts(keys).filter(|key| !labels[*key].is_null() && !seen.repeats(*key));
        added.extend(present.map(|key| json!({"key": key, "operator": operator, "values": [labels[key]]})));
    }
    if term.has("labelSelector") && !added.is_empty() {
        let expressions = [term.list("labelSelector.matchExpressions"), &added].concat();
        term.set("labelSelector.matchExpressions", expressions);
    }
}

fn adopt_app_armor_annotation(container: &mut Value, annotations: &Value) {
    if annotations.is_null() {
        return;
    }
    let annotation = annotations[format!("{APP_ARMOR_ANNOTATION}{}", container.text("name"))].as_str();
    let profile = match annotation.map(|text| text.split_once('/').unwrap_or((text, ""))) {
        Some(("unconfined", "")) => json!({"type": "Unconfined"}),
        Some(("runtime", "default")) => json!({"type": "RuntimeDefault"}),
        Some(("localhost", name)) if !name.is_empty() => json!({"type": "Localhost", "localhostProfile": name}),
        _ => return,
    };
    container.set_default("securityContext.appArmorProfile", profile);
}
