//! The Table form, which `kubectl get` prints.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Query;
use crate::catalog::{Served, WireKind};
use crate::error::{ApiError, Result};
use crate::storage::{Object, Parts};
use crate::value::ValueExt;

/// What a row carries of its object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Include {
    Nothing,
    Metadata,
    Object,
}

impl Include {
    pub fn parse(query: &Query) -> Result<Self> {
        match query.get("includeObject") {
            None | Some("Metadata") => Ok(Self::Metadata),
            Some("Object") => Ok(Self::Object),
            Some("None") => Ok(Self::Nothing),
            Some(other) => {
                Err(ApiError::bad_request(format!("includeObject must be Metadata, Object or None, not {other:?}")))
            }
        }
    }
}

pub fn columns(served: &Served) -> Value {
    let definitions = served.strategy().columns().into_iter().map(|column| {
        json!({
            "name": column.name,
            "type": column.kind,
            "format": column.format,
            "description": column.description,
            "priority": column.priority,
        })
    });
    definitions.collect()
}

pub fn row(served: &Served, object: &Object, include: Include, table: &WireKind, now: Timestamp) -> Result<Value> {
    let mut value = object.parse(Parts { managed_fields: include != Include::Nothing, body: true })?;
    let mut row = json!({"object": null});
    // A custom resource's columns read the object as its version shows it.
    if served.wire.is_builtin {
        row["cells"] = served.strategy().cells(&value, now).into();
    }
    served.reveal(&mut value);
    if !served.wire.is_builtin {
        row["cells"] = served.strategy().cells(&value, now).into();
    }
    match include {
        Include::Nothing => {}
        Include::Metadata => {
            row["object"] = json!({"kind": "PartialObjectMetadata", "apiVersion": table.api_version});
            row["object"]["metadata"] = value.remove("metadata").unwrap_or_default();
        }
        Include::Object => {
            served.wire.label(&mut value);
            row["object"] = value;
        }
    }
    Ok(row)
}
