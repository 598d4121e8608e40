//! PersistentVolumeClaim, and the claim specs that pods and StatefulSets hold.

use itertools::Itertools;
use serde_json::Value;
use skerry_schema::names;

use crate::resource::{Change, Resource, Traits};
use crate::toolkit::table::{AGE, NAME, or};
use crate::toolkit::{Column, Field, Json, Kind, Row, applicable};
use crate::{SELECTED_NODE, STORAGE_NODE_FIELD};
use crate::{labels, quantities};

const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";
const STORAGE: &str = "resources.requests.storage";

const RESIZE_STATES: &[&str] = &[
    "ControllerResizeInProgress",
    "ControllerResizeInfeasible",
    "NodeResizeInProgress",
    "NodeResizeInfeasible",
    "NodeResizePending",
];

pub(super) const CLASS: Column =
    Column::text("StorageClass", "The class of the storage.", |row| class_of(row).unwrap_or_default().into());
pub(super) const ATTRIBUTES_CLASS: Column = Column::text("VolumeAttributesClass", "The class of its tuning.", |row| {
    row.at("spec.volumeAttributesClassName").as_str().unwrap_or("<unset>").into()
});
pub(super) const PHASE: Column = Column::text("Status", "Whether it is bound.", |row| {
    if row.has("metadata.deletionTimestamp") { "Terminating" } else { row.text("status.phase") }.into()
});
pub(super) const VOLUME_MODE: Column =
    Column::text("VolumeMode", "Filesystem or Block.", |row| or(row.text("spec.volumeMode"), "<unset>")).wide();

const COLUMNS: &[Column] = &[
    NAME,
    PHASE,
    Column::text("Volume", "The volume that it is bound to.", |row| row.text("spec.volumeName").into()),
    Column::text("Capacity", "The size of that volume.", |row| {
        if_bound(row, or(row.text("status.capacity.storage"), "0"))
    }),
    Column::text("Access Modes", "How that volume can be mounted.", |row| {
        if_bound(row, print_access_modes(&row["status"]))
    }),
    CLASS,
    ATTRIBUTES_CLASS,
    AGE,
    VOLUME_MODE,
];

pub(super) const NO_BLOCK: &str = "spec.volumeMode: Skerry's node does not support Block";

