//! ControllerRevision.

use serde_json::Value;

use crate::resource::Resource;
use crate::toolkit::table::{AGE, NAME};
use crate::toolkit::{Column, Field, Json, Kind, Retired};

const COLUMNS: &[Column] = &[
    NAME,
    Column::text("Controller", "The object whose history it belongs to.", |row| print_controller(row)),
    Column::count("Revision", "Its place in that history.", |row| row.int("revision")),
    AGE,
];

const RETIRED: &[Retired] = &[Retired::new("apps/v1beta2"), Retired::new("apps/v1beta1")];

pub fn resource() -> Resource {
    Kind {
        validate,
        columns: COLUMNS,
        retired: RETIRED,
        ..Kind::namespaced("apps/v1", "ControllerRevision", "controllerrevisions")
    }
    .build()
}

fn validate(revision: Field) {
    let data = revision.field("data").immutable();
    if data.old().is_none() && !data.value.is_object() {
        data.missing("data is mandatory, and must be a JSON object");
    }
    revision.field("revision").non_negative();
}

fn print_controller(revision: &Value) -> String {
    let Some(owner) = revision.list("metadata.ownerReferences").iter().find(|owner| owner.flag("controller")) else {
        return "<none>".into();
    };
    let (kind, name) = (owner.text("kind").to_lowercase(), owner.text("name"));
    match owner.text("apiVersion").split_once('/') {
        Some((group, _)) => format!("{kind}.{group}/{name}"),
        None => format!("{kind}/{name}"),
    }
}
