//! The live objects of an application, one at a time.

use serde_json::{Value, json};
use skerry_gitops::{APPLICATIONS, hide_secret};
use skerry_reconcile::{Key, Patch, Reply, Resource};
use skerry_tree::Node;

use super::{READ, Target, tree, view};
use crate::call::Call;
use crate::message::{Fields, Payload, parse_json};
use crate::services::events;
use crate::status::{Result, Status};

struct Member {
    resource: Resource,
    key: Key,
    uid: String,
    is_orphan: bool,
}

pub async fn get(call: Call) -> Result<Payload> {
    let Member { resource, key, is_orphan, .. } = member(&call).await?;
    // An orphan is not the application's, so the right to that does not cover it.
    if is_orphan {
        call.require(READ, &resource, &key)?;
    }
    manifest(&call.server.api.get(&resource, &key).await?)
}

pub async fn patch(call: Call) -> Result<Payload> {
    let member = member(&call).await?;
    let body = parse_json(call.message.text("patch"))?;
    let patch = match call.message.text("patchType") {
        "application/merge-patch+json" => Patch::Merge(body),
        "application/strategic-merge-patch+json" => Patch::Strategic(body),
        "application/json-patch+json" => Patch::Json(body),
        other => return Err(Status::invalid(format_args!("patch type {other:.100?} is not supported"))),
    };
    let patched = call.own_api().patch(&member.resource, &member.key, &patch).await?;
    record(&call, &member, "ResourceUpdated", "patched");
    manifest(&patched)
}

pub async fn delete(call: Call) -> Result<Payload> {
    let member = member(&call).await?;
    let mut options = match (call.message.flag("orphan"), call.message.flag("force")) {
        (true, _) => json!({"propagationPolicy": "Orphan"}),
        (_, true) => json!({"propagationPolicy": "Background", "gracePeriodSeconds": 0}),
        _ => json!({"propagationPolicy": "Foreground"}),
    };
    options["preconditions"] = json!({"uid": member.uid});
    call.own_api().delete(&member.resource, &member.key, &options).await?;
    record(&call, &member, "ResourceDeleted", "deleted");
    Ok(json!({}).into())
}

/// The Events of the application, or of the object in its tree that the request names.
pub async fn events(call: Call) -> Result<Payload> {
    let (query, target) = (&call.message, Target::of(&call.message));
    if query.text("resourceName").is_empty() && query.text("resourceUID").is_empty() {
        let app = target.open(&call, READ)?;
        return events::about(&call, &app.meta.namespace, &app.meta.uid).await;
    }
    let named = ["resourceNamespace", "resourceName", "resourceUID"].map(|field| query.text(field));
    let (node, _) = find(&call, |node| [&node.namespace, &node.name, &node.uid] == named).await?;
    events::about(&call, &node.namespace, &node.uid).await
}

async fn member(call: &Call) -> Result<Member> {
    let [group, version, kind, namespace, name] =
        ["group", "version", "kind", "namespace", "resourceName"].map(|field| call.message.text(field));
    // The tree has an object of a retired group under its present one.
    let present = call.server.delivery.live().kind(&format!("{group}/{version}"), kind).map(|kind| kind.stored_group);
    let named = [present.as_deref().unwrap_or(group), kind, namespace, name];
    let (node, is_orphan) = find(call, |node| [&node.group, &node.kind, &node.namespace, &node.name] == named).await?;
    let api_version = [&node.group, call.message.text_or("version", &node.version)].join("/");
    let api_version = api_version.trim_start_matches('/');
    let Some(served) = call.server.delivery.live().kind(api_version, &node.kind) else {
        return Err(Status::invalid(format_args!("{} is not served in {api_version:.100}", node.kind)));
    };
    Ok(Member { resource: served.resource, key: Key::new(&node.namespace, &node.name), uid: node.uid, is_orphan })
}

/// The live node that the request names, and whether it is an orphan.
async fn find(call: &Call, is_named: impl Fn(&Node) -> bool) -> Result<(Node, bool)> {
    let target = Target::of(&call.message);
    let tree = tree::whole(call, &target).await?;
    let own = tree.nodes.into_iter().map(|node| (node, false));
    let mut nodes = own.chain(tree.orphaned_nodes.into_iter().map(|node| (node, true)));
    nodes.find(|(node, _)| !node.uid.is_empty() && is_named(node)).ok_or_else(|| {
        let name = call.message.text("resourceName");
        Status::invalid(format_args!("{name:.300} is not part of application {}", target.key.name))
    })
}

fn manifest(stored: &Reply) -> Result<Payload> {
    let mut object: Value = stored.parse()?;
    hide_secret(&mut object);
    if object["apiVersion"] == *APPLICATIONS.api_version && object["kind"] == *APPLICATIONS.kind {
        view::hide_secrets(&mut object);
    }
    Ok(json!({"manifest": object.to_string()}).into())
}

fn record(call: &Call, Member { resource, key, .. }: &Member, reason: &'static str, verb: &str) {
    if let Some(app) = Target::of(&call.message).find(call) {
        call.record(APPLICATIONS, &app.meta, reason, &format!("{verb} resource {} {key}", resource.kind));
    }
}
