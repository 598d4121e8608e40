//! The answers that the proxy gives itself. They name nothing inside the cluster.

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response, StatusCode};
use http_body_util::Full;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Refusal {
    BadHost,
    BadTarget,
    BadBody,
    NoRoute,
    NoEndpoints,
    Unreachable,
    Broken,
    NotHttp,
    TimedOut,
}

impl Refusal {
    pub fn response(self) -> Response<Full<Bytes>> {
        let (status, reason) = match self {
            Self::BadHost => (StatusCode::BAD_REQUEST, "the request needs one valid Host header\n"),
            Self::BadTarget => (StatusCode::BAD_REQUEST, "the request's target must be a path\n"),
            Self::BadBody => (StatusCode::BAD_REQUEST, "the request's body is incomplete or malformed\n"),
            Self::NoRoute => (StatusCode::NOT_FOUND, "no Ingress matches this host and path\n"),
            Self::NoEndpoints => {
                (StatusCode::SERVICE_UNAVAILABLE, "the backend is missing or has no ready endpoints\n")
            }
            Self::Unreachable => (StatusCode::BAD_GATEWAY, "cannot connect to the backend\n"),
            Self::Broken => (StatusCode::BAD_GATEWAY, "the backend closed the connection without answering\n"),
            Self::NotHttp => (StatusCode::BAD_GATEWAY, "the backend's answer is not valid HTTP\n"),
            Self::TimedOut => (StatusCode::GATEWAY_TIMEOUT, "the backend did not answer in time\n"),
        };
        let mut response = Response::new(Full::from(reason));
        *response.status_mut() = status;
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
        response
    }
}
