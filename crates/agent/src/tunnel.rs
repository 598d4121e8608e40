//! Lets every server reach the node's routes, over a connection that the node has opened.
//!
//! On it the node is an HTTP/2 server. Each CONNECT stream is in turn a connection of HTTP/1.1 to the routes.

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use http::{Request, Response, StatusCode, header};
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, sleep};

use crate::dialer::SERVER_NAME;
use crate::{Dialer, ServerAddress, Servers};

const PING_INTERVAL: Duration = Duration::from_secs(5);
const PING_TIMEOUT: Duration = Duration::from_secs(5);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LAST_RETRY: Duration = Duration::from_secs(3);
const STREAM_WINDOW: u32 = 256 << 10;
/// The largest there is, so that a process that does not read its input holds up no others.
const CONNECTION_WINDOW: u32 = (1 << 31) - 1;

/// Runs until dropped.
pub async fn keep_tunnels(dialer: Dialer, mut servers: Servers, routes: axum::Router) {
    let (mut tasks, mut tunnels) = (JoinSet::new(), HashMap::<ServerAddress, AbortHandle>::new());
    loop {
        let wanted = servers.borrow_and_update().clone();
        tunnels.extract_if(|server, _| !wanted.contains(server)).for_each(|(_, tunnel)| tunnel.abort());
        while tasks.try_join_next().is_some() {}
        for server in wanted {
            tunnels.entry(server.clone()).or_insert_with(|| tasks.spawn(keep(dialer.clone(), server, routes.clone())));
        }
        if servers.changed().await.is_err() {
            return;
        }
    }
}

async fn keep(dialer: Dialer, server: ServerAddress, routes: axum::Router) {
    let mut pause = FIRST_RETRY;
    loop {
        let began = Instant::now();
        if let Err(cause) = serve(&dialer, &server, routes.clone()).await {
            tracing::debug!("the tunnel to {server} has ended: {cause}");
        }
        pause = if began.elapsed() > LAST_RETRY { FIRST_RETRY } else { (pause * 2).min(LAST_RETRY) };
        sleep(pause).await;
    }
}

async fn serve(dialer: &Dialer, server: &ServerAddress, routes: axum::Router) -> Result<(), axum::BoxError> {
    let request = Request::get("/skerry/v1/tunnel").header(header::HOST, SERVER_NAME);
    let request = request.header(header::CONNECTION, "upgrade").header(header::UPGRADE, "skerry-tunnel");
    let (answer, _) = dialer.ask(server, request.body(Body::empty())?).await?;
    if answer.status() != StatusCode::SWITCHING_PROTOCOLS {
        return Err(format!("the server answers {}", answer.status()).into());
    }
    let accept = service_fn(move |request: Request<Incoming>| {
        let routes = TowerToHyperService::new(routes.clone());
        tokio::spawn(async move {
            http1::Builder::new().serve_connection(hyper::upgrade::on(request).await?, routes).with_upgrades().await
        });
        async { Ok::<_, Infallible>(Response::new(Body::empty())) }
    });
    let mut builder = http2::Builder::new(TokioExecutor::new());
    builder.timer(TokioTimer::new()).keep_alive_interval(PING_INTERVAL).keep_alive_timeout(PING_TIMEOUT);
    builder.initial_stream_window_size(STREAM_WINDOW).initial_connection_window_size(CONNECTION_WINDOW);
    Ok(builder.max_concurrent_streams(None).serve_connection(hyper::upgrade::on(answer).await?, accept).await?)
}
