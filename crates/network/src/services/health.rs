//! Tells outside load balancers whether this node has endpoints of a Service whose external policy is `Local`.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response, StatusCode};
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::json;
use skerry_reconcile::Key;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::listener::{listen, serve_clients};

const MAX_CLIENTS: usize = 32;
const TIME_LIMIT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct HealthChecks(HashMap<Key, Server>);

struct Server {
    port: u16,
    endpoints: Arc<AtomicUsize>,
    task: AbortOnDropHandle<()>,
}

impl HealthChecks {
    /// Closes the Service's port unless it is `port`. Do this first: another Service may have been given it.
    pub async fn close_unless(&mut self, service: &Key, port: Option<u16>) {
        if self.0.get(service).is_some_and(|server| Some(server.port) != port)
            && let Some(Server { task, .. }) = self.0.remove(service)
        {
            task.abort();
            let _ = task.await;
        }
    }

    pub fn set(&mut self, service: &Key, port: u16, endpoints: usize) -> io::Result<()> {
        if let Some(server) = self.0.get(service) {
            server.endpoints.store(endpoints, Ordering::Relaxed);
            return Ok(());
        }
        let (listener, endpoints) = (listen(port)?, Arc::new(AtomicUsize::new(endpoints)));
        let (key, count) = (service.clone(), endpoints.clone());
        let task = tokio::spawn(async move {
            serve_clients(&listener, MAX_CLIENTS, |stream, _| answer(stream, key.clone(), count.clone())).await;
        });
        self.0.insert(service.clone(), Server { port, endpoints, task: AbortOnDropHandle::new(task) });
        Ok(())
    }
}

async fn answer(stream: TcpStream, service: Key, endpoints: Arc<AtomicUsize>) {
    let respond = service_fn(|_| async { Ok::<_, Infallible>(report(&service, endpoints.load(Ordering::Relaxed))) });
    let connection = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), respond);
    let _ = timeout(TIME_LIMIT, connection).await;
}

fn report(service: &Key, endpoints: usize) -> Response<Full<Bytes>> {
    let body = json!({
        "service": {"namespace": service.namespace, "name": service.name},
        "localEndpoints": endpoints,
        "serviceProxyHealthy": true,
    });
    let mut response = Response::new(Full::from(body.to_string()));
    *response.status_mut() = if endpoints > 0 { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response.headers_mut().insert("x-load-balancing-endpoint-weight", endpoints.into());
    response
}
