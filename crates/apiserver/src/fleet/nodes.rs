//! The ways to the nodes' routes: a call within the process, or a tunnel that the node has opened.
//!
//! A tunnel carries HTTP/2 with the server as its client. Each request has a CONNECT stream of its own, with HTTP/1.1
//! inside, so that it can switch protocols as it would on a socket.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use axum::body::Body;
use http::{HeaderValue, StatusCode, Version, header};
use hyper::client::conn::{http1, http2};
use hyper::upgrade::Upgraded;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use parking_lot::RwLock;
use tower::ServiceExt;

use crate::error::{ApiError, Result};
use crate::wire::{Request, Response, join_upgrades};

const PING_INTERVAL: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a tunnel may take to open a stream, before the node is taken to be cut off.
const OPEN_TIMEOUT: Duration = Duration::from_secs(5);
const STREAM_WINDOW: u32 = 256 << 10;
/// The largest there is, so that clients who do not read hold up no others.
const CONNECTION_WINDOW: u32 = (1 << 31) - 1;

#[derive(Default)]
pub struct Nodes {
    /// By the node's name, oldest first.
    ways: RwLock<HashMap<String, Vec<(u64, Way)>>>,
    opened: AtomicU64,
}

#[derive(Clone)]
enum Way {
    Local(axum::Router),
    Tunnel(http2::SendRequest<Body>),
}

impl Nodes {
    pub fn connect(&self, name: &str, routes: axum::Router) {
        self.add(name, Way::Local(routes));
    }

    /// Uses `connection` for the node until it ends, or `revoked` does.
    pub async fn keep_tunnel(&self, name: &str, connection: Upgraded, revoked: impl Future) -> hyper::Result<()> {
        let (sender, connection) = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_TIMEOUT)
            .keep_alive_while_idle(true)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .handshake(connection)
            .await?;
        let number = self.add(name, Way::Tunnel(sender));
        let outcome = tokio::select! {
            outcome = connection => outcome,
            _ = revoked => Ok(()),
        };
        self.ways.write().retain(|_, ways| {
            ways.retain(|(other, _)| *other != number);
            !ways.is_empty()
        });
        outcome
    }

    fn add(&self, name: &str, way: Way) -> u64 {
        let number = self.opened.fetch_add(1, Ordering::Relaxed);
        self.ways.write().entry(name.to_owned()).or_default().push((number, way));
        number
    }

    pub async fn send(&self, name: &str, request: Request) -> Result<Response> {
        let newest = self.ways.read().get(name).and_then(|ways| ways.last().cloned());
        match newest.ok_or_else(|| ApiError::unavailable(format!("node {name:?} is not connected")))?.1 {
            Way::Local(routes) => routes.oneshot(request).await.map_err(|never| match never {}),
            Way::Tunnel(tunnel) => send_through(tunnel, request)
                .await
                .map_err(|cause| ApiError::unavailable(format!("node {name:?} does not answer: {cause}"))),
        }
    }
}

async fn send_through(mut tunnel: http2::SendRequest<Body>, mut request: Request) -> Result<Response, axum::BoxError> {
    let opening = tunnel.send_request(http::Request::connect("node:80").body(Body::empty())?);
    let stream = hyper::upgrade::on(tokio::time::timeout(OPEN_TIMEOUT, opening).await??).await?;
    let (mut sender, connection) = http1::handshake(stream).await?;
    tokio::spawn(connection.with_upgrades());
    let client = request.extensions_mut().remove();
    *request.version_mut() = Version::HTTP_11;
    request.headers_mut().insert(header::HOST, HeaderValue::from_static("node"));
    let mut answer = sender.send_request(request).await?.map(Body::new);
    answer.headers_mut().remove(header::TRANSFER_ENCODING);
    if answer.status() == StatusCode::SWITCHING_PROTOCOLS {
        join_upgrades(client, &mut answer)?;
    }
    Ok(answer)
}
