//! The node's requests to the API: one HTTP/2 connection, to whichever server works.

use std::net::Shutdown;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use axum::BoxError;
use http::uri::{Authority, Scheme};
use http::{Request, Response, StatusCode, Uri};
use hyper::body::Incoming;
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use kube::client::Body;
use tokio::net::TcpStream;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_rustls::client::TlsStream;

use crate::dialer::SERVER_NAME;
use crate::{Dialer, Servers};

/// A server that vanishes is noticed within their sum, which is well within a node's lease.
const PING_INTERVAL: Duration = Duration::from_secs(3);
const PING_TIMEOUT: Duration = Duration::from_secs(4);
/// How long a request waits for a connection. A watch waits longer, so that it goes on the moment that there is one.
const PATIENCE: Duration = Duration::from_secs(2);
const WATCH_PATIENCE: Duration = Duration::from_secs(60);
const FIRST_RETRY: Duration = Duration::from_millis(50);
const LAST_RETRY: Duration = Duration::from_secs(2);

#[derive(Clone)]
struct Connection {
    sender: http2::SendRequest<Body>,
    /// Its server has no store, so its watches stand still.
    is_failing: Arc<Notify>,
}

/// Clones share the connection.
#[derive(Clone, Default)]
pub struct Uplink {
    connection: watch::Sender<Option<Connection>>,
    doubts: Arc<Notify>,
}

impl Uplink {
    pub fn client(&self) -> kube::Client {
        let this = self.clone();
        kube::Client::new(tower::service_fn(move |request| this.clone().send(request)), "default")
    }

    /// Waits until a server has refused the node's certificate.
    pub async fn doubted(&self) {
        self.doubts.notified().await;
    }

    /// Keeps a connection until dropped. `servers` must never be empty.
    pub async fn run(self, dialer: Dialer, servers: Servers) {
        let (mut pause, mut has_complained) = (FIRST_RETRY, false);
        for turn in 0.. {
            let (known, began) = (servers.borrow().clone(), Instant::now());
            let server = &known[turn % known.len()];
            match dialer.dial(server, "h2").await {
                Ok(stream) => {
                    let cause = self.carry(stream, &servers).await.err().unwrap_or_else(|| "it was closed".into());
                    self.connection.send_replace(None);
                    tracing::info!("the connection to {server} has ended: {cause}");
                    has_complained = false;
                }
                Err(cause) if !std::mem::replace(&mut has_complained, true) => tracing::warn!("{cause}"),
                Err(cause) => tracing::debug!("{cause}"),
            }
            pause = if began.elapsed() > LAST_RETRY { FIRST_RETRY } else { (pause * 2).min(LAST_RETRY) };
            sleep(pause).await;
        }
    }

    async fn carry(&self, stream: TlsStream<TcpStream>, servers: &Servers) -> Result<(), BoxError> {
        // hyper keeps a connection while any watch is open on it, so leaving one takes shutting its socket.
        let _socket = Socket(stream.get_ref().0.as_fd().try_clone_to_owned()?.into());
        let mut builder = http2::Builder::new(TokioExecutor::new());
        builder.timer(TokioTimer::new()).keep_alive_interval(PING_INTERVAL).keep_alive_timeout(PING_TIMEOUT);
        let (sender, connection) = builder.keep_alive_while_idle(true).handshake(TokioIo::new(stream)).await?;
        let is_failing = Arc::new(Notify::new());
        self.connection.send_replace(Some(Connection { sender, is_failing: is_failing.clone() }));
        let has_better = async {
            is_failing.notified().await;
            while servers.borrow().len() < 2 {
                is_failing.notified().await;
            }
        };
        tokio::select! {
            outcome = connection => Ok(outcome?),
            () = has_better => Err("the server cannot reach its store".into()),
        }
    }

    async fn send(self, mut request: Request<Body>) -> Result<Response<Incoming>, BoxError> {
        let mut connections = self.connection.subscribe();
        let is_open = |connection: &Option<Connection>| connection.as_ref().is_some_and(|it| !it.sender.is_closed());
        let found = async { connections.wait_for(is_open).await.ok()?.clone() };
        let is_watch = request.uri().query().is_some_and(|query| query.starts_with("watch="));
        let mut connection = timeout(if is_watch { WATCH_PATIENCE } else { PATIENCE }, found)
            .await
            .ok()
            .flatten()
            .ok_or("no server can be reached")?;
        let mut uri = request.uri().clone().into_parts();
        (uri.scheme, uri.authority) = (Some(Scheme::HTTPS), Some(Authority::from_static(SERVER_NAME)));
        *request.uri_mut() = Uri::from_parts(uri)?;
        let answer = connection.sender.send_request(request).await?;
        match answer.status() {
            StatusCode::SERVICE_UNAVAILABLE => connection.is_failing.notify_one(),
            StatusCode::UNAUTHORIZED => self.doubts.notify_one(),
            _ => {}
        }
        Ok(answer)
    }
}

struct Socket(std::net::TcpStream);

impl Drop for Socket {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}
