//! What the proxy changes in the messages that pass through it.

use std::net::SocketAddr;

use http::header::{
    CONNECTION, CONTENT_LENGTH, EXPECT, FORWARDED, HOST, PROXY_AUTHENTICATE, PROXY_AUTHORIZATION, TE,
    TRANSFER_ENCODING, UPGRADE,
};
use http::uri::Authority;
use http::{HeaderMap, HeaderName, HeaderValue, Uri, Version, request, response};

use super::refusal::Refusal;

const X_FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");
const X_FORWARDED_HOST: HeaderName = HeaderName::from_static("x-forwarded-host");
const X_FORWARDED_PORT: HeaderName = HeaderName::from_static("x-forwarded-port");
const X_FORWARDED_PROTO: HeaderName = HeaderName::from_static("x-forwarded-proto");
const X_REAL_IP: HeaderName = HeaderName::from_static("x-real-ip");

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
}

impl Origin {
    pub fn new(client: SocketAddr, local: SocketAddr) -> Option<Self> {
        Some(Self {
            client_ip: client.ip().to_canonical().to_string().try_into().ok()?,
            local: SocketAddr::new(local.ip().to_canonical(), local.port()),
            local_port: local.port().into(),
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
    request.version = Version::HTTP_11;

    let headers = &mut request.headers;
    remove_hop_by_hop(headers);
    // hyper answers `Expect` itself. The proxy is the edge, so a client's own claims of origin are dropped.
    headers.remove(EXPECT);
    headers.remove(FORWARDED);
    headers.reserve(6);
    headers.insert(HOST, host.clone());
    headers.insert(X_FORWARDED_HOST, host);
    headers.insert(X_FORWARDED_FOR, origin.client_ip.clone());
    headers.insert(X_REAL_IP, origin.client_ip.clone());
    headers.insert(X_FORWARDED_PORT, origin.local_port.clone());
    headers.insert(X_FORWARDED_PROTO, const { HeaderValue::from_static("http") });
    Ok(authority)
}

pub(super) fn prepare_response(response: &mut response::Parts) {
    // An HTTP/1.0 backend must not cost the client its connection.
    response.version = Version::HTTP_11;
    remove_hop_by_hop(&mut response.headers);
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
    let options = headers.get_all(CONNECTION).iter().flat_map(|value| value.as_bytes().split(|&byte| byte == b','));
    let named: Vec<_> = options
        .map(<[u8]>::trim_ascii)
        .filter(|option| !option.eq_ignore_ascii_case(b"keep-alive"))
        .filter_map(|option| HeaderName::from_bytes(option).ok())
        .filter(|name| name != TRANSFER_ENCODING && name != CONTENT_LENGTH)
        .collect();
    for name in named.iter().chain(&HOP_BY_HOP) {
        headers.remove(name);
    }
}
