//! `pods/proxy` and `services/proxy`: passes an HTTP request on to a pod.

pub mod confinement;
mod destination;

use std::error::Error;
use std::sync::LazyLock;
use std::time::Duration;

use axum::body::Body;
use http::header::{AUTHORIZATION, CONNECTION, COOKIE, HOST, LOCATION, TRANSFER_ENCODING, UPGRADE};
use http::{HeaderMap, HeaderValue, Method, StatusCode, Version};
use itertools::Itertools;

use crate::call::Call;
use crate::error::{ApiError, Result};
use crate::wire::{Request, Response, join_upgrades, read_body, response};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The slashes in `/api/v1/namespaces/NAMESPACE/pods/NAME/proxy`.
const PREFIX_SLASHES: usize = 7;

/// As upstream, it asks no proof of a pod's name: no authority certifies a pod's address.
static CLIENT: LazyLock<reqwest::Result<reqwest::Client>> = LazyLock::new(|| {
    let client = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
    client.tls_danger_accept_invalid_certs(true).connect_timeout(CONNECT_TIMEOUT).pool_max_idle_per_host(0).build()
});

pub async fn handle(call: &Call, request: Request) -> Result<Response> {
    let origin = destination::origin(call)?;
    let (mut head, body) = request.into_parts();
    let (path, query) = (head.uri.path(), head.uri.query().map(|query| format!("?{query}")).unwrap_or_default());
    let (prefix, rest) = path.split_at(path.match_indices('/').nth(PREFIX_SLASHES).map_or(path.len(), |(at, _)| at));
    if rest.is_empty() && head.method == Method::GET && !call.headers.contains_key(UPGRADE) {
        // Without the slash, a page's relative links would lead out of the proxy.
        let mut redirect = response(StatusCode::MOVED_PERMANENTLY, "text/plain", ());
        redirect.headers_mut().insert(LOCATION, format!("{prefix}/{query}").parse().map_err(ApiError::bad_request)?);
        return Ok(redirect);
    }
    let forwarded = CLIENT.as_ref().map_err(ApiError::internal)?.request(head.method, format!("{origin}{rest}{query}"));
    let forwarded = forwarded.headers(without_credentials(&call.headers)).header("x-forwarded-uri", path);
    let answer = forwarded.body(read_body(body).await?).send().await.map_err(|error| {
        let cause = std::iter::successors(error.source(), |&cause| cause.source()).join(": ");
        ApiError::unavailable(format!("error trying to reach service: {cause}"))
    })?;
    let mut answer = http::Response::from(answer).map(Body::new);
    *answer.version_mut() = Version::HTTP_11;
    if answer.status() == StatusCode::SWITCHING_PROTOCOLS {
        join_upgrades(head.extensions.remove(), &mut answer)?;
        return Ok(answer);
    }
    let headers = answer.headers_mut();
    headers.remove(CONNECTION);
    headers.remove(TRANSFER_ENCODING);
    if let Some(location) = headers.get(LOCATION).and_then(|location| relocate(location, &origin, prefix)) {
        headers.insert(LOCATION, location);
    }
    Ok(answer)
}

fn without_credentials(headers: &HeaderMap) -> HeaderMap {
    let kept = headers.iter().filter(|(name, _)| {
        ![AUTHORIZATION, COOKIE, HOST, TRANSFER_ENCODING].contains(name) && !name.as_str().starts_with("impersonate-")
    });
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// Makes a redirect to the pod itself lead through the proxy.
fn relocate(location: &HeaderValue, origin: &str, prefix: &str) -> Option<HeaderValue> {
    let location = location.to_str().ok()?;
    let path = location.strip_prefix(origin).unwrap_or(location);
    let is_own = path.starts_with('/') && !path.starts_with("//") && !path.starts_with(prefix);
    is_own.then(|| format!("{prefix}{path}").parse().ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_redirects_to_the_pod_are_rewritten() {
        for (location, wanted) in [
            ("/login?a=b", Some("/proxy/login?a=b")),
            ("http://10.42.0.7:80/x", Some("/proxy/x")),
            ("http://10.42.0.7:8080/x", None),
            ("//example.com/", None),
            ("/proxy/x", None),
            ("x", None),
        ] {
            let found = relocate(&HeaderValue::from_static(location), "http://10.42.0.7:80", "/proxy");
            assert_eq!(found, wanted.map(HeaderValue::from_static), "{location}");
        }
    }
}
