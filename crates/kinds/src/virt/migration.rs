//! VirtualMachineInstanceMigration: one attempt to move a running guest to another node.

use serde_json::Value;
use skerry_schema::names;

use super::support;
use crate::labels;
use crate::resource::Resource;
use crate::toolkit::table::NAME;
use crate::toolkit::{Column, Field, Json, Kind};

/// `virtctl migrate-cancel` finds an instance's migrations by this.
const INSTANCE_LABEL: &str = "kubevirt.io/vmi-name";
/// Keeps a deleted migration until it has been called off.
const FINALIZER: &str = "kubevirt.io/migrationJobFinalize";
const LONGEST_LABEL: usize = 63;

const COLUMNS: &[Column] = &[
    NAME,
    Column::text("Phase", "How far it has come.", |row| row.text("status.phase").into()),
    Column::text("VMI", "The instance that it moves.", |row| row.text("spec.vmiName").into()),
];

pub fn resource() -> Resource {
    Kind {
        short_names: &["vmim", "vmims"],
        has_status: true,
        default: label,
        prepare_create,
        validate,
        warnings: |change| support::MIGRATION.warnings(change, "spec"),
        columns: COLUMNS,
        ..super::kind("VirtualMachineInstanceMigration", "virtualmachineinstancemigrations")
    }
    .build()
}

fn label(migration: &mut Value) {
    let name = migration.text("spec.vmiName").to_owned();
    if name.len() <= LONGEST_LABEL && names::dns_subdomain(&name).is_ok() {
        migration.place("metadata.labels")[INSTANCE_LABEL] = name.into();
    }
}

fn prepare_create(migration: &mut Value) {
    if !migration.texts("metadata.finalizers").any(|finalizer| finalizer == FINALIZER) {
        migration.set("metadata.finalizers", [migration.list("metadata.finalizers"), &[FINALIZER.into()]].concat());
    }
}

fn validate(migration: Field) {
    let spec = migration.field("spec");
    if spec.is_changed() {
        return spec.forbidden("the spec of a VirtualMachineInstanceMigration cannot be updated");
    }
    support::MIGRATION.check(spec);
    spec.field("vmiName").required().format(names::dns_subdomain);
    spec.field("priority").one_of(&["system-critical", "system-maintenance", "user-triggered"]);
    labels::check(spec.field("addedNodeSelector"));
}
