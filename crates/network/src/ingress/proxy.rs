//! Accepts clients and forwards their requests.

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use http::{Request, Response};
use http_body_util::{Either, Empty};
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;

use super::backend::Backend;
use super::endpoint::EndpointBody;
use super::headers::{self, Origin};
use super::refusal::Refusal;
use super::routes::Routes;
use super::stall::StallGuard;

const BACKEND_STALL_LIMIT: Duration = Duration::from_secs(60);
/// Longer than any wait for a backend, during which the client's connection is silent too.
const CLIENT_STALL_LIMIT: Duration = Duration::from_secs(90);
/// For a request's head to arrive, which also ends idle keep-alive connections.
const HEAD_TIME_LIMIT: Duration = Duration::from_secs(75);
const HEAD_SIZE_LIMIT: usize = 64 * 1024;
const BACKLOG: u32 = 4096;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Listens on `port` of every IPv4 address, and of every IPv6 address if the kernel has IPv6.
pub(super) fn listen(port: u16) -> io::Result<TcpListener> {
    let (socket, address) = match TcpSocket::new_v6() {
        Err(error) if Errno::from_io_error(&error) == Some(Errno::AFNOSUPPORT) => {
            (TcpSocket::new_v4()?, SocketAddr::from((Ipv4Addr::UNSPECIFIED, port)))
        }
        socket => {
            let socket = socket?;
            rustix::net::sockopt::set_ipv6_v6only(&socket, false)?;
            (socket, SocketAddr::from((Ipv6Addr::UNSPECIFIED, port)))
        }
    };
    socket.set_reuseaddr(true)?;
    // Accepted sockets inherit this.
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

#[derive(Default)]
pub(super) struct Proxy {
    pub routes: ArcSwap<Routes<Arc<Backend>>>,
}

impl Proxy {
    /// Serves until dropped, which also closes the clients' connections.
    pub async fn serve(self: Arc<Self>, listener: TcpListener) {
        // A client takes two descriptors, and half of them are left for the rest of the process.
        let max_clients = getrlimit(Resource::Nofile).current.map_or(u64::MAX, |descriptors| descriptors / 4);
        let mut clients = JoinSet::new();
        loop {
            tokio::select! {
                Some(_) = clients.join_next() => {}
                accepted = listener.accept(), if clients.is_empty() || (clients.len() as u64) < max_clients => {
                    match accepted {
                        Ok((stream, client)) => drop(clients.spawn(self.clone().serve_client(stream, client))),
                        Err(error) => {
                            tracing::warn!("the ingress cannot accept a connection: {error}");
                            tokio::time::sleep(ACCEPT_PAUSE).await;
                        }
                    }
                }
            }
        }
    }

    async fn serve_client(self: Arc<Self>, stream: TcpStream, client: SocketAddr) {
        let Some(origin) = stream.local_addr().ok().and_then(|local| Origin::new(client, local)) else { return };
        let service = service_fn(|request| async {
            Ok::<_, Infallible>(match self.forward(request, &origin).await {
                Ok(response) => response.map(Either::Left),
                Err(refusal) => refusal.response().map(Either::Right),
            })
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEAD_TIME_LIMIT)
            .max_header_size(HEAD_SIZE_LIMIT)
            .serve_connection(TokioIo::new(StallGuard::new(stream, CLIENT_STALL_LIMIT)), service);
        if let Err(error) = connection.await {
            tracing::debug!("the ingress connection from {client} failed: {error}");
        }
    }

    async fn forward(&self, request: Request<Incoming>, origin: &Origin) -> Result<Response<EndpointBody>, Refusal> {
        let (mut head, body) = request.into_parts();
        let host = headers::prepare_request(&mut head, origin)?;
        let backend = self.routes.load().find(host.host(), head.uri.path()).ok_or(Refusal::NoRoute)?.clone();
        let body = if body.is_end_stream() { Either::Right(Empty::new()) } else { Either::Left(body) };
        let (mut head, body) = backend.send(Request::from_parts(head, body), BACKEND_STALL_LIMIT).await?.into_parts();
        headers::prepare_response(&mut head);
        Ok(Response::from_parts(head, body))
    }
}
