//! The `apps` group, and what its workloads share: a selector, a pod template and counts of pods.

mod controller_revision;
mod daemon_set;
mod deployment;
mod replica_set;
mod stateful_set;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::core::pod;
use crate::labels;
use crate::resource::{Propagation, Resource, Traits};
use crate::toolkit::{Column, Field, Json, Kind, Retired};

pub fn resources() -> Vec<Resource> {
    vec![
        controller_revision::resource(),
        daemon_set::resource(),
        deployment::resource(),
        replica_set::resource(),
        stateful_set::resource(),
    ]
}

pub const CONTAINERS: Column =
    Column::text("Containers", "The names of the template's containers.", |row| print_containers(row, "name")).wide();
pub const IMAGES: Column =
    Column::text("Images", "The images of the template's containers.", |row| print_containers(row, "image")).wide();
pub const SELECTOR: Column =
    Column::text("Selector", "The labels of its pods.", |row| labels::print_selector(row.at("spec.selector"))).wide();

const V1BETA2: Retired = Retired { default_propagation: Propagation::Orphan, ..Retired::new("apps/v1beta2") };
const V1BETA1: Retired = Retired { api_version: "apps/v1beta1", default: default_from_template, ..V1BETA2 };
const EXTENSIONS: Retired = Retired { api_version: "extensions/v1beta1", ..V1BETA1 };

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

/// The rules that a Deployment shares with its ReplicaSets.
fn check_workload(spec: Field) {
    spec.field("replicas").non_negative();
    check_selector(spec);
    check_selector_is_kept(spec);
    pod::check_template(spec.field("template"));
    check_pods_keep_running(spec);
}

fn check_pods_keep_running(spec: Field) {
    spec.field("minReadySeconds").non_negative();
    spec.field("template.spec.restartPolicy").one_of(&["Always"]);
    spec.field("template.spec.activeDeadlineSeconds").forbid("activeDeadlineSeconds is not supported in this kind");
}

pub fn check_selector(spec: Field) {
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
}

fn check_selector_is_kept(spec: Field) {
    if !matches!(spec.change().api_version, "extensions/v1beta1" | "apps/v1beta1") {
        spec.field("selector").immutable();
    }
}

/// Checks a number of pods or a percentage of them, and gives its figure.
fn check_step(step: Field) -> i64 {
    let Some(text) = step.value.as_str() else { return step.non_negative().value.as_i64().unwrap_or_default() };
    let digits = text.strip_suffix('%').filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
    digits.and_then(|digits| digits.parse().ok()).unwrap_or_else(|| {
        step.invalid("a valid percent string must be a numeric string followed by an ending '%'");
        text.parse().unwrap_or_default()
    })
}

/// As [`check_step`], where more than all pods makes no sense.
pub fn check_portion(portion: Field) -> i64 {
    let figure = check_step(portion);
    if figure > 100 && portion.str().ends_with('%') {
        portion.invalid("must not be greater than 100%");
    }
    figure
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
    let collisions = status.field("collisionCount");
    if collisions.value.as_i64() < collisions.old().and_then(Value::as_i64) {
        collisions.invalid("cannot be decremented");
    }
}

fn print_containers(workload: &Value, name: &str) -> String {
    workload.list("spec.template.spec.containers").iter().map(|container| container.text(name)).join(",")
}
