//! gRPC and gRPC-web, which differ in how they send the final status.

use std::convert::Infallible;

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{HeaderMap, HeaderValue, header};
use http_body::Frame;
use http_body_util::StreamBody;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::Value;

use super::Answer;
use crate::credential::media_type;
use crate::message::{Frames, Payload};
use crate::status::{Code, Result, Status};
use crate::table::Method;

const PLAIN: u8 = 0;
const COMPRESSED: u8 = 1;
const TRAILERS: u8 = 0x80;
/// A status travels in a header, and proxies and clients limit those.
const MAX_STATUS_MESSAGE: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grpc {
    Native,
    Web,
}

impl Grpc {
    pub fn of(headers: &HeaderMap) -> Option<Self> {
        match media_type(headers) {
            "application/grpc" | "application/grpc+proto" => Some(Self::Native),
            "application/grpc-web" | "application/grpc-web+proto" => Some(Self::Web),
            _ => None,
        }
    }

    pub fn respond(self, method: Option<&'static Method>, outcome: Result<Answer>) -> Response {
        let mut response = match (method, outcome) {
            (Some(method), Ok(Answer::Many(frames))) => self.send(method, frames),
            (Some(method), Ok(Answer::One(payload))) => self.send(method, stream::iter([Ok(payload)]).boxed()),
            // Over gRPC-web the CLI reads a status from the headers alone.
            (_, outcome) => {
                let mut response = Response::default();
                *response.headers_mut() = status_fields(outcome.err().as_ref());
                response
            }
        };
        let media_type = if self == Self::Web { "application/grpc-web+proto" } else { "application/grpc" };
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
        response
    }

    fn send(self, method: &'static Method, frames: Frames) -> Response {
        let body = stream::unfold(Some(frames), move |frames| async move {
            let mut frames = frames?;
            let (frame, rest) = match frames.next().await.map(|payload| encode(method, payload?)).transpose() {
                Ok(Some(message)) => (Frame::data(message), Some(frames)),
                end => (self.last_frame(end.err().as_ref()), None),
            };
            Some((Ok::<_, Infallible>(frame), rest))
        });
        Response::new(Body::new(StreamBody::new(body)))
    }

    fn last_frame(self, failure: Option<&Status>) -> Frame<Bytes> {
        let fields = status_fields(failure);
        if self == Self::Native {
            return Frame::trailers(fields);
        }
        let lines =
            fields.iter().flat_map(|(name, value)| [name.as_ref(), b": ".as_slice(), value.as_bytes(), b"\r\n"]);
        Frame::data(framed(TRAILERS, &lines.collect::<Vec<_>>().concat()))
    }
}

pub fn decode(method: &Method, body: &[u8]) -> Result<Value> {
    match body.split_first_chunk() {
        Some((&[PLAIN, a, b, c, d], message)) if u32::from_be_bytes([a, b, c, d]) as usize == message.len() => {
            method.request().decode(message).map_err(Status::invalid)
        }
        Some(([COMPRESSED, ..], _)) => Err(Code::Unimplemented.because("compressed messages are not supported")),
        _ => Err(Status::invalid("the request must be exactly one gRPC message")),
    }
}

fn encode(method: &Method, payload: Payload) -> Result<Bytes> {
    Ok(framed(PLAIN, &method.response().encode(&payload.into_value()).map_err(Status::internal)?))
}

fn framed(flag: u8, content: &[u8]) -> Bytes {
    [&[flag][..], &(content.len() as u32).to_be_bytes(), content].concat().into()
}

fn status_fields(failure: Option<&Status>) -> HeaderMap {
    const RESERVED: &AsciiSet = &CONTROLS.add(b'%');
    let mut fields = HeaderMap::new();
    fields.insert("grpc-status", failure.map_or(0, |status| status.code as u16).into());
    if let Some(Status { message, .. }) = failure {
        let message = message[..message.floor_char_boundary(MAX_STATUS_MESSAGE)].trim();
        let escaped = utf8_percent_encode(message, RESERVED).to_string();
        fields.insert("grpc-message", escaped.try_into().expect("only printable characters are left"));
    }
    fields
}
