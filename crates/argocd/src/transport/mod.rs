//! The three ways in which a call travels.

mod grpc;
mod projection;
mod rest;
mod route;
#[cfg(test)]
mod tests;

use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use http::HeaderMap;
use http::request::Parts;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde_json::Value;

use self::{grpc::Grpc, rest::Rest};
use crate::message::{Frames, Payload};
use crate::status::{Code, Result, Status};
use crate::table::{METHODS, Method};

const BODY_PATIENCE: Duration = Duration::from_secs(60);
const DISCARD_PATIENCE: Duration = Duration::from_secs(1);

pub enum Answer {
    One(Payload),
    Many(Frames),
}

pub enum Transport {
    Grpc(Grpc),
    Rest(Rest),
}

/// Whether a request is for this API and not for Kubernetes'.
pub fn claims(path: &str, headers: &HeaderMap) -> bool {
    is_grpc(headers) || route::claims(path)
}

pub fn is_grpc(headers: &HeaderMap) -> bool {
    Grpc::of(headers).is_some()
}

impl Transport {
    pub fn of(request: &Parts) -> Self {
        Grpc::of(&request.headers).map_or_else(|| Self::Rest(Rest::of(request)), Self::Grpc)
    }

    pub fn find(&self, request: &Parts) -> Option<&'static Method> {
        let (verb, path) = (request.method.as_str(), request.uri.path());
        METHODS.iter().find(|method| match self {
            Self::Grpc(_) => verb == "POST" && path.strip_prefix('/') == Some(method.name),
            Self::Rest(_) => verb == method.verb && route::captures(method.path, path).is_some(),
        })
    }

    pub fn decode(&self, method: &Method, request: &Parts, body: &[u8]) -> Result<Value> {
        match self {
            Self::Grpc(_) => grpc::decode(method, body),
            Self::Rest(_) => route::decode(method, &request.uri, body),
        }
    }

    pub fn respond(&self, method: Option<&'static Method>, outcome: Result<Answer>) -> Response {
        match self {
            Self::Grpc(grpc) => grpc.respond(method, outcome),
            Self::Rest(rest) => rest.respond(method, outcome),
        }
    }
}

pub async fn read_body(body: &mut Body, limit: usize) -> Result<Bytes> {
    match tokio::time::timeout(BODY_PATIENCE, Limited::new(body, limit).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            Err(Status::invalid(format_args!("the request is larger than {limit} bytes")))
        }
        Ok(Err(error)) => Err(Status::invalid(format_args!("cannot read the request: {error}"))),
        Err(_) => Err(Code::DeadlineExceeded.because("the request did not arrive in time")),
    }
}

/// Answering before the request has ended resets an HTTP/2 stream, and curl then shows that in place of the answer.
pub async fn discard(mut body: Body) {
    let to_end = async { while let Some(Ok(_)) = body.frame().await {} };
    let _ = tokio::time::timeout(DISCARD_PATIENCE, to_end).await;
}

/// Ends right after the first error, without waiting for another item.
fn until_failure<T>(items: impl Stream<Item = Result<T>> + Unpin) -> impl Stream<Item = Result<T>> {
    stream::unfold(Some(items), async |items| {
        let mut items = items?;
        let item = items.next().await?;
        let rest = item.is_ok().then_some(items);
        Some((item, rest))
    })
}