pub fn resource() -> Resource {
    Kind {
        short_names: &["pvc"],
        traits: Traits { returns_deleted_object: true, ..Traits::default() },
        has_status: true,
        default,
        prepare_create,
        prepare_update: |new, old| new.edit("spec", |spec| settle_sources(spec, &old["spec"])),
        validate,
        validate_status,
        warnings,
        columns: COLUMNS,
        computed_selectable: &[(STORAGE_NODE_FIELD, |claim| {
            claim.at("metadata.annotations")[SELECTED_NODE].as_str().unwrap_or_default().into()
        })],
        ..Kind::namespaced("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
    }
    .build()
}

pub fn default(claim: &mut Value) {
    claim.edit("spec", default_spec);
    claim.set_default("status.phase", "Pending");
    claim.edit("status.capacity", quantities::round_up);
    claim.edit("status.allocatedResources", quantities::round_up);
}

pub fn default_spec(spec: &mut Value) {
    spec.set_default("volumeMode", "Filesystem");
    spec.edit("resources.limits", quantities::round_up);
    spec.edit("resources.requests", quantities::round_up);
}

fn prepare_create(claim: &mut Value) {
    claim.set("status.phase", "Pending");
    claim.edit("spec", |spec| settle_sources(spec, &Value::Null));
    add_finalizer(claim, "kubernetes.io/pvc-protection");
}

pub(super) fn add_finalizer(object: &mut Value, finalizer: &str) {
    if !object.texts("metadata.finalizers").contains(&finalizer) {
        object.set("metadata.finalizers", [object.list("metadata.finalizers"), &[finalizer.into()]].concat());
    }
}

/// Drops the sources that upstream ignores, and makes `dataSource` and its successor agree.
fn settle_sources(spec: &mut Value, old: &Value) {
    if !old.has("dataSourceRef") && !spec.text("dataSourceRef.namespace").is_empty() {
        spec.unset("dataSourceRef");
    }
    let is_known = matches!(
        (spec.text("dataSource.apiGroup"), spec.text("dataSource.kind")),
        ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
    );
    if !is_known && !spec.has("dataSourceRef") && !old.has("dataSource") {
        spec.unset("dataSource");
    }
    for (from, to) in [("dataSource", "dataSourceRef"), ("dataSourceRef", "dataSource")] {
        if let Some(mut source) = spec.get(from).cloned() {
            source.unset("namespace");
            spec.set_default(to, source);
        }
    }
}

fn validate(claim: Field) {
    check_spec(claim.field("spec"));
    if let Some(old) = claim.old() {
        check_update(claim, old);
    }
}

pub fn check_spec(spec: Field) {
    check_access_modes(spec.field("accessModes"));
    spec.with("selector", labels::check_selector);
    let resources = spec.field("resources");
    let storage = resources.key("storage").holding(spec.value.at(STORAGE)).required();
    if storage.is_set() && quantities::milli(storage.value) <= 0 {
        storage.invalid("must be greater than zero");
    }
    for name in ["storageClassName", "volumeAttributesClassName"] {
        spec.field(name).unless_empty().format(names::dns_subdomain);
    }
    spec.field("volumeMode").one_of(&["Block", "Filesystem"]);
    spec.with("dataSource", check_source);
    spec.with("dataSourceRef", check_source);
    let (source, successor) = (&spec.value["dataSource"], &spec.value["dataSourceRef"]);
    let differ = ["apiGroup", "kind", "name"].iter().any(|name| source[name] != successor[name]);
    if differ && !source.is_null() && !successor.is_null() {
        spec.invalid_value(source, "must match dataSourceRef");
    }
}

pub(super) fn check_access_modes(modes: Field) {
    for mode in modes.required().items() {
        modes.holding(mode.value).one_of(&["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"]);
    }
    let has = |wanted: &[&str]| modes.items().any(|mode| wanted.contains(&mode.str()));
    if has(&["ReadWriteOncePod"]) && has(&["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce"]) {
        modes.forbidden("may not use ReadWriteOncePod with other access modes");
    }
}

fn check_source(source: Field) {
    source.require_all(&["name", "kind"]);
    let group = source.field("apiGroup").unless_empty().format(names::dns_subdomain);
    if !group.is_set() && source.value["kind"] != "PersistentVolumeClaim" {
        source.invalid("must be 'PersistentVolumeClaim' when referencing the default apiGroup");
    }
}

fn check_update(claim: Field, old: &Value) {
    let (spec, new) = (claim.field("spec"), claim.value);
    let annotation = |claim: &'_ Value| claim.at("metadata.annotations")[CLASS_ANNOTATION].clone();
    // A claim without a class may be given one, and an annotation may give way to the field.
    let names_class = !old.has("spec.storageClassName")
        && new.has("spec.storageClassName")
        && class_of(old).is_none_or(|class| class == new.text("spec.storageClassName"));
    if annotation(new) != annotation(old) && !(names_class && annotation(new).is_null()) {
        claim
            .field("metadata.annotations")
            .field(CLASS_ANNOTATION)
            .invalid_value(&annotation(new), "field is immutable");
    }
    let is_bound = old.text("status.phase") == "Bound";
    let mut frozen = spec.value.clone();
    for (path, may_change) in [
        ("volumeName", !old.has("spec.volumeName")),
        ("storageClassName", names_class),
        (STORAGE, is_bound),
        ("volumeAttributesClassName", is_bound),
    ] {
        if may_change {
            frozen.copy_from(&old["spec"], path);
        }
    }
    if frozen != old["spec"] {
        spec.forbidden(
            "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims",
        );
    }
    if spec.field("volumeMode").is_changed() {
        claim.field("volumeMode").invalid_value(&spec.value["volumeMode"], "field is immutable");
    }
    check_retreat(spec, old);
}

/// What has been applied to the volume cannot be taken back.
fn check_retreat(spec: Field, old: &Value) {
    let asked = quantities::milli(spec.value.at(STORAGE));
    if asked < quantities::milli(old["spec"].at(STORAGE))
        && asked <= quantities::milli(old.at("status.capacity.storage"))
    {
        spec.field(STORAGE).forbidden("field can not be less than status.capacity");
    }
    let class = spec.field("volumeAttributesClassName");
    if class.is_changed() && class.is_empty() && old.has("status.currentVolumeAttributesClassName") {
        class.forbidden("may not be cleared while status.currentVolumeAttributesClassName is set");
    }
}

fn validate_status(status: Field) {
    for list in ["capacity", "allocatedResources"] {
        status.field(list).entries().for_each(|(_, amount)| quantities::check_non_negative(amount));
    }
    let states = status.field("allocatedResourceStatuses");
    states.entries().for_each(|(_, state)| _ = states.holding(state.value).one_of(RESIZE_STATES));
    for list in [states, status.field("allocatedResources")] {
        for (name, _) in list.entries() {
            list.format_of(name, names::qualified_name);
            if name != "storage" && !quantities::is_extended(name) {
                list.holding(&name.into()).unsupported(&["storage"]);
            }
        }
    }
}

fn warnings(change: Change) -> Vec<String> {
    let is_fractional = quantities::milli(change.new["spec"].at(STORAGE)) % 1000 != 0;
    let mut warnings = class_annotation_warning(change.new);
    let size = |claim: &Value| quantities::milli(claim["spec"].at(STORAGE));
    warnings.extend(applicable([
        (is_fractional, "spec.resources.requests[storage]: must be a whole number of bytes"),
        (
            change.old.is_some_and(|old| size(old) != size(change.new)),
            "spec.resources.requests[storage]: Skerry neither resizes a volume nor enforces its capacity",
        ),
        (change.new.text("spec.volumeMode") == "Block", NO_BLOCK),
    ]));
    warnings
}

pub(super) fn class_annotation_warning(object: &Value) -> Vec<String> {
    let warning =
        format!("metadata.annotations[{CLASS_ANNOTATION}]: deprecated since v1.8; use \"storageClassName\" instead");
    applicable([(object.at("metadata.annotations").get(CLASS_ANNOTATION).is_some(), &warning)])
}

fn class_of(object: &Value) -> Option<&str> {
    object.at("metadata.annotations")[CLASS_ANNOTATION].as_str().or(object.at("spec.storageClassName").as_str())
}

fn if_bound(row: &Row, cell: String) -> String {
    if row.has("spec.volumeName") { cell } else { String::new() }
}

pub(super) fn print_access_modes(owner: &Value) -> String {
    [("ReadWriteOnce", "RWO"), ("ReadOnlyMany", "ROX"), ("ReadWriteMany", "RWX"), ("ReadWriteOncePod", "RWOP")]
        .iter()
        .filter(|(mode, _)| owner.texts("accessModes").contains(mode))
        .map(|(_, short)| short)
        .join(",")
}
