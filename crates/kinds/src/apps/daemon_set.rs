//! DaemonSet.

use serde_json::Value;

use super::{CONTAINERS, EXTENSIONS, IMAGES, SELECTOR, V1BETA2, check_portion};
use crate::core::pod;
use crate::labels;
use crate::resource::Resource;
use crate::toolkit::table::{AGE, NAME};
use crate::toolkit::{Column, Field, Json, Kind, Retired};

/// Where `apps/v1` keeps the `spec.templateGeneration` of `extensions/v1beta1`.
const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

const COLUMNS: &[Column] = &[
    NAME,
    Column::integer("Desired", "How many nodes should run its pod.", |row| row.int("status.desiredNumberScheduled")),
    Column::integer("Current", "How many of them do.", |row| row.int("status.currentNumberScheduled")),
    Column::integer("Ready", "How many have a pod that is ready.", |row| row.int("status.numberReady")),
    Column::integer("Up-to-date", "How many run the current template.", |row| row.int("status.updatedNumberScheduled")),
    Column::integer("Available", "How many have had a ready pod long enough.", |row| row.int("status.numberAvailable")),
    Column::text("Node Selector", "The labels of its nodes.", |row| {
        labels::print(row.at("spec.template.spec.nodeSelector"))
    }),
    AGE,
    CONTAINERS,
    IMAGES,
    SELECTOR,
];

pub fn resource() -> Resource {
    Kind {
        short_names: &["ds"],
        default,
        prepare_create,
        prepare_update,
        prepare_status_update: |new, old| set_template_generation(new, template_generation(old).unwrap_or(1)),
        validate,
        validate_status: |status| super::check_counts(status, &[]),
        columns: COLUMNS,
        retired: &[V1BETA2, Retired { default: default_extensions, to_stored, to_view, ..EXTENSIONS }],
        ..super::workload("DaemonSet", "daemonsets")
    }
    .build()
}

fn default(set: &mut Value) {
    set.edit("spec", |spec| {
        spec.set_default("revisionHistoryLimit", 10);
        spec.set_default("updateStrategy.type", "RollingUpdate");
        if spec.text("updateStrategy.type") == "RollingUpdate" {
            spec.set_default("updateStrategy.rollingUpdate.maxUnavailable", 1);
            spec.set_default("updateStrategy.rollingUpdate.maxSurge", 0);
        }
        spec.edit("template.spec", pod::default_spec);
    });
}

fn default_extensions(set: &mut Value) {
    super::default_from_template(set);
    set.set_default("spec.updateStrategy.type", "OnDelete");
}

/// `None` where the annotation is not a number.
fn template_generation(set: &Value) -> Option<i64> {
    set["metadata"]["annotations"][TEMPLATE_GENERATION].as_str().map_or(Some(0), |text| text.parse().ok())
}

fn set_template_generation(set: &mut Value, generation: i64) {
    set.set_entry("metadata.annotations", TEMPLATE_GENERATION, generation.to_string());
}

fn to_stored(set: &mut Value) {
    match set.unset("spec.templateGeneration").and_then(|generation| generation.as_i64()) {
        Some(generation) => set_template_generation(set, generation),
        None => drop(set.unset_entry("metadata.annotations", TEMPLATE_GENERATION)),
    }
}

fn to_view(set: &mut Value) {
    if let Some(generation) = template_generation(set).filter(|generation| *generation != 0) {
        set.set("spec.templateGeneration", generation);
    }
    set.unset_entry("metadata.annotations", TEMPLATE_GENERATION);
}

fn prepare_create(set: &mut Value) {
    for count in ["currentNumberScheduled", "desiredNumberScheduled", "numberMisscheduled", "numberReady"] {
        set.set_entry("status", count, 0);
    }
    if let Some(generation) = template_generation(set) {
        set_template_generation(set, generation.max(1));
    }
    super::drop_disabled_fields(set);
}

fn prepare_update(new: &mut Value, old: &Value) {
    super::drop_disabled_fields(new);
    let step = i64::from(new.at("spec.template") != old.at("spec.template"));
    set_template_generation(new, template_generation(old).unwrap_or(1).saturating_add(step));
}

fn validate(set: Field) {
    let spec = set.field("spec");
    check_selector(spec);
    super::check_selector_is_kept(spec);
    pod::check_template(spec.field("template"));
    super::check_pods_keep_running(spec);
    check_strategy(spec.field("updateStrategy"));
    spec.field("revisionHistoryLimit").non_negative();
    if template_generation(set.value).is_none() {
        set.field("metadata.annotations").key(TEMPLATE_GENERATION).invalid("must be an integer");
    }
}

/// Upstream blames other fields here than in the other workloads.
fn check_selector(spec: Field) {
    let (selector, pod_labels) = (spec.field("selector"), spec.field("template.metadata.labels"));
    let errors_before = spec.error_count();
    labels::check_selector(selector);
    if spec.error_count() > errors_before {
        return;
    }
    if !selector.is_set() || !labels::matches(selector.value, pod_labels.value) {
        pod_labels.invalid("`selector` does not match template `labels`");
    } else if labels::selects_everything(selector.value) {
        selector.invalid("empty selector is invalid for daemonset");
    }
}

fn check_strategy(strategy: Field) {
    let rolling = strategy.field("rollingUpdate");
    let (unavailable, surge) = (rolling.field("maxUnavailable"), rolling.field("maxSurge"));
    match strategy.value.text("type") {
        "OnDelete" => {}
        "RollingUpdate" => match (check_portion(unavailable), check_portion(surge)) {
            (0, 0) => unavailable.missing("cannot be 0 when maxSurge is 0"),
            (0, _) | (_, 0) => {}
            _ => surge.invalid("may not be set when maxUnavailable is non-zero"),
        },
        _ => strategy.unsupported(&["RollingUpdate", "OnDelete"]),
    }
}
