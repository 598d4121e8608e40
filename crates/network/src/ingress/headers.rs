//! What the proxy changes in the messages that pass through it.

use std::net::SocketAddr;

use http::header::{
    CONNECTION, CONTENT_LENGTH, COOKIE, EXPECT, FORWARDED, HOST, PROXY_AUTHENTICATE, PROXY_AUTHORIZATION, TE,
    TRANSFER_ENCODING, UPGRADE,
};
use http::uri::Authority;
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri, Version, request, response};

use super::refusal::Refusal;

const X_FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");
const X_FORWARDED_HOST: HeaderName = HeaderName::from_static("x-forwarded-host");
const X_FORWARDED_PORT: HeaderName = HeaderName::from_static("x-forwarded-port");
const X_FORWARDED_PROTO: HeaderName = HeaderName::from_static("x-forwarded-proto");
const X_REAL_IP: HeaderName = HeaderName::from_static("x-real-ip");

/// Browsers send the console's cookie to every port of its host.
const SESSION_COOKIE: &[u8] = b"__Host-skerry=";

static HOP_BY_HOP: [HeaderName; 7] = [
    CONNECTION,
    PROXY_AUTHENTICATE,
    PROXY_AUTHORIZATION,
    TE,
    UPGRADE,
    HeaderName::from_static("keep-alive"),
    HeaderName::from_static("proxy-connection"),
];

/// What backends are told about a client's connection, formatted once for all of its requests.
pub(super) struct Origin {
    client_ip: HeaderValue,
    local: SocketAddr,
    local_port: HeaderValue,
    scheme: HeaderValue,
}

impl Origin {
    pub fn new(client: SocketAddr, local: SocketAddr, scheme: &'static str) -> Option<Self> {
        Some(Self {
            client_ip: client.ip().to_canonical().to_string().try_into().ok()?,
            local: SocketAddr::new(local.ip().to_canonical(), local.port()),
            local_port: local.port().into(),
            scheme: HeaderValue::from_static(scheme),
        })
    }
}

/// Makes a client's request fit to send on, and returns the host that it asks for.
pub(super) fn prepare_request(request: &mut request::Parts, origin: &Origin) -> Result<Authority, Refusal> {
    let target = request.uri.path_and_query().filter(|target| target.path().starts_with('/'));
    let target = target.ok_or(Refusal::BadTarget)?.clone();
    let host = requested_host(request, origin).ok_or(Refusal::BadHost)?;
    let authority = Authority::try_from(host.as_bytes()).ok().filter(|host| !host.as_str().contains('@'));
    let authority = authority.ok_or(Refusal::BadHost)?;
    request.uri = Uri::from(target);
    let version = std::mem::replace(&mut request.version, Version::HTTP_11);

    let headers = &mut request.headers;
    // No other upgrade passes: after one to HTTP/2, a client could ask the backend for any path.
    let is_websocket = version == Version::HTTP_11 && request.method == Method::GET && names_websocket(headers);
    let takes_trailers = lists(headers, TE, "trailers");
    remove_hop_by_hop(headers);
    if is_websocket {
        ask_for_websocket(headers);
    }
    if version == Version::HTTP_2 {
        join_cookies(headers);
        // gRPC servers insist on it.
        headers.extend(takes_trailers.then(|| (TE, HeaderValue::from_static("trailers"))));
    }
    withhold_session(headers);
    // hyper answers `Expect` itself. The proxy is the edge, so a client's own claims of origin are dropped.
    headers.remove(EXPECT);
    headers.remove(FORWARDED);
    headers.reserve(6);
    headers.insert(HOST, host.clone());
    headers.insert(X_FORWARDED_HOST, host);
    headers.insert(X_FORWARDED_FOR, origin.client_ip.clone());
    headers.insert(X_REAL_IP, origin.client_ip.clone());
    headers.insert(X_FORWARDED_PORT, origin.local_port.clone());
    headers.insert(X_FORWARDED_PROTO, origin.scheme.clone());
    Ok(authority)
}

pub(super) fn prepare_response(response: &mut response::Parts) {
    // An HTTP/1.0 backend must not cost the client its connection.
    response.version = Version::HTTP_11;
    remove_hop_by_hop(&mut response.headers);
    if response.status == StatusCode::SWITCHING_PROTOCOLS {
        ask_for_websocket(&mut response.headers);
    }
}

pub(super) fn names_websocket(headers: &HeaderMap) -> bool {
    lists(headers, UPGRADE, "websocket") && lists(headers, CONNECTION, "upgrade")
}

fn ask_for_websocket(headers: &mut HeaderMap) {
    headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
    headers.insert(UPGRADE, HeaderValue::from_static("websocket"));
}

fn items(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &[u8]> {
    let values = headers.get_all(name).into_iter();
    values.flat_map(|value| value.as_bytes().split(|&byte| byte == b',')).map(<[u8]>::trim_ascii)
}

fn lists(headers: &HeaderMap, name: HeaderName, item: &str) -> bool {
    items(headers, name).any(|listed| listed.eq_ignore_ascii_case(item.as_bytes()))
}

/// HTTP/2 may send each cookie as a header of its own, of which an HTTP/1.1 server would read one.
fn join_cookies(headers: &mut HeaderMap) {
    let cookies: Vec<_> = headers.get_all(COOKIE).iter().map(HeaderValue::as_bytes).collect();
    if cookies.len() > 1
        && let Ok(joined) = HeaderValue::from_bytes(&cookies.join(b"; ".as_slice()))
    {
        headers.insert(COOKIE, joined);
    }
}

fn withhold_session(headers: &mut HeaderMap) {
    let is_session = |pair: &&[u8]| pair.starts_with(SESSION_COOKIE);
    let lines = headers.get_all(COOKIE).into_iter();
    let pairs: Vec<_> =
        lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';')).map(<[u8]>::trim_ascii).collect();
    if !pairs.iter().any(is_session) {
        return;
    }
    let others = pairs.into_iter().filter(|pair| !is_session(pair)).collect::<Vec<_>>().join(b"; ".as_slice());
    headers.remove(COOKIE);
    headers.extend(
        HeaderValue::from_bytes(&others).ok().filter(|others| !others.is_empty()).map(|others| (COOKIE, others)),
    );
}

fn requested_host(request: &request::Parts, origin: &Origin) -> Option<HeaderValue> {
    let mut hosts = request.headers.get_all(HOST).iter();
    match (request.uri.authority(), hosts.next(), hosts.next()) {
        (Some(authority), _, None) => authority.as_str().try_into().ok(),
        (None, Some(host), None) => Some(host.clone()),
        (None, None, _) if request.version == Version::HTTP_10 => origin.local.to_string().try_into().ok(),
        _ => None,
    }
}

/// `Transfer-Encoding` stays: hyper takes the chunks apart and, seeing the header, makes new ones.
fn remove_hop_by_hop(headers: &mut HeaderMap) {
    if headers.contains_key(TRANSFER_ENCODING) {
        headers.remove(CONTENT_LENGTH);
    }
    if !headers.keys().any(|name| HOP_BY_HOP.contains(name)) {
        return;
    }
    let named: Vec<_> = items(headers, CONNECTION)
        .filter(|option| !option.eq_ignore_ascii_case(b"keep-alive"))
        .filter_map(|option| HeaderName::from_bytes(option).ok())
        .filter(|name| name != TRANSFER_ENCODING && name != CONTENT_LENGTH)
        .collect();
    for name in named.iter().chain(&HOP_BY_HOP) {
        headers.remove(name);
    }
}
