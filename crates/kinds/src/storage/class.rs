//! StorageClass and VolumeAttributesClass.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value;
use skerry_schema::names;

use super::{API_VERSION, NO_CSI};
use crate::resource::{Change, Resource, Traits};
use crate::toolkit::table::{AGE, NAME};
use crate::toolkit::{Column, Field, Json, Kind, Retired, Row, Seen, applicable};

const MAX_PARAMETERS: usize = 512;

const STORAGE_COLUMNS: &[Column] = &[
    Column::text("Name", "The object's name.", print_name).declared("string", "name"),
    Column::text("Provisioner", "What makes its volumes.", |row| row.text("provisioner").into()),
    Column::text("ReclaimPolicy", "What becomes of them after their claims.", |row| row.text("reclaimPolicy").into()),
    Column::text("VolumeBindingMode", "When they are made.", |row| row.text("volumeBindingMode").into()),
    Column::boolean("AllowVolumeExpansion", "Whether they can grow.", |row| row.flag("allowVolumeExpansion"))
        .declared("string", ""),
    AGE,
];

const ATTRIBUTES_COLUMNS: &[Column] =
    &[NAME, Column::text("DriverName", "The driver that applies it.", |row| row.text("driverName").into()), AGE];

const RETIRED: &[Retired] = &[Retired::new("storage.k8s.io/v1beta1")];

pub fn storage_class() -> Resource {
    Kind {
        short_names: &["sc"],
        traits: Traits { returns_deleted_object: true, ..Traits::default() },
        default: |class| {
            class.set_default("reclaimPolicy", "Delete");
            class.set_default("volumeBindingMode", "Immediate");
        },
        validate: validate_storage_class,
        warnings: storage_class_warnings,
        columns: STORAGE_COLUMNS,
        retired: RETIRED,
        ..Kind::cluster_wide(API_VERSION, "StorageClass", "storageclasses")
    }
    .build()
}

pub fn attributes_class() -> Resource {
    Kind {
        short_names: &["vac"],
        traits: Traits { returns_deleted_object: true, ..Traits::default() },
        validate: validate_attributes_class,
        unenforced: NO_CSI,
        columns: ATTRIBUTES_COLUMNS,
        ..Kind::cluster_wide(API_VERSION, "VolumeAttributesClass", "volumeattributesclasses")
    }
    .build()
}

fn storage_class_warnings(Change { new: class, .. }: Change) -> Vec<String> {
    let is_built_in = matches!(class.text("provisioner"), "skerry.dev/local" | "kubernetes.io/no-provisioner");
    applicable([
        (!is_built_in, "provisioner: is not built in, and Skerry's node mounts only local and hostPath volumes"),
        (class.flag("allowVolumeExpansion"), "allowVolumeExpansion: Skerry resizes no volume"),
    ])
}

fn validate_storage_class(class: Field) {
    check_driver_and_parameters(class, "provisioner");
    forbid_change(class.field("reclaimPolicy").unless_empty().one_of(&["Delete", "Retain"]));
    class.field("volumeBindingMode").immutable().one_of(&["Immediate", "WaitForFirstConsumer"]);
    let mut terms = HashSet::new();
    class.each("allowedTopologies", |term| {
        let expressions = term.field("matchLabelExpressions");
        if !terms.insert(check_topology(expressions)) {
            expressions.duplicate();
        }
    });
}

/// Gives the term in a form in which order does not count.
fn check_topology<'v>(expressions: Field<'v, '_>) -> BTreeMap<&'v str, BTreeSet<&'v str>> {
    let mut keys = Seen::new();
    let check = |expression: Field<'v, '_>| {
        let mut seen = Seen::new();
        expression.field("values").required().items().for_each(|value| _ = value.unique(&mut seen));
        let key = expression.field("key").format(names::qualified_name).unique(&mut keys);
        (key.str(), expression.value.texts("values").collect())
    };
    expressions.items().map(check).collect()
}

fn validate_attributes_class(class: Field) {
    check_driver_and_parameters(class, "driverName");
    class.field("parameters").required();
}

fn check_driver_and_parameters(class: Field, driver: &str) {
    forbid_change(class.field(driver));
    class.field(driver).required().format(|name| names::qualified_name(&name.to_lowercase()));
    let parameters = class.field("parameters");
    forbid_change(parameters);
    if parameters.len() > MAX_PARAMETERS {
        return parameters.too_long(MAX_PARAMETERS);
    }
    if parameters.value.get("").is_some() {
        parameters.invalid_value(&"".into(), "field can not be empty.");
    }
    super::check_total_size(parameters);
}

fn forbid_change(field: Field) {
    if field.is_changed() {
        field.forbidden("updates to this field are forbidden");
    }
}

fn print_name(row: &Row) -> String {
    let annotations: &Value = row.at("metadata.annotations");
    let is_default =
        ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"]
            .iter()
            .any(|key| annotations[key] == "true");
    format!("{}{}", row.text("metadata.name"), if is_default { " (default)" } else { "" })
}
