//! A proxied page shares the console's origin. These rules keep it from acting there.

use http::header::CONTENT_SECURITY_POLICY;
use http::{HeaderMap, HeaderValue, Method};

use crate::wire::{Query, Target};

/// Without `allow-same-origin`, the page gets an origin of its own, which matches no other.
const SANDBOX: HeaderValue = HeaderValue::from_static("sandbox allow-scripts allow-forms");

/// A browser applies these to the whole origin or host, and not just to the answer that carries them.
const ORIGIN_WIDE: [&str; 14] = [
    "accept-ch",
    "alt-svc",
    "clear-site-data",
    "critical-ch",
    "expect-ct",
    "nel",
    "origin-agent-cluster",
    "public-key-pins",
    "report-to",
    "service-worker-allowed",
    "set-cookie",
    "set-cookie2",
    "set-login",
    "strict-transport-security",
];

/// Reads the path as the router does, so that no spelling reaches a pod unnoticed.
pub fn is_route(path: &str, query: &Query) -> bool {
    let target = Target::parse(&Method::GET, path, query).ok().flatten();
    target.is_some_and(|target| target.group.is_empty() && target.subresource == "proxy")
}

/// For every answer on such a route. A policy of the pod's own stays, since a browser enforces them all.
pub fn confine(headers: &mut HeaderMap) {
    for name in ORIGIN_WIDE {
        headers.remove(name);
    }
    headers.append(CONTENT_SECURITY_POLICY, SANDBOX);
}
