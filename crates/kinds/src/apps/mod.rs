//! The `apps` group, and what its workloads share: a selector, a pod template and counts of pods.

pub mod deployment;
pub mod replica_set;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::core::pod;
use crate::labels;
use crate::resource::{Propagation, Resource, Traits};
use crate::toolkit::{Column, Field, Json, Kind, Retired};

pub fn resources() -> Vec<Resource> {
    vec![deployment::resource(), replica_set::resource()]
}

const CONTAINERS: Column =
    Column::text("Containers", "The names of the template's containers.", |row| print_containers(row, "name")).wide();
const IMAGES: Column =
    Column::text("Images", "The images of the template's containers.", |row| print_containers(row, "image")).wide();
const SELECTOR: Column =
    Column::text("Selector", "The labels of its pods.", |row| labels::print_selector(row.at("spec.selector"))).wide();

const EXTENSIONS: Retired = Retired {
    default_propagation: Propagation::Orphan,
    default: default_from_template,
    ..Retired::new("extensions/v1beta1")
};

fn workload(kind: &'static str, plural: &'static str) -> Kind {
    Kind {
        categories: &["all"],
        traits: Traits { has_generation: true, ..Traits::default() },
        has_status: true,
        prepare_create: drop_disabled_fields,
        prepare_update: |new, _| drop_disabled_fields(new),
        warnings: |change| pod::template_warnings(change, "spec.template"),
        ..Kind::namespaced("apps/v1", kind, plural)
    }
}

fn drop_disabled_fields(workload: &mut Value) {
    workload.edit("spec.template.spec", pod::drop_disabled_fields);
}

/// The oldest versions take the selector and the workload's own labels from the template.
fn default_from_template(workload: &mut Value) {
    if let Some(labels) = workload.at("spec.template.metadata").get("labels").cloned() {
        workload.set_default("spec.selector", json!({"matchLabels": labels}));
        workload.set_default("metadata.labels", labels);
    }
}

/// The rules of a workload whose pods run for ever.
fn check_workload(spec: Field) {
    spec.field("replicas").non_negative();
    spec.field("minReadySeconds").non_negative();
    check_selector(spec);
    pod::check_template(spec.field("template"));
    spec.field("template.spec.restartPolicy").one_of(&["Always"]);
    spec.field("template.spec.activeDeadlineSeconds").forbid("activeDeadlineSeconds is not supported in this kind");
}

fn check_selector(spec: Field) {
    let (selector, pod_labels) = (spec.field("selector"), spec.field("template.metadata.labels"));
    let errors_before = spec.error_count();
    labels::check_selector(selector);
    if !selector.is_set() {
        selector.missing("");
    } else if spec.error_count() > errors_before {
        return selector.invalid("invalid label selector");
    } else if labels::selects_everything(selector.value) {
        selector.invalid("empty selector is invalid");
    }
    if !selector.is_set() || !labels::matches(selector.value, pod_labels.value) {
        pod_labels.invalid("`selector` does not match template `labels`");
    }
    if !matches!(spec.change().api_version, "extensions/v1beta1" | "apps/v1beta1") {
        selector.immutable();
    }
}

/// Checks that no count is negative, and that the first of each pair does not exceed the second.
fn check_counts(status: Field, bounds: &[(&str, &str)]) {
    for (name, _) in status.entries() {
        status.field(name).non_negative();
    }
    for (part, whole) in bounds {
        if status.value.int(part) > status.value.int(whole) {
            status.field(part).invalid(&format!("cannot be greater than status.{whole}"));
        }
    }
}

fn print_containers(workload: &Value, name: &str) -> String {
    workload.list("spec.template.spec.containers").iter().map(|container| container.text(name)).join(",")
}
