//! Answers in JSON: one document, a line a frame, or server-sent events.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use http::request::Parts;
use http::{StatusCode, header};
use serde::Serialize;
use skerry_apiserver::browser::set_cookie;

use super::projection::Projection;
use super::{Answer, until_failure};
use crate::credential::COOKIE;
use crate::message::{Fields, Frames, Payload};
use crate::status::{Result, Status};
use crate::table::{Handler, Method};

const JSON: &str = "application/json";
const EVENT_STREAM: &str = "text/event-stream";
/// Well below the minute after which proxies commonly drop a silent connection.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct Rest {
    wants_events: bool,
    projection: Option<Projection>,
}

#[derive(Serialize)]
struct UnaryError<'a> {
    error: &'a str,
    code: u16,
    message: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum StreamFrame {
    Result(Payload),
    Error { grpc_code: u16, http_code: u16, message: String, http_status: &'static str },
}

impl From<Result<Payload>> for StreamFrame {
    fn from(frame: Result<Payload>) -> Self {
        frame.map_or_else(
            |Status { code, message }| Self::Error {
                grpc_code: code as u16,
                http_code: code.http().as_u16(),
                message,
                http_status: code.http().canonical_reason().unwrap_or_default(),
            },
            Self::Result,
        )
    }
}

impl Rest {
    pub fn of(request: &Parts) -> Self {
        let accept = request.headers.get(header::ACCEPT).and_then(|accept| accept.to_str().ok());
        let mut query = form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes());
        Self {
            wants_events: accept.is_some_and(|accept| accept.contains(EVENT_STREAM)),
            projection: query.find(|(name, _)| name == "fields").and_then(|(_, fields)| Projection::parse(&fields)),
        }
    }

    pub fn respond(&self, method: Option<&Method>, outcome: Result<Answer>) -> Response {
        match outcome {
            Ok(Answer::One(payload)) if method.is_some_and(Method::answers_with_session) => {
                let session = payload.into_value();
                let cookie = [(header::SET_COOKIE, set_cookie(COOKIE, session.text("token")))];
                (cookie, response(StatusCode::OK, JSON, self.projected(&session))).into_response()
            }
            Ok(Answer::One(payload)) => response(StatusCode::OK, JSON, self.projected(&payload)),
            Ok(Answer::Many(frames)) => response(StatusCode::OK, self.stream_type(), self.clone().stream(frames)),
            Err(status) if method.is_some_and(|method| matches!(method.handler, Handler::Stream(_))) => {
                response(status.code.http(), self.stream_type(), self.frame(Err(status)))
            }
            Err(Status { code, message }) => {
                response(code.http(), JSON, json(&UnaryError { error: &message, code: code as u16, message: &message }))
            }
        }
    }

    fn stream_type(&self) -> &'static str {
        if self.wants_events { EVENT_STREAM } else { JSON }
    }

    fn stream(self, frames: Frames) -> Body {
        let wants_events = self.wants_events;
        let frames = until_failure(frames).map(move |frame| self.frame(frame)).boxed();
        let frames = if wants_events { kept_alive(frames).boxed() } else { frames };
        Body::from_stream(frames.map(Ok::<_, Infallible>))
    }

    fn frame(&self, frame: Result<Payload>) -> Bytes {
        let document = match StreamFrame::from(frame) {
            error @ StreamFrame::Error { .. } => json(&error),
            result => self.projected(&result),
        };
        let (before, after) = if self.wants_events { ("data: ", " \n\n\n") } else { ("", "\n") };
        [before.as_bytes(), &document, after.as_bytes()].concat().into()
    }

    fn projected(&self, document: &impl Serialize) -> Vec<u8> {
        let Some(projection) = &self.projection else { return json(document) };
        let mut value = serde_json::to_value(document).expect("an answer is JSON");
        projection.apply(&mut value);
        json(&value)
    }
}

fn kept_alive(frames: impl Stream<Item = Bytes> + Unpin) -> impl Stream<Item = Bytes> {
    stream::unfold(frames, async |mut frames| {
        let next = tokio::time::timeout(KEEP_ALIVE, frames.next()).await;
        Some((next.unwrap_or(Some(Bytes::from_static(b":\n")))?, frames))
    })
}

fn response(status: StatusCode, media_type: &'static str, body: impl Into<Body>) -> Response {
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (status, headers, body.into()).into_response()
}

fn json(document: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(document).expect("an answer is JSON")
}
