//! `subresources.kubevirt.io`: what virtctl asks of virtual machines.

mod guest;
pub mod migration;
mod power;
pub mod reports;

use std::sync::Arc;

use serde_json::Value;
use skerry_kinds::Resource;
use skerry_schema::codec;
use skerry_schema::field::FieldErrors;

use crate::call::Call;
use crate::catalog::{Endpoint, Handler, Served};
use crate::error::{ApiError, Result, Subject};
use crate::pipeline::dry_run;
use crate::storage::{Cache, Object, Parts, Span};
use crate::value::ValueExt;
use crate::wire::{Request, Response, read_body};

pub const GROUP: &str = "subresources.kubevirt.io";
const OWN_GROUP: &str = "kubevirt.io";
const MACHINES: &str = "virtualmachines";
const INSTANCES: &str = "virtualmachineinstances";

const CREATED_BY: &str = "kubevirt.io/created-by";

const ACTIONS: [(&str, &[&str], &[&str]); 4] = [
    (MACHINES, &["update"], &["migrate", "restart", "start", "stop"]),
    (MACHINES, &["get"], &["portforward"]),
    (INSTANCES, &["update"], &["pause", "reset", "softreboot", "unpause"]),
    (INSTANCES, &["get"], &["console", "portforward", "test", "vnc"]),
];

/// Those of `resource`, if it is a virtual machine or an instance, in each of its versions.
pub fn endpoints(resource: &Resource, cache: &Cache) -> Vec<Endpoint> {
    if resource.group != OWN_GROUP {
        return Vec::new();
    }
    let mut moved = resource.clone();
    for version in &mut moved.versions {
        (version.group, version.deprecation) = (GROUP.to_owned(), None);
    }
    let endpoint = |served: &Arc<Served>, verbs, action| Endpoint {
        name: format!("{}/{action}", resource.plural),
        ..Endpoint::of(served.clone(), verbs, Handler::Virt)
    };
    let mut endpoints = Vec::new();
    for served in Served::all_of(moved, cache, None) {
        for (_, verbs, actions) in ACTIONS.into_iter().filter(|(plural, ..)| *plural == resource.plural) {
            endpoints.extend(actions.iter().map(|action| endpoint(&served, verbs, action)));
        }
    }
    endpoints
}

pub async fn handle(call: &Call, mut request: Request) -> Result<Response> {
    let options = Options::parse(&read_body(std::mem::take(request.body_mut())).await?)?;
    let call = &call.about(OWN_GROUP, &call.target.plural, &call.target.name)?;
    match (call.target.subresource.as_str(), call.target.rest.as_str()) {
        ("start" | "stop" | "restart", "") => power::handle(call, &options).await,
        ("migrate", "") => migration::handle(call, &options).await,
        _ => guest::handle(call, &options, request).await,
    }
}

/// The body of a PUT. virtctl sends JSON without saying so.
#[derive(Default, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Options {
    dry_run: Option<Vec<String>>,
    paused: bool,
    #[serde(alias = "gracePeriodSeconds")]
    grace_period: Option<i64>,
    added_node_selector: Option<Value>,
}

impl Options {
    fn parse(body: &[u8]) -> Result<Self> {
        let unreadable = |cause: String| ApiError::bad_request(format!("cannot read the options: {cause}"));
        if body.trim_ascii().is_empty() {
            return Ok(Self::default());
        }
        let options = codec::json::decode(body).map_err(|cause| unreadable(cause.to_string()))?.value;
        let options: Option<Self> = serde_json::from_value(options).map_err(|cause| unreadable(cause.to_string()))?;
        Ok(options.unwrap_or_default())
    }

    fn is_dry_run(&self, call: &Call) -> Result<bool> {
        let (stages, errors) = (self.dry_run.iter().flatten().map(String::as_str), &mut FieldErrors::default());
        let is_dry_run = dry_run(stages.chain(call.query.all("dryRun")), errors);
        ApiError::check_options("UpdateOptions", errors).map(|()| is_dry_run)
    }
}

/// The instance that has the name in the path.
fn instance(call: &Call) -> Result<Value> {
    instance_named(call, &call.target.name)
}

fn instance_named(call: &Call, name: &str) -> Result<Value> {
    let found = call.cluster.get(&format!("{INSTANCES}.{OWN_GROUP}"), call.namespace(), name);
    found
        .ok_or_else(|| ApiError::not_found(Subject { group: OWN_GROUP, kind: INSTANCES, name }))?
        .parse(Parts::UNMANAGED)
}

fn has_ended(instance: &Value) -> bool {
    matches!(instance["status"]["phase"].text(), "Succeeded" | "Failed")
}

fn pod_of(call: &Call, instance: &Value) -> Result<Option<Arc<Object>>> {
    let pods = call.about("", "pods", "")?.endpoint.served.clone();
    let uid = instance["metadata"]["uid"].as_str();
    let name = migration::pod_name(instance);
    let is_own = |pod: &Arc<Object>| {
        name.is_none_or(|name| name == pod.name()) && pod.index(pods.strategy()).label(CREATED_BY) == uid
    };
    Ok(pods.collection.list(&Span::namespace(call.namespace())).0.into_iter().find(is_own))
}
