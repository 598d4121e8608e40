//! VirtualMachineInstanceReplicaSet.

use super::{retired, support, validate};
use crate::apps;
use crate::resource::Resource;
use crate::toolkit::table::{AGE, NAME};
use crate::toolkit::{Column, Field, Json, Kind};

const COLUMNS: &[Column] = &[
    NAME,
    Column::integer("Desired", "How many instances it should have.", |row| row.int("spec.replicas")),
    Column::integer("Current", "How many instances it has.", |row| row.int("status.replicas")),
    Column::integer("Ready", "How many of them are ready.", |row| row.int("status.readyReplicas")),
    AGE,
];

pub fn resource() -> Resource {
    Kind {
        short_names: &["vmirs", "vmirss"],
        has_status: true,
        has_scale: true,
        default: |set| set.set_default("spec.replicas", 1),
        validate: |set| check_spec(set.field("spec")),
        warnings: |change| support::INSTANCE.warnings(change, "spec.template.spec"),
        columns: COLUMNS,
        retired: &[retired::REPLICA_SET],
        ..super::kind("VirtualMachineInstanceReplicaSet", "virtualmachineinstancereplicasets")
    }
    .build()
}

fn check_spec(spec: Field) {
    spec.field("replicas").non_negative();
    apps::check_selector(spec);
    validate::check_template(spec.field("template"));
}
