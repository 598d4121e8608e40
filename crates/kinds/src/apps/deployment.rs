//! Deployment.

use serde_json::{Map, Value};

use super::{CONTAINERS, EXTENSIONS, IMAGES, SELECTOR};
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
        validate_status,
        // The controller copies annotations to the ReplicaSets.
        is_new_generation: |new, old| ["spec", "metadata.annotations"].iter().any(|path| new.at(path) != old.at(path)),
        columns: COLUMNS,
        retired: &[Retired { default: default_extensions, to_stored, to_view, ..EXTENSIONS }],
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
            match (check_step(unavailable), check_step(rolling.field("maxSurge"))) {
                (0, 0) => unavailable.invalid("may not be 0 when `maxSurge` is 0"),
                (101.., _) if unavailable.value.is_string() => unavailable.invalid("must not be greater than 100%"),
                _ => {}
            }
        }
        _ => strategy.unsupported(&["Recreate", "RollingUpdate"]),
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

fn validate_status(status: Field) {
    super::check_counts(status, BOUNDS);
    let collisions = status.field("collisionCount");
    if collisions.value.as_i64() < collisions.old().and_then(Value::as_i64) {
        collisions.invalid("cannot be decremented");
    }
}
