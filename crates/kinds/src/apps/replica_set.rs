//! ReplicaSet.

use serde_json::Value;

use super::{CONTAINERS, EXTENSIONS, IMAGES, SELECTOR, V1BETA2};
use crate::core::pod;
use crate::resource::Resource;
use crate::toolkit::table::{AGE, NAME};
use crate::toolkit::{Column, Json, Kind};

const COLUMNS: &[Column] = &[
    NAME,
    Column::integer("Desired", "How many pods it should have.", |row| row.int("spec.replicas")),
    Column::integer("Current", "How many pods it has.", |row| row.int("status.replicas")),
    Column::integer("Ready", "How many of them are ready.", |row| row.int("status.readyReplicas")),
    AGE,
    CONTAINERS,
    IMAGES,
    SELECTOR,
];

const BOUNDS: &[(&str, &str)] = &[
    ("fullyLabeledReplicas", "replicas"),
    ("readyReplicas", "replicas"),
    ("availableReplicas", "replicas"),
    ("availableReplicas", "readyReplicas"),
];

pub fn resource() -> Resource {
    Kind {
        short_names: &["rs"],
        has_scale: true,
        default,
        prepare_create,
        validate: |set| super::check_workload(set.field("spec")),
        validate_status: |status| super::check_counts(status, BOUNDS),
        computed_selectable: &[("status.replicas", |set| set.int("status.replicas").to_string())],
        columns: COLUMNS,
        retired: &[V1BETA2, EXTENSIONS],
        ..super::workload("ReplicaSet", "replicasets")
    }
    .build()
}

fn default(set: &mut Value) {
    set.set_default("spec.replicas", 1);
    set.edit("spec.template.spec", pod::default_spec);
}

fn prepare_create(set: &mut Value) {
    set.set("status.replicas", 0);
    super::drop_disabled_fields(set);
}
