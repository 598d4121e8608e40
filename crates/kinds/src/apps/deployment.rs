//! Deployment.

use serde_json::{Map, Value};

use super::{CONTAINERS, EXTENSIONS, IMAGES, SELECTOR, V1BETA1, V1BETA2, check_portion, check_step};
use crate::core::pod;
use crate::resource::Resource;
use crate::toolkit::table::{AGE, NAME};
use crate::toolkit::{Column, Field, Json, Kind, Retired};

/// Where `apps/v1` keeps the `spec.rollbackTo` of older versions.
const ROLLBACK_TO: &str = "deprecated.deployment.rollback.to";

const COLUMNS: &[Column] = &[
    NAME,
    Column::text("Ready", "How many of the wanted pods are ready.", |row| {
        format!("{}/{}", row.int("status.readyReplicas"), row.int("spec.replicas"))
    }),
    Column::count("Up-to-date", "How many pods have the current template.", |row| row.int("status.updatedReplicas")),
    Column::count("Available", "How many pods have been ready long enough.", |row| row.int("status.availableReplicas")),
    AGE,
    CONTAINERS,
    IMAGES,
    SELECTOR,
];

const BOUNDS: &[(&str, &str)] = &[
    ("updatedReplicas", "replicas"),
    ("readyReplicas", "replicas"),
    ("availableReplicas", "replicas"),
    ("availableReplicas", "readyReplicas"),
];

pub fn resource() -> Resource {
    Kind {
        short_names: &["deploy"],
        has_scale: true,
        default,
        prepare_status_update: |new, old| new.copy_from(old, "metadata.labels"),
        validate,
        validate_status: |status| super::check_counts(status, BOUNDS),
        // The controller copies annotations to the ReplicaSets.
        is_new_generation: |new, old| ["spec", "metadata.annotations"].iter().any(|path| new.at(path) != old.at(path)),
        columns: COLUMNS,
        retired: &[
            V1BETA2,
            Retired { default: default_v1beta1, to_stored, to_view, ..V1BETA1 },
            Retired { default: default_extensions, to_stored, to_view, ..EXTENSIONS },
        ],
        ..super::workload("Deployment", "deployments")
    }
    .build()
}

fn default(deployment: &mut Value) {
    deployment.edit("spec", |spec| {
        default_rollout(spec, "25%".into(), 10, 600);
        spec.set_default("replicas", 1);
        spec.edit("template.spec", pod::default_spec);
    });
}

fn default_v1beta1(deployment: &mut Value) {
    super::default_from_template(deployment);
    deployment.set_default("spec.revisionHistoryLimit", 2);
}

fn default_extensions(deployment: &mut Value) {
    super::default_from_template(deployment);
    deployment.edit("spec", |spec| default_rollout(spec, 1.into(), i32::MAX, i32::MAX));
}

fn default_rollout(spec: &mut Value, step: Value, history_limit: i32, deadline: i32) {
    spec.set_default("revisionHistoryLimit", history_limit);
    spec.set_default("progressDeadlineSeconds", deadline);
    spec.set_default("strategy.type", "RollingUpdate");
    if spec.text("strategy.type") == "RollingUpdate" {
        spec.set_default("strategy.rollingUpdate.maxSurge", step.clone());
        spec.set_default("strategy.rollingUpdate.maxUnavailable", step);
    }
}

fn to_stored(deployment: &mut Value) {
    match deployment.unset("spec.rollbackTo") {
        Some(target) => deployment.set_entry("metadata.annotations", ROLLBACK_TO, target.int("revision").to_string()),
        None => drop(deployment.unset_entry("metadata.annotations", ROLLBACK_TO)),
    }
}

fn to_view(deployment: &mut Value) {
    let Some(revision) = deployment.unset_entry("metadata.annotations", ROLLBACK_TO) else { return };
    deployment.set("spec.rollbackTo", Map::new());
    if let Some(revision) = revision.as_str().and_then(|text| text.parse::<i64>().ok()).filter(|number| *number != 0) {
        deployment.set("spec.rollbackTo.revision", revision);
    }
}

fn validate(deployment: Field) {
    let spec = deployment.field("spec");
    super::check_workload(spec);
    check_strategy(spec.field("strategy"));
    spec.field("revisionHistoryLimit").non_negative();
    let deadline = spec.field("progressDeadlineSeconds").non_negative();
    if deadline.value.as_i64().is_some_and(|seconds| seconds <= spec.value.int("minReadySeconds")) {
        deadline.invalid("must be greater than minReadySeconds");
    }
    if let Some(revision) = deployment.value["metadata"]["annotations"][ROLLBACK_TO].as_str()
        && !revision.parse::<i64>().is_ok_and(|revision| revision >= 0)
    {
        spec.field("rollback.version").invalid_value(&revision.into(), "must be greater than or equal to 0");
    }
}

fn check_strategy(strategy: Field) {
    let rolling = strategy.field("rollingUpdate");
    match strategy.value.text("type") {
        "Recreate" => _ = rolling.forbid("may not be specified when strategy `type` is 'Recreate'"),
        "RollingUpdate" => {
            let unavailable = rolling.field("maxUnavailable");
            if (check_portion(unavailable), check_step(rolling.field("maxSurge"))) == (0, 0) {
                unavailable.invalid("may not be 0 when `maxSurge` is 0");
            }
        }
        _ => strategy.unsupported(&["Recreate", "RollingUpdate"]),
    }
}
