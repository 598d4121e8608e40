//! `project.ProjectService`.

use serde_json::{Value, json};
use skerry_gitops::{NAMESPACE, PROJECTS};
use skerry_reconcile::{Key, Reply};

use super::{events, repositories, windows};
use crate::applications::project_of;
use crate::call::Call;
use crate::message::{Fields, Payload, normalized};
use crate::status::{Result, Status};

const CHANGE: &[&str] = &["update", "patch"];

pub async fn list(call: Call) -> Result<Payload> {
    let path = PROJECTS.collection_path(NAMESPACE);
    let list: Value = call.server.api.get_path(&path, "application/json").await?.parse()?;
    let may_see = |project: &&Value| call.may(&["list", "get"], &PROJECTS, &key(project["metadata"].text("name")));
    let items: Vec<_> = list.items("items").iter().filter(may_see).collect();
    Ok(json!({"metadata": list["metadata"], "items": items}).into())
}

pub async fn get(call: Call) -> Result<Payload> {
    Ok(named(&call).await?.into())
}

pub async fn detailed(call: Call) -> Result<Payload> {
    let project = named(&call).await?;
    let repositories = repositories::of_project(&call, call.message.text("name")).await?;
    Ok(json!({"project": project, "repositories": repositories}).into())
}

pub async fn events(call: Call) -> Result<Payload> {
    let project = named(&call).await?;
    events::about(&call, NAMESPACE, project["metadata"].text("uid")).await
}

pub async fn active_windows(call: Call) -> Result<Payload> {
    Ok(json!({"windows": windows::of(&named(&call).await?, None)?.active}).into())
}

pub async fn create(call: Call) -> Result<Payload> {
    call.require(&["create"], &PROJECTS, &key(""))?;
    let (key, wanted) = sent(&call)?;
    let api = &call.server.api;
    match api.create(&PROJECTS, NAMESPACE, &wanted).await {
        Err(error) if error.is_already_exists() => {}
        outcome => return written(&call, outcome?, "ResourceCreated", "created project").await,
    }
    let upsert = call.message.flag("upsert");
    call.require(if upsert { CHANGE } else { &["get"] }, &PROJECTS, &key)?;
    let mut existing: Value = api.get(&PROJECTS, &key).await?.parse()?;
    if existing["spec"] == wanted["spec"] {
        return Ok(existing.into());
    }
    if !upsert {
        return Err(Status::invalid("existing project spec is different, use upsert flag to force update"));
    }
    existing["spec"] = wanted["spec"].clone();
    replace(&call, &key, &existing).await
}

/// The resourceVersion that the client has read keeps two edits from overwriting each other.
pub async fn update(call: Call) -> Result<Payload> {
    let (key, wanted) = sent(&call)?;
    call.require(CHANGE, &PROJECTS, &key)?;
    let mut project: Value = call.server.api.get(&PROJECTS, &key).await?.parse()?;
    project["spec"] = wanted["spec"].clone();
    for field in ["labels", "annotations", "finalizers"] {
        project["metadata"][field] = wanted["metadata"][field].clone();
    }
    let read_at = call.message["project"]["metadata"].text("resourceVersion");
    if !read_at.is_empty() {
        project["metadata"]["resourceVersion"] = read_at.into();
    }
    replace(&call, &key, &project).await
}

pub async fn delete(call: Call) -> Result<Payload> {
    let name = call.message.text("name");
    call.require(&["delete"], &PROJECTS, &key(name))?;
    if ["", "default"].contains(&name) {
        return Err(Status::invalid(format_args!("project {name:?} cannot be deleted")));
    }
    let delivery = &call.server.delivery;
    let apps = delivery.applications().list();
    match apps.iter().filter(|app| project_of(app) == name && delivery.counts(app)).count() {
        0 => drop(call.server.api.delete(&PROJECTS, &key(name), &json!({})).await?),
        count => return Err(Status::invalid(format_args!("project is referenced by {count} applications"))),
    }
    Ok(json!({}).into())
}

fn key(name: &str) -> Key {
    Key::new(NAMESPACE, name)
}

async fn named(call: &Call) -> Result<Value> {
    let key = key(required(call.message.text("name"))?);
    call.require(&["get"], &PROJECTS, &key)?;
    Ok(call.server.api.get(&PROJECTS, &key).await?.parse()?)
}

/// The part of the request's project that its author may set.
fn sent(call: &Call) -> Result<(Key, Value)> {
    let (metadata, spec) = (&call.message["project"]["metadata"], &call.message["project"]["spec"]);
    let name = required(metadata.text("name"))?;
    let metadata = json!({
        "name": name,
        "labels": metadata["labels"],
        "annotations": metadata["annotations"],
        "finalizers": metadata["finalizers"],
    });
    Ok((key(name), normalized("AppProject", json!({"metadata": metadata, "spec": spec}))?))
}

fn required(name: &str) -> Result<&str> {
    if name.is_empty() { Err(Status::invalid("the project has no name")) } else { Ok(name) }
}

async fn replace(call: &Call, key: &Key, project: &Value) -> Result<Payload> {
    written(call, call.server.api.replace(&PROJECTS, key, "", project).await?, "ResourceUpdated", "updated project")
        .await
}

async fn written(call: &Call, project: Reply, reason: &'static str, deed: &str) -> Result<Payload> {
    call.record(PROJECTS, &project.meta()?, reason, deed);
    Ok(project.parse::<Value>()?.into())
}
