//! `pods/log`: asks the pod's node for a container's output.

use axum::body::Body;
use http::StatusCode;
use itertools::Itertools;
use serde_json::Value;
use skerry_schema::field::{FieldErrors, Path};
use tower::ServiceExt;

use crate::call::Call;
use crate::error::{ApiError, Result};
use crate::storage::Parts;
use crate::value::ValueExt;
use crate::wire::{Response, read_body, response};

const FLAGS: [&str; 3] = ["follow", "previous", "timestamps"];
/// Each with its least value.
const NUMBERS: [(&str, i64); 3] = [("tailLines", 0), ("limitBytes", 1), ("sinceSeconds", 1)];

pub async fn handle(call: &Call) -> Result<Response> {
    let pod: Value = call.object()?.parse(Parts::UNMANAGED)?;
    let (container, query) = (container(call, &pod)?, options(call)?);
    let Some(node) = pod["spec"]["nodeName"].as_str() else {
        return Ok(response(StatusCode::NO_CONTENT, "text/plain", ()));
    };
    let routes = call.cluster.nodes.read().get(node).cloned();
    let routes = routes.ok_or_else(|| ApiError::unavailable(format!("node {node:?} is not connected")))?;
    let uri = format!("/containerLogs/{}/{}/{container}?{query}", call.namespace(), call.target.name);
    let Ok(answer) = routes.oneshot(http::Request::get(uri).body(Body::empty()).map_err(ApiError::internal)?).await;
    if answer.status().is_success() {
        return Ok(answer);
    }
    let (code, text) = (answer.status(), read_body(answer.into_body()).await?);
    let message = String::from_utf8_lossy(&text).trim().to_owned();
    Err(match code {
        StatusCode::NOT_FOUND => ApiError::new(code, "NotFound", message),
        code if code.is_client_error() => ApiError::bad_request(message),
        _ => ApiError::internal(message),
    })
}

/// The container that the request names, or the only one.
fn container<'a>(call: &Call, pod: &'a Value) -> Result<&'a str> {
    let (spec, pod_name) = (&pod["spec"], &call.target.name);
    let lists = ["initContainers", "containers", "ephemeralContainers"].map(|list| spec[list].items());
    let mut names = lists.into_iter().flatten().map(|container| container["name"].text());
    match (call.query.get("container"), spec["containers"].items()) {
        (Some(wanted), _) => names
            .find(|name| *name == wanted)
            .ok_or_else(|| ApiError::bad_request(format!("container {wanted} is not valid for pod {pod_name}"))),
        (None, [only]) => Ok(only["name"].text()),
        (None, _) => Err(ApiError::bad_request(format!(
            "a container name must be specified for pod {pod_name}, choose one of: [{}]",
            names.join(" ")
        ))),
    }
}

/// The checked options, as the query for the node.
fn options(call: &Call) -> Result<String> {
    let (query, errors) = (&call.query, &mut FieldErrors::default());
    let mut forwarded = form_urlencoded::Serializer::new(String::new());
    forwarded.extend_pairs(FLAGS.into_iter().filter(|flag| query.flag(flag)).map(|flag| (flag, "true")));
    for (name, least) in NUMBERS {
        match query.number::<i64>(name)? {
            Some(number) if number < least => {
                errors.invalid(&Path::new(name), &number.into(), &format!("must be at least {least}"))
            }
            Some(number) => _ = forwarded.append_pair(name, &number.to_string()),
            None => {}
        }
    }
    if let Some(time) = query.get("sinceTime") {
        time.parse::<jiff::Timestamp>()
            .map_err(|cause| ApiError::bad_request(format!("invalid sinceTime: {cause}")))?;
        if query.get("sinceSeconds").is_some() {
            errors.forbidden(&Path::new("sinceTime"), "at most one of `sinceTime` or `sinceSeconds` may be specified");
        }
        forwarded.append_pair("sinceTime", time);
    }
    ApiError::check_options("PodLogOptions", errors).map(|()| forwarded.finish())
}
