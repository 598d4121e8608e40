//! The session cookie, and how to tell this server's own pages from others. A browser adds cookies for any page.

use http::request::Parts;
use http::{HeaderMap, Method, header};

/// The console's cookie. The ingress knows this name too, and keeps it from workloads.
pub const SESSION: &str = "__Host-skerry";
/// Browsers keep 4096 bytes of a cookie's name and value, and silently drop a longer one.
pub const MAX_TOKEN_BYTES: usize = 4096 - SESSION.len() - 1;
pub const FOREIGN_PAGE: &str = "a page of another origin cannot make this request";

/// The token in the cookie `name`.
pub fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    let mut pairs = lines.flat_map(|line| line.split(';')).filter_map(|pair| pair.trim().split_once('='));
    pairs.find(|(own, token)| *own == name && !token.is_empty()).map(|(_, token)| token)
}

/// The `Set-Cookie` value that stores a token, or with an empty one forgets it.
pub fn set_cookie(name: &str, token: &str) -> String {
    let expiry = if token.is_empty() { "; Max-Age=0" } else { "" };
    format!("{name}={token}; Path=/; HttpOnly; Secure; SameSite=Strict{expiry}")
}

/// Whether a browser says that a page of another origin made the request. Another port is another origin.
pub fn is_foreign(Parts { uri, headers, .. }: &Parts) -> bool {
    let host = uri.authority().map(|authority| authority.as_str().as_bytes());
    let host = host.or_else(|| Some(headers.get(header::HOST)?.as_bytes()));
    let is_own = |origin: &[u8]| host.is_some_and(|host| origin.strip_prefix(b"https://") == Some(host));
    headers.get(header::ORIGIN).is_some_and(|origin| !is_own(origin.as_bytes()))
        || headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none")
}

/// Why the Kubernetes API takes no cookie with this request, if it does not.
pub(crate) fn objection(request: &Parts) -> Option<&'static str> {
    if is_foreign(request) {
        return Some(FOREIGN_PAGE);
    }
    let only_reads =
        matches!(request.method, Method::GET | Method::HEAD) && !request.headers.contains_key(header::UPGRADE);
    (!only_reads && !request.headers.contains_key(header::ORIGIN))
        .then_some("a write or a WebSocket with a cookie must name its origin")
}
