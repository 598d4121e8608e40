//! What makes a pod the one of its ordinal: its name, host name, labels and volumes.

use serde_json::{Value, json};
use skerry_reconcile::{Event, Meta, Projection, kinds::PodSummary};

use super::StatefulSet;
use crate::{action::Write, history::HASH_LABEL, template::Template};

const NAME_LABEL: &str = "statefulset.kubernetes.io/pod-name";
const INDEX_LABEL: &str = "apps.kubernetes.io/pod-index";

pub fn create(set: &StatefulSet, ordinal: i64, revision: &str, template: &Template) -> Write {
    let name = set.pod_name(ordinal);
    let mut pod = template.pod(&StatefulSet::RESOURCE.controller_reference(&set.metadata));
    pod["metadata"]["name"] = json!(name);
    for (label, value) in [(NAME_LABEL, &*name), (INDEX_LABEL, &ordinal.to_string()), (HASH_LABEL, revision)] {
        pod["metadata"]["labels"][label] = json!(value);
    }
    pod["spec"]["hostname"] = json!(name);
    pod["spec"]["subdomain"] = json!(set.spec.service_name);
    pod["spec"]["volumes"] = volumes(set, &name, &pod["spec"]["volumes"]);
    Write::create(PodSummary::RESOURCE, &set.metadata.namespace, pod).announcing(success(
        set,
        "SuccessfulCreate",
        "create",
        &name,
    ))
}

pub fn delete(set: &StatefulSet, pod: &Meta) -> Write {
    Write::delete(PodSummary::RESOURCE, pod).announcing(success(set, "SuccessfulDelete", "delete", &pod.name))
}

/// Labels a pod that was adopted, or has lost its labels.
pub fn relabel(set: &StatefulSet, ordinal: i64, pod: &Meta) -> Option<Write> {
    (!pod.is_deleting() && pod.labels.get(NAME_LABEL) != Some(&pod.name)).then(|| {
        let patch = json!({"metadata": {"labels": {NAME_LABEL: pod.name, INDEX_LABEL: ordinal.to_string()}}});
        Write::merge(PodSummary::RESOURCE, pod, patch).announcing(success(set, "SuccessfulUpdate", "update", &pod.name))
    })
}

/// A claim takes the place of the template's volume with its name.
fn volumes(set: &StatefulSet, pod: &str, own: &Value) -> Value {
    let claimed = set.claim_templates().map(
        |template| json!({"name": template.name, "persistentVolumeClaim": {"claimName": template.claim_name(pod)}}),
    );
    let is_free = |volume: &&Value| set.spec.volume_claim_templates.iter().all(|claim| volume["name"] != *claim.name);
    claimed.chain(own.as_array().into_iter().flatten().filter(is_free).cloned()).collect()
}

fn success(set: &StatefulSet, reason: &'static str, verb: &str, pod: &str) -> Event {
    Event::normal(reason, format!("{verb} Pod {pod} in StatefulSet {} successful", set.metadata.name))
}
