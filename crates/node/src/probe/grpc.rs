//! One call of the gRPC health checking protocol, in plain text.

use std::error::Error;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, TE, USER_AGENT};
use http::{HeaderMap, Request};
use http_body_util::{BodyExt, Full, Limited};
use hyper_util::rt::{TokioExecutor, TokioIo};
use percent_encoding::percent_decode;
use prost::Message;
use tokio::net::TcpStream;

use crate::pod::spec::GrpcProbe;

const ANSWER_LIMIT: usize = 10 * 1024;
/// A message follows a byte that says whether it is compressed, and four that give its length.
const PREFIX: usize = 5;
const STATUSES: [&str; 4] = ["UNKNOWN", "SERVING", "NOT_SERVING", "SERVICE_UNKNOWN"];

#[derive(Message)]
struct Question {
    #[prost(string, tag = 1)]
    service: String,
}

#[derive(Message)]
struct Answer {
    #[prost(uint32, tag = 1)]
    status: u32,
}

pub async fn check(host: &str, probe: &GrpcProbe) -> Result<(), String> {
    let stream = super::connect(host, probe.port).await?;
    let (fields, body) =
        call(stream, host, probe).await.map_err(|error| format!("health rpc probe failed: {error}"))?;
    judge(&fields, &body)
}

/// The answer's headers and trailers together, since a status may be in either, and its body.
async fn call(
    stream: TcpStream,
    host: &str,
    probe: &GrpcProbe,
) -> Result<(HeaderMap, Bytes), Box<dyn Error + Send + Sync>> {
    let question = Question { service: probe.service.clone().unwrap_or_default() }.encode_to_vec();
    let body = [&[0][..], &u32::try_from(question.len())?.to_be_bytes(), &question].concat();
    let request = Request::post(format!("http://{host}:{}/grpc.health.v1.Health/Check", probe.port))
        .header(CONTENT_TYPE, "application/grpc")
        .header(TE, "trailers")
        .header(USER_AGENT, super::USER_AGENT)
        .body(Full::new(Bytes::from(body)))?;
    let (mut sender, connection) =
        hyper::client::conn::http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await?;
    // It ends when the sender and the answer are dropped, and its errors show in the answer.
    tokio::spawn(connection);
    let (mut head, body) = sender.send_request(request).await?.into_parts();
    let body = Limited::new(body, ANSWER_LIMIT).collect().await?;
    head.headers.extend(body.trailers().cloned().unwrap_or_default());
    Ok((head.headers, body.to_bytes()))
}

fn judge(fields: &HeaderMap, body: &[u8]) -> Result<(), String> {
    let field = |name| fields.get(name).map(|value| percent_decode(value.as_bytes()).decode_utf8_lossy());
    let detail = field("grpc-message").unwrap_or_default();
    match field("grpc-status").as_deref() {
        Some("0") => {}
        Some("12") => return Err(format!("this server does not implement the grpc health protocol: {detail}")),
        Some(code) => return Err(format!("health rpc probe failed with code {code}: {detail}")),
        None => return Err("health rpc probe failed: the answer is not gRPC".into()),
    }
    let answer = body.get(PREFIX..).and_then(|message| Answer::decode(message).ok());
    match answer.and_then(|answer| STATUSES.get(answer.status as usize)) {
        Some(&"SERVING") => Ok(()),
        Some(status) => Err(format!("service unhealthy (responded with {status:?})")),
        None => Err("health rpc probe failed: the answer cannot be read".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_serving_passes() {
        for (code, body, expected) in [
            (Some("0"), &b"\0\0\0\0\x02\x08\x01"[..], None),
            (Some("0"), b"\0\0\0\0\x02\x08\x02", Some("\"NOT_SERVING\"")),
            (Some("0"), b"\0\0\0\0\0", Some("\"UNKNOWN\"")),
            (Some("0"), b"\0", Some("cannot be read")),
            (Some("12"), b"", Some("does not implement")),
            (Some("5"), b"", Some("code 5")),
            (None, b"<html>", Some("not gRPC")),
        ] {
            let fields = code.iter().map(|code| ("grpc-status".parse().unwrap(), code.parse().unwrap())).collect();
            match (judge(&fields, body), expected) {
                (Err(why), Some(part)) => assert!(why.contains(part), "{why}"),
                (result, _) => assert_eq!(result.err().as_deref(), expected),
            }
        }
    }
}
