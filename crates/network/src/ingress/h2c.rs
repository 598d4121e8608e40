//! Endpoints that speak HTTP/2 without TLS, as gRPC servers do. All requests share one connection.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use http::header::HOST;
use http::uri::{Authority, Scheme};
use http::{Request, Uri};
use hyper::client::conn::http2::{self, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use parking_lot::Mutex;

use super::endpoint::{RequestBody, dial};

#[derive(Default)]
pub(super) struct Multiplexed(Mutex<Option<SendRequest<RequestBody>>>);

impl Multiplexed {
    /// Requests that find no connection each open one, so none waits behind another's time-out. The last one stays.
    pub async fn sender(&self, address: SocketAddr, stall_limit: Duration) -> io::Result<SendRequest<RequestBody>> {
        if let Some(sender) = self.0.lock().clone().filter(|sender| !sender.is_closed()) {
            return Ok(sender);
        }
        let stream = TokioIo::new(dial(address, stall_limit).await?);
        let (sender, driver) = http2::handshake(TokioExecutor::new(), stream).await.map_err(io::Error::other)?;
        tokio::spawn(driver);
        Ok(self.0.lock().insert(sender).clone())
    }
}

/// HTTP/2 names the host in the target.
pub(super) fn with_authority(mut request: Request<RequestBody>) -> Request<RequestBody> {
    let Some(host) = request.headers_mut().remove(HOST) else { return request };
    let mut parts = request.uri().clone().into_parts();
    (parts.scheme, parts.authority) = (Some(Scheme::HTTP), Authority::try_from(host.as_bytes()).ok());
    if let Ok(uri) = Uri::from_parts(parts) {
        *request.uri_mut() = uri;
    }
    request
}
