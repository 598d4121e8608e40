//! CSIDriver, CSINode and CSIStorageCapacity.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::Value;
use skerry_schema::names;

use super::{API_VERSION, NO_CSI};
use crate::core::volume::check_driver_name;
use crate::resource::{Resource, Traits};
use crate::toolkit::table::{AGE, CREATED_AT, NAME, or_none};
use crate::toolkit::{Column, Field, Json, Kind, Row, Seen};
use crate::{labels, quantities};

const DRIVER_COLUMNS: &[Column] = &[
    NAME,
    Column::boolean("AttachRequired", "Whether its volumes are attached first.", |row| row.flag("spec.attachRequired")),
    Column::boolean("PodInfoOnMount", "Whether it is told of the pod.", |row| row.flag("spec.podInfoOnMount")),
    Column::boolean("StorageCapacity", "Whether it reports free space.", |row| row.flag("spec.storageCapacity")),
    Column::text("TokenRequests", "The audiences of the tokens that it gets.", print_audiences),
    Column::boolean("RequiresRepublish", "Whether mounts are renewed.", |row| row.flag("spec.requiresRepublish")),
    Column::text("Modes", "The lifecycles of its volumes.", |row| {
        or_none(row.texts("spec.volumeLifecycleModes").join(","))
    }),
    AGE,
];

const NODE_COLUMNS: &[Column] =
    &[NAME, Column::integer("Drivers", "How many drivers it has.", |row| row.list("spec.drivers").len() as i64), AGE];

fn common(kind: Kind) -> Kind {
    let traits = Traits { update_needs_version: true, returns_deleted_object: !kind.namespaced, ..Traits::default() };
    Kind { traits, unenforced: NO_CSI, ..kind }
}

pub fn driver() -> Resource {
    Kind {
        default: |driver| driver.edit("spec", default_driver),
        prepare_create: drop_disabled_fields,
        prepare_update: |new, _| drop_disabled_fields(new),
        validate: |driver| check_driver(driver.field("spec")),
        columns: DRIVER_COLUMNS,
        ..common(Kind::cluster_wide(API_VERSION, "CSIDriver", "csidrivers"))
    }
    .build()
}

pub fn node() -> Resource {
    Kind {
        default: |node| node.null_if_empty("spec.drivers"),
        validate: |node| check_node_drivers(node.field("spec.drivers")),
        columns: NODE_COLUMNS,
        ..common(Kind::cluster_wide(API_VERSION, "CSINode", "csinodes"))
    }
    .build()
}

pub fn capacity() -> Resource {
    Kind {
        validate: validate_capacity,
        columns: &[NAME, CREATED_AT],
        ..common(Kind::namespaced(API_VERSION, "CSIStorageCapacity", "csistoragecapacities"))
    }
    .build()
}

fn default_driver(spec: &mut Value) {
    spec.set_default("attachRequired", true);
    for name in ["podInfoOnMount", "storageCapacity", "requiresRepublish", "seLinuxMount"] {
        spec.set_default(name, false);
    }
    spec.set_default("fsGroupPolicy", "ReadWriteOnceWithFSType");
    spec.set_default("volumeLifecycleModes", vec!["Persistent"]);
}

/// Its feature gate is off in Kubernetes 1.34.
fn drop_disabled_fields(driver: &mut Value) {
    driver.unset("spec.nodeAllocatableUpdatePeriodSeconds");
}

fn check_driver(spec: Field) {
    if spec.field("attachRequired").is_changed() {
        // The path is misspelt as upstream's is.
        spec.field("attachedRequired").invalid_value(&spec.value["attachRequired"], "field is immutable");
    }
    spec.field("fsGroupPolicy").one_of(&["File", "None", "ReadWriteOnceWithFSType"]);
    let modes = spec.field("volumeLifecycleModes").immutable();
    modes.items().for_each(|mode| _ = modes.holding(mode.value).one_of(&["Persistent", "Ephemeral"]));
    let mut audiences = Seen::new();
    spec.each("tokenRequests", |request| {
        request.field("audience").unique(&mut audiences);
        request.field("expirationSeconds").between(600, 1 << 32);
    });
}

fn check_node_drivers(drivers: Field) {
    let mut seen = Seen::new();
    for driver in drivers.items() {
        check_driver_name(driver.field("name").unique(&mut seen));
        let id = driver.field("nodeID").required();
        if id.len() > 256 {
            id.invalid("must be 256 characters or less");
        }
        driver.field("allocatable.count").non_negative();
        let mut keys = Seen::new();
        driver.each("topologyKeys", |key| {
            driver.holding(key.value).format(names::qualified_name).unique(&mut keys).required();
        });
    }
    let old = drivers.old().and_then(Value::as_array).into_iter().flatten();
    let old: HashMap<_, _> = old.map(|driver| (driver.text("name"), driver)).collect();
    for driver in drivers.items() {
        if old.get(driver.value.text("name")).is_some_and(|&old| old != driver.value) {
            drivers.invalid_value(driver.value, "field is immutable");
        }
    }
}

fn validate_capacity(capacity: Field) {
    labels::check_selector(capacity.field("nodeTopology").immutable());
    capacity.field("storageClassName").immutable().format(names::dns_subdomain);
    quantities::check_non_negative(capacity.field("capacity"));
}

fn print_audiences(row: &Row) -> String {
    match row.list("spec.tokenRequests") {
        [] => "<unset>".into(),
        requests => requests.iter().map(|request| request.text("audience")).join(","),
    }
}
