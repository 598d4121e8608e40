//! ComponentStatus, which old health checks still read.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use http::StatusCode;
use serde_json::json;
use skerry_kinds::Resource;
use skerry_kinds::toolkit::table::NAME;
use skerry_kinds::toolkit::{Column, Kind};

use crate::call::Call;
use crate::error::{ApiError, Result};
use crate::storage::Object;
use crate::value::ValueExt;
use crate::wire::Response;

/// They run in this process, which ends when one of them does: they are healthy once it is ready.
const COMPONENTS: [&str; 2] = ["controller-manager", "scheduler"];

const COLUMNS: &[Column] = &[
    NAME,
    Column::text("Status", "Whether the component is healthy.", |row| {
        if row.object["conditions"][0]["status"] == "True" { "Healthy" } else { "Unhealthy" }.into()
    }),
    Column::text("Message", "What the component says.", |row| row.object["conditions"][0]["message"].text().into()),
    Column::text("Error", "Why the component cannot be reached.", |row| {
        row.object["conditions"][0]["error"].text().into()
    }),
];

pub fn resource() -> Resource {
    Kind { short_names: &["cs"], columns: COLUMNS, ..Kind::cluster_wide("v1", "ComponentStatus", "componentstatuses") }
        .build()
}

pub fn handle(call: &Call) -> Result<Response> {
    let (status, message) =
        if call.cluster.is_ready.load(Ordering::Relaxed) { ("True", "ok") } else { ("False", "starting") };
    let wanted = COMPONENTS.into_iter().filter(|name| ["", name].contains(&call.target.name.as_str()));
    let mut objects = wanted.map(|name| {
        let object = json!({"metadata": {"name": name}, "conditions": [{"type": "Healthy", "status": status, "message": message}]});
        Arc::new(Object::new(name.into(), 0, Object::encode(&object)))
    });
    if call.target.verb == "list" {
        return call.renderer()?.list(json!({}), objects.collect());
    }
    call.renderer()?.object(StatusCode::OK, &*objects.next().ok_or_else(|| ApiError::not_found(call.subject()))?)
}
