//! ReplicationController, the forerunner of ReplicaSet.

use serde_json::Value;

use super::pod;
use super::pod_template::print_containers;
use crate::labels;
use crate::resource::{Propagation, Resource, Traits};
use crate::toolkit::table::{AGE, NAME};
use crate::toolkit::{Column, Field, Json, Kind};

const COLUMNS: &[Column] = &[
    NAME,
    Column::integer("Desired", "How many pods it should have.", |row| row.int("spec.replicas")),
    Column::integer("Current", "How many pods it has.", |row| row.int("status.replicas")),
    Column::integer("Ready", "How many of them are ready.", |row| row.int("status.readyReplicas")),
    AGE,
    Column::text("Containers", "The names of the template's containers.", |row| {
        print_containers(row.at("spec.template"), "name")
    })
    .wide(),
    Column::text("Images", "The images of the template's containers.", |row| {
        print_containers(row.at("spec.template"), "image")
    })
    .wide(),
    Column::text("Selector", "The labels of its pods.", |row| labels::print(row.at("spec.selector"))).wide(),
];

pub fn resource() -> Resource {
    Kind {
        short_names: &["rc"],
        categories: &["all"],
        traits: Traits { has_generation: true, ..Traits::default() },
        has_status: true,
        has_scale: true,
        default_propagation: Propagation::Orphan,
        default,
        prepare_create,
        prepare_update: |new, _| new.edit("spec.template.spec", pod::drop_disabled_fields),
        validate: |controller| check_spec(controller.field("spec")),
        validate_status: check_status,
        warnings: |change| pod::template_warnings(change, "spec.template"),
        computed_selectable: &[("status.replicas", |controller| controller.int("status.replicas").to_string())],
        columns: COLUMNS,
        ..Kind::namespaced("v1", "ReplicationController", "replicationcontrollers")
    }
    .build()
}

fn default(controller: &mut Value) {
    if let Some(labels) = controller.at("spec.template.metadata").get("labels").cloned() {
        controller.set_default("spec.selector", labels.clone());
        controller.set_default("metadata.labels", labels);
    }
    controller.set_default("spec.replicas", 1);
    controller.edit("spec.template.spec", pod::default_spec);
}

fn prepare_create(controller: &mut Value) {
    controller.set("status.replicas", 0);
    controller.edit("spec.template.spec", pod::drop_disabled_fields);
}

fn check_spec(spec: Field) {
    spec.field("replicas").non_negative();
    spec.field("minReadySeconds").non_negative();
    spec.field("selector").required();
    let Some(template) = spec.get("template") else { return spec.field("template").missing("") };
    let pod_labels = template.field("metadata.labels");
    if spec.value.entries("selector").any(|(key, value)| pod_labels.value[key] != *value) {
        pod_labels.invalid("`selector` does not match template `labels`");
    }
    pod::check_template(template);
    template.field("spec.restartPolicy").one_of(&["Always"]);
    template.field("spec.activeDeadlineSeconds").forbid("activeDeadlineSeconds is not supported in this kind");
}

fn check_status(status: Field) {
    for (name, _) in status.entries() {
        status.field(name).non_negative();
    }
    for (part, whole) in [
        ("fullyLabeledReplicas", "replicas"),
        ("readyReplicas", "replicas"),
        ("availableReplicas", "replicas"),
        ("availableReplicas", "readyReplicas"),
    ] {
        if status.value.int(part) > status.value.int(whole) {
            status.field(part).invalid(&format!("cannot be greater than status.{whole}"));
        }
    }
}
