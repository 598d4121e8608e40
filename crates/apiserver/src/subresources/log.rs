//! `pods/log`: asks the pod's node for a container's output.

use axum::body::Body;
use http::StatusCode;
use serde_json::Value;
use skerry_schema::field::{FieldErrors, Path};

use super::node;
use crate::call::Call;
use crate::error::{ApiError, Result};
use crate::storage::Parts;
use crate::wire::{Response, response};

const FLAGS: [&str; 3] = ["follow", "previous", "timestamps"];
/// Each with its least value.
const NUMBERS: [(&str, i64); 3] = [("tailLines", 0), ("limitBytes", 1), ("sinceSeconds", 1)];

pub async fn handle(call: &Call) -> Result<Response> {
    let pod: Value = call.object()?.parse(Parts::UNMANAGED)?;
    let (container, query) = (node::container(call, &pod)?, options(call)?);
    let Some(node) = pod["spec"]["nodeName"].as_str() else {
        return Ok(response(StatusCode::NO_CONTENT, "text/plain", ()));
    };
    let uri = format!("/containerLogs/{}/{}/{container}?{query}", call.namespace(), call.target.name);
    node::ask(&call.cluster, node, http::Request::get(uri).body(Body::empty()).map_err(ApiError::internal)?).await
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
