//! Namespace. The API server runs its deletion and `/finalize`.

use serde_json::Value;
use skerry_schema::names;

use crate::metadata::check_finalizer_is_qualified;
use crate::resource::{Resource, Traits};
use crate::toolkit::table::{AGE, NAME};
use crate::toolkit::{Column, Field, Json, Kind};

/// Holds a deleted namespace until it is empty.
const FINALIZER: &str = "kubernetes";

const COLUMNS: &[Column] =
    &[NAME, Column::text("Status", "Active, or Terminating once deleted.", |row| row.text("status.phase").into()), AGE];

pub fn resource() -> Resource {
    Kind {
        short_names: &["ns"],
        name_rule: names::dns_label,
        traits: Traits { returns_deleted_object: true, ..Traits::default() },
        has_status: true,
        default,
        prepare_create,
        prepare_update: |new, old| new.copy_from(old, "spec.finalizers"),
        validate,
        validate_status,
        selectable: &["status.phase"],
        columns: COLUMNS,
        ..Kind::cluster_wide("v1", "Namespace", "namespaces")
    }
    .build()
}

fn default(namespace: &mut Value) {
    if let Some(name) = namespace.at("metadata.name").as_str().map(str::to_owned) {
        namespace.set_entry("metadata.labels", "kubernetes.io/metadata.name", name);
    }
    namespace.set_default("status.phase", "Active");
}

fn prepare_create(namespace: &mut Value) {
    // Only now is a generated name known.
    default(namespace);
    let mut finalizers = namespace.list("spec.finalizers").to_vec();
    if !finalizers.iter().any(|name| name == FINALIZER) {
        finalizers.push(FINALIZER.into());
        namespace.set("spec.finalizers", finalizers);
    }
}

fn validate(namespace: Field) {
    let finalizers = namespace.field("spec.finalizers");
    for finalizer in finalizers.items() {
        check_finalizer_is_qualified(finalizers.holding(finalizer.value).format(names::qualified_name));
    }
}

fn validate_status(status: Field) {
    let (wanted, when) = match status.change().new.has("metadata.deletionTimestamp") {
        true => ("Terminating", "not empty"),
        false => ("Active", "empty"),
    };
    if status.value.text("phase") != wanted {
        let phase = status.field("Phase").holding(status.value.at("phase"));
        phase.invalid(&format!("may only be '{wanted}' if `deletionTimestamp` is {when}"));
    }
}
