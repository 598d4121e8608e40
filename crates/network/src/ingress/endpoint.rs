//! Connections to one endpoint.
//!
//! An HTTP/1.1 connection has no task of its own. The task that serves the client drives it, which spares each
//! request two hand-overs between threads.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::{Arc, LazyLock, Weak};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use http::{Request, Response};
use http_body_util::{Either, Empty};
use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::client::conn::{TrySendError, http1};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::TcpStream;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep_until, timeout};

use super::descriptors;
use super::h2c::Multiplexed;
use super::stall::{StallGuard, TunnelSwitch};

const CONNECT_LIMIT: Duration = Duration::from_secs(5);
const IDLE_LIMIT: Duration = Duration::from_secs(30);
const MAX_IDLE_CONNECTIONS: usize = 256;

/// One HTTP/2 client may ask for many connections, so the limit on clients does not bound them.
static ROOM: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(descriptors() / 2));

pub(super) type RequestBody = Either<Incoming, Empty<Bytes>>;

pub(super) struct Endpoint {
    pub address: SocketAddr,
    /// For an endpoint that speaks HTTP/2, in place of the pool.
    pub h2c: Option<Multiplexed>,
    pool: Mutex<Pool>,
}

#[derive(Default)]
struct Pool {
    /// With the time at which each became idle, oldest first.
    idle: VecDeque<(Instant, Box<Connection>)>,
    has_reaper: bool,
}

impl Endpoint {
    pub fn new(address: SocketAddr, is_h2c: bool) -> Self {
        Self { address, h2c: is_h2c.then(Multiplexed::default), pool: Mutex::default() }
    }

    /// The most recently used connection that the endpoint has not closed.
    pub fn take_idle(&self) -> Option<Box<Connection>> {
        loop {
            let (_, mut connection) = self.pool.lock().idle.pop_back()?;
            if connection.is_reusable() {
                return Some(connection);
            }
        }
    }

    pub async fn connect(&self, stall_limit: Duration) -> io::Result<Box<Connection>> {
        let _room = ROOM.try_acquire().map_err(|_| io::Error::other("the ingress has too many connections"))?;
        let stream = dial(self.address, stall_limit).await?;
        let tunnel = stream.tunnel.clone();
        let (sender, driver) = http1::handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
        Ok(Box::new(Connection { sender, driver: Some(Box::pin(driver.with_upgrades())), tunnel, _room }))
    }

    fn keep(self: &Arc<Self>, connection: Box<Connection>) {
        let mut pool = self.pool.lock();
        if pool.idle.len() < MAX_IDLE_CONNECTIONS {
            pool.idle.push_back((Instant::now(), connection));
        }
        if !std::mem::replace(&mut pool.has_reaper, true) {
            tokio::spawn(reap(Arc::downgrade(self)));
        }
    }

    /// Closes connections that were idle for too long, and tells when the next one will have been.
    fn close_expired(&self) -> Option<Instant> {
        let (mut pool, now) = (self.pool.lock(), Instant::now());
        pool.idle.retain(|(since, _)| *since + IDLE_LIMIT > now);
        pool.has_reaper = !pool.idle.is_empty();
        pool.idle.front().map(|(since, _)| *since + IDLE_LIMIT)
    }
}

pub(super) async fn dial(address: SocketAddr, stall_limit: Duration) -> io::Result<StallGuard<TcpStream>> {
    let stream = timeout(CONNECT_LIMIT, TcpStream::connect(address)).await??;
    stream.set_nodelay(true)?;
    Ok(StallGuard::new(stream, stall_limit))
}

/// Runs only while there are idle connections.
async fn reap(endpoint: Weak<Endpoint>) {
    while let Some(next) = endpoint.upgrade().and_then(|endpoint| endpoint.close_expired()) {
        sleep_until(next).await;
    }
}

pub(super) struct Connection {
    sender: http1::SendRequest<RequestBody>,
    /// `None` once the connection has ended.
    driver: Option<BoxFuture<'static, hyper::Result<()>>>,
    tunnel: TunnelSwitch,
    _room: SemaphorePermit<'static>,
}

impl Connection {
    /// Sends a request and waits for the head of its response. The error gives back a request that was not sent.
    pub async fn send(
        &mut self,
        request: Request<RequestBody>,
    ) -> Result<Response<Incoming>, TrySendError<Request<RequestBody>>> {
        let response = self.sender.try_send_request(request);
        self.drive_until(response).await
    }

    async fn drive_until<T>(&mut self, outcome: impl Future<Output = T>) -> T {
        let mut outcome = pin!(outcome);
        poll_fn(|cx| {
            self.drive(cx);
            outcome.as_mut().poll(cx)
        })
        .await
    }

    /// A failure reaches the response or its body, so the driver's own result says nothing new.
    fn drive(&mut self, cx: &mut Context) {
        if self.driver.as_mut().is_some_and(|driver| driver.as_mut().poll(cx).is_ready()) {
            self.driver = None;
        }
    }

    fn is_reusable(&mut self) -> bool {
        self.drive(&mut Context::from_waker(Waker::noop()));
        self.driver.is_some() && self.sender.is_ready()
    }
}

/// A response's body, which drives its connection and then returns it to the pool.
pub(super) struct EndpointBody {
    body: Incoming,
    connection: Option<Box<Connection>>,
    endpoint: Arc<Endpoint>,
}

impl EndpointBody {
    /// An HTTP/2 stream has no connection of its own.
    pub fn new(body: Incoming, connection: Option<Box<Connection>>, endpoint: Arc<Endpoint>) -> Self {
        Self { body, connection, endpoint }
    }

    /// The socket of a response that switches protocols.
    pub async fn take_socket(response: &mut Response<Self>) -> Option<Upgraded> {
        let mut connection = response.body_mut().connection.take()?;
        connection.tunnel.turn_on();
        connection.drive_until(hyper::upgrade::on(response)).await.ok()
    }
}

impl Body for EndpointBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        // The connection reads on only after the body has been asked for more.
        if let Poll::Ready(frame) = Pin::new(&mut self.body).poll_frame(cx) {
            return Poll::Ready(frame);
        }
        if let Some(connection) = &mut self.connection {
            connection.drive(cx);
        }
        Pin::new(&mut self.body).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for EndpointBody {
    fn drop(&mut self) {
        if let Some(connection) = self.connection.take_if(|connection| connection.is_reusable()) {
            self.endpoint.keep(connection);
        }
    }
}
