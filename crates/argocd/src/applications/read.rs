//! Getting and listing applications.

use serde_json::{Value, json};
use skerry_gitops::{NAMESPACE, PROJECTS};
use skerry_reconcile::Key;

use super::selection::{self, Selection, may_see};
use super::{READ, Target, answer, project_of, view};
use crate::call::Call;
use crate::message::{Fields, Payload};
use crate::services::windows::{self, Windows};
use crate::status::{Result, Status};

pub async fn list(call: Call) -> Result<Payload> {
    let selection = Selection::of(call.message.clone())?;
    let delivery = &call.server.delivery;
    let mut apps = delivery.applications().list();
    apps.retain(|app| selection.matches(app) && delivery.counts(app) && may_see(&call, "list", app));
    // A watch from this version misses no change to what is listed.
    let version = apps.iter().map(|app| app.meta.resource_version).max().unwrap_or_default();
    let items: Vec<_> = apps.iter().map(|app| view::of(&call, app)).collect();
    let mut list = json!({"metadata": {"resourceVersion": version.to_string()}});
    list["items"] = Value::Array(items);
    Ok(list.into())
}

pub async fn get(call: Call) -> Result<Payload> {
    let project = match selection::projects(&call.message)[..] {
        [] => String::new(),
        [project] => project.into(),
        _ => return Err(Status::invalid("an application is in one project, but several are named")),
    };
    let target = Target { project, ..Target::of(&call.message) };
    let mut app = target.open(&call, READ)?;
    if let refresh @ ("normal" | "hard" | "true") = call.message.text("refresh") {
        call.server.delivery.refreshed(&target.key, refresh == "hard").await?;
        app = target.open(&call, READ)?;
    }
    answer(&call, &app)
}

pub async fn sync_windows(call: Call) -> Result<Payload> {
    let app = Target::of(&call.message).open(&call, READ)?;
    let project = call.server.api.get(&PROJECTS, &Key::new(NAMESPACE, project_of(&app))).await?.parse()?;
    let Windows { assigned, active } = windows::of(&project, Some(&app))?;
    let can_sync = call.server.delivery.may_sync(&app).is_ok();
    Ok(json!({"assignedWindows": assigned, "activeWindows": active, "canSync": can_sync}).into())
}
