//! What needs a running guest: its console, its screen, its ports and its buttons. The guest's node does these.

use std::num::NonZeroU16;

use http::StatusCode;
use serde_json::Value;

use super::{Options, has_ended, instance, migration, pod_of};
use crate::call::Call;
use crate::error::{ApiError, Result};
use crate::storage::Parts;
use crate::subresources::node;
use crate::value::ValueExt;
use crate::wire::{Request, Response, response};

pub async fn handle(call: &Call, options: &Options, mut request: Request) -> Result<Response> {
    let (action, route) = (call.target.subresource.as_str(), route(call)?);
    let instance = instance(call)?;
    let done = || Ok(response(StatusCode::OK, "text/plain", ()));
    if action == "test" {
        return done();
    }
    check(call, &instance)?;
    let pod = pod_of(call, &instance)?.ok_or_else(|| ApiError::conflict(call.subject(), "VMI has no pod"))?;
    if options.is_dry_run(call)? {
        return done();
    }
    let uri = format!("/guest/{}/{}/{route}", call.namespace(), pod.name());
    *request.uri_mut() = uri.parse().map_err(ApiError::bad_request)?;
    if call.target.verb == "get" && route != "screenshot" {
        node::pass_upgrade(call, &mut request)?;
    }
    node::ask(&call.cluster, pod.parse::<Value>(Parts::UNMANAGED)?["spec"]["nodeName"].text(), request).await
}

/// The end of the node's path.
fn route(call: &Call) -> Result<String> {
    Ok(match (call.target.subresource.as_str(), call.target.rest.as_str()) {
        ("vnc", "screenshot") => "screenshot".to_owned(),
        ("vnc", "") => format!("vnc?preserveSession={}", call.query.flag("preserveSession")),
        ("portforward", rest) => match rest.split_once('/').unwrap_or((rest, "tcp")) {
            (port, protocol @ ("tcp" | "udp")) if port.parse::<NonZeroU16>().is_ok() => {
                format!("portforward/{port}/{protocol}")
            }
            _ => return Err(ApiError::bad_request(format!("{rest:?} is not PORT, PORT/tcp or PORT/udp"))),
        },
        (action, "") => action.to_owned(),
        _ => return Err(ApiError::no_such_route()),
    })
}

fn check(call: &Call, instance: &Value) -> Result<()> {
    let (action, spec) = (call.target.subresource.as_str(), &instance["spec"]);
    let lacks = |switch: &str| spec["domain"]["devices"][switch] == false;
    Err(match action {
        "console" if lacks("autoattachSerialConsole") => ApiError::bad_request("No serial consoles are present."),
        "vnc" if lacks("autoattachGraphicsDevice") => ApiError::bad_request("No graphics devices are present."),
        // The probe would fail, and end the instance.
        "pause" if spec["livenessProbe"].is_object() => {
            ApiError::forbidden(call.subject(), "an instance with a liveness probe cannot be paused")
        }
        "pause" | "unpause" | "softreboot" | "reset" if migration::is_under_way(instance) => {
            ApiError::conflict(call.subject(), "VMI is being migrated")
        }
        _ if instance["status"]["phase"] == "Running" => return Ok(()),
        // virtctl waits for as long as it is told 400.
        "console" | "vnc" if !has_ended(instance) => ApiError::bad_request("VMI is not running"),
        _ => ApiError::conflict(call.subject(), "VMI is not running"),
    })
}
