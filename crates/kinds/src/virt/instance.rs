//! VirtualMachineInstance: one run of a guest.

use serde_json::{Map, Value};

use super::{defaults, print_condition, retired, support, validate};
use crate::resource::Resource;
use crate::toolkit::table::{AGE, NAME};
use crate::toolkit::{Column, Field, Json, Kind};

/// Keeps a deleted instance until its pod is gone.
pub const FINALIZER: &str = "kubevirt.io/foregroundDeleteVirtualMachine";

const COLUMNS: &[Column] = &[
    NAME,
    AGE,
    Column::text("Phase", "How far it has come.", |row| row.text("status.phase").into()),
    Column::text("IP", "The address of its pod.", |row| row.at("status.interfaces")[0].text("ipAddress").into()),
    Column::text("NodeName", "The node that runs it.", |row| row.text("status.nodeName").into()),
    Column::text("Ready", "Whether it can serve.", |row| print_condition(row, "Ready")),
    Column::text("Live-Migratable", "Whether it can move.", |row| print_condition(row, "LiveMigratable")).wide(),
    Column::text("Paused", "Whether its processors stand still.", |row| print_condition(row, "Paused")).wide(),
];

pub fn resource() -> Resource {
    // Presets come before defaults, so those are filled in only when the object is prepared.
    Kind {
        short_names: &["vmi", "vmis"],
        prepare_create,
        prepare_update,
        validate,
        warnings: |change| support::INSTANCE.warnings(change, "spec"),
        columns: COLUMNS,
        retired: &[retired::INSTANCE],
        ..super::kind("VirtualMachineInstance", "virtualmachineinstances")
    }
    .build()
}

fn prepare_create(instance: &mut Value) {
    instance.set("status", Map::new());
    if !instance.texts("metadata.finalizers").any(|finalizer| finalizer == FINALIZER) {
        instance.set("metadata.finalizers", [instance.list("metadata.finalizers"), &[FINALIZER.into()]].concat());
    }
    let random_uuid = instance.at("metadata.uid").clone();
    defaults::fill(instance.place("spec"), &random_uuid);
}

/// Lets a client send again the manifest that it created the instance from.
fn prepare_update(new: &mut Value, old: &Value) {
    defaults::fill(new.place("spec"), old.at("spec.domain.firmware.uuid"));
}

fn validate(instance: Field) {
    let spec = instance.field("spec");
    support::check_annotations(instance.field("metadata.annotations"));
    if spec.is_changed() {
        spec.forbidden("the spec of a VirtualMachineInstance cannot be updated");
    } else if spec.old().is_none() {
        validate::check_spec(spec);
        validate::check_complete(spec.field("domain"));
    }
}
