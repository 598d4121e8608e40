//! The rules of a Job's selector, and of its updates.

use serde_json::{Map, Value};
use skerry_schema::names;

use super::{GENERATED_LABELS, check_spec, is_indexed};
use crate::labels;
use crate::toolkit::{Field, Json};

const FIXED: [&str; 6] =
    ["selector", "completionMode", "podFailurePolicy", "backoffLimitPerIndex", "managedBy", "successPolicy"];

/// What a queue may change in the template of a Job that it has not let start.
const PLACEMENT: [&str; 6] = [
    "metadata.labels",
    "metadata.annotations",
    "spec.nodeSelector",
    "spec.tolerations",
    "spec.schedulingGates",
    "spec.affinity.nodeAffinity",
];

pub fn check_job(job: Field) {
    let spec = job.field("spec");
    check_spec(spec);
    check_selector(job);
    match job.old() {
        Some(old) => check_update(spec, old),
        None if is_indexed(spec.value) => check_host_names(job),
        None => {}
    }
}

fn check_selector(job: Field) {
    let (selector, pod_labels) = (job.field("spec.selector"), job.field("spec.template.metadata.labels"));
    let errors_before = job.error_count();
    labels::check_selector(selector);
    if job.error_count() > errors_before {
        return;
    }
    if !selector.is_set() {
        selector.missing("");
    }
    if !selector.is_set() || !labels::matches(selector.value, pod_labels.value) {
        pod_labels.invalid("`selector` does not match template `labels`");
    }
    if job.old().is_none() && !job.value.flag("spec.manualSelector") {
        let mut generated = Map::new();
        for (label, source) in GENERATED_LABELS {
            let wanted = job.value.text(source);
            if pod_labels.key(label).str() != wanted {
                pod_labels.key(label).invalid(&format!("must be '{wanted}'"));
            }
            generated.insert(label.into(), wanted.into());
        }
        if !labels::matches(selector.value, &generated.into()) {
            selector.invalid("`selector` not auto-generated");
        }
    }
}

/// An indexed pod's host name is the Job's name and its index.
fn check_host_names(job: Field) {
    let (name, completions) = (job.field("metadata.name"), job.value.int("spec.completions"));
    if completions > 0 {
        let longest = format!("{}-{}", name.str(), completions - 1);
        if names::dns_label(&longest).is_err() {
            name.invalid(&format!("will not able to create pod with invalid DNS label: {longest}"));
        }
    }
}

fn check_update(spec: Field, old: &Value) {
    for name in FIXED {
        spec.field(name).immutable();
    }
    let completions = spec.field("completions");
    if !is_indexed(spec.value) {
        completions.immutable();
    } else if completions.is_changed() && completions.is_set() && *completions.value != spec.value["parallelism"] {
        completions.invalid("can only be modified in tandem with spec.parallelism");
    }
    let template = spec.field("template");
    let is_waiting = old.flag("spec.suspend") && !old.has("status.startTime");
    if !is_waiting || without_placement(template.value) != without_placement(old.at("spec.template")) {
        template.immutable();
    }
}

fn without_placement(template: &Value) -> Value {
    let mut rest = template.clone();
    PLACEMENT.iter().for_each(|path| drop(rest.unset(path)));
    if rest.entries("spec.affinity").next().is_none() {
        rest.unset("spec.affinity");
    }
    rest
}
