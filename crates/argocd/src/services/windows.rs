//! The sync windows of projects.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use skerry_gitops::{Application, Window};

use crate::message::Fields;
use crate::status::{Result, Status};

#[derive(Default)]
pub struct Windows {
    pub assigned: Vec<Value>,
    pub active: Vec<Value>,
}

/// The project's windows, or those that cover `app`.
pub fn of(project: &Value, app: Option<&Application>) -> Result<Windows> {
    let mut windows = Windows::default();
    for spec in project["spec"].items("syncWindows") {
        let window = Window::deserialize(spec).map_err(invalid)?;
        if app.is_none_or(|app| window.covers(&app.meta.name, &app.spec.destination.namespace)) {
            windows.active.extend(window.is_open(Timestamp::now()).map_err(invalid)?.then(|| spec.clone()));
            windows.assigned.push(spec.clone());
        }
    }
    Ok(windows)
}

fn invalid(cause: impl std::fmt::Display) -> Status {
    Status::invalid(format_args!("invalid sync window: {cause}"))
}
