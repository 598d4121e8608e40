//! TLS connections, with HTTP/1.1 or HTTP/2 on them.

use std::convert::Infallible;
use std::net::IpAddr;
use std::pin::pin;
use std::time::Duration;

use axum::body::Body;
use futures::future::Either;
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::auth::Certificate;
use crate::cork::Cork;
use crate::router::{self, Peer};
use crate::{Caller, Server, fleet};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long an HTTP/1.1 connection may wait for its next request, and an HTTP/2 one go without a ping.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
/// Clients keep many watches on one connection.
const MAX_STREAMS: u32 = 1000;
/// What a connection holds of an answer that its client is slow to read.
const SEND_BUFFER_BYTES: usize = 256 << 10;
/// Accepting fails when descriptors run out, and would fail again at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub async fn serve(server: Server, tls: TlsAcceptor, listener: TcpListener) -> Infallible {
    loop {
        match listener.accept().await {
            Ok((stream, address)) => {
                let connection = serve_connection(server.clone(), tls.clone(), stream, address.ip().to_canonical());
                tokio::spawn(async move {
                    connection
                        .await
                        .unwrap_or_else(|cause| tracing::debug!("the connection from {address} ended: {cause}"));
                });
            }
            Err(cause) => {
                tracing::warn!("cannot accept a connection: {cause}");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

async fn serve_connection(
    server: Server,
    tls: TlsAcceptor,
    stream: TcpStream,
    address: IpAddr,
) -> Result<(), axum::BoxError> {
    let Server { cluster, extensions, .. } = server;
    stream.set_nodelay(true)?;
    let cork = Cork::new(stream);
    let stream = tokio::time::timeout(HANDSHAKE_TIMEOUT, tls.accept(cork.clone())).await??;
    let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
    let certificate = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
    let certificate = certificate.and_then(|der| Certificate::parse(der));
    let revoked = fleet::revocation(cluster.clone(), certificate.clone());
    let service = service_fn(move |request: http::Request<Incoming>| {
        let (request, cluster, certificate) = (request.map(Body::new), cluster.clone(), certificate.clone());
        let claimant = extensions.load().iter().find(|extension| extension.claims(&request)).cloned();
        let response = match claimant {
            Some(extension) => Either::Left(extension.handle(Caller { cluster, certificate, address }, request)),
            None => Either::Right(router::handle(cluster, Peer::Remote(certificate.map(|it| it.holder)), request)),
        };
        async { Ok::<_, Infallible>(response.await) }
    });
    let mut builder = auto::Builder::new(TokioExecutor::new());
    builder.http1().timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).max_buf_size(SEND_BUFFER_BYTES);
    builder
        .http2()
        .timer(TokioTimer::new())
        .keep_alive_interval(IDLE_TIMEOUT)
        .max_concurrent_streams(MAX_STREAMS)
        .max_send_buf_size(SEND_BUFFER_BYTES);
    let mut connection = pin!(builder.serve_connection_with_upgrades(TokioIo::new(stream), service));
    // HTTP/1.1 writes large pieces by itself, and may hand its stream on.
    let serving = async { if is_http2 { cork.drive(connection).await? } else { connection.as_mut().await } };
    tokio::select! {
        outcome = serving => outcome,
        () = revoked => Err("the node's certificate is no longer valid".into()),
    }
}
