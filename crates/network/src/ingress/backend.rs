//! Balances requests over the endpoints of one Service port.

use std::collections::HashMap;
use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use arc_swap::ArcSwap;
use http::{Request, Response};
use http_body_util::{Either, Empty};

use super::endpoint::{Endpoint, EndpointBody, RequestBody};
use super::refusal::Refusal;

const MAX_ATTEMPTS: usize = 3;

#[derive(Default)]
pub(super) struct Backend {
    endpoints: ArcSwap<Vec<Arc<Endpoint>>>,
    turn: AtomicUsize,
}

impl Backend {
    /// Endpoints that stay keep their connections. Requests under way finish on those that leave.
    pub fn set_endpoints(&self, addresses: impl IntoIterator<Item = SocketAddr>) {
        let current = self.endpoints.load_full();
        let known: HashMap<_, _> = current.iter().map(|endpoint| (endpoint.address, endpoint)).collect();
        let endpoint = |address| known.get(&address).map_or_else(|| Arc::new(Endpoint::new(address)), |&e| e.clone());
        self.endpoints.store(Arc::new(addresses.into_iter().map(endpoint).collect()));
    }

    /// Sends `request` to the next endpoint in turn, and on to others while that is safe.
    pub async fn send(
        &self,
        mut request: Request<RequestBody>,
        stall_limit: Duration,
    ) -> Result<Response<EndpointBody>, Refusal> {
        let turn = self.turn.fetch_add(1, Ordering::Relaxed);
        let mut refusal = Refusal::NoEndpoints;
        for attempt in 0..MAX_ATTEMPTS {
            let Some(endpoint) = self.pick(turn.wrapping_add(attempt)) else { break };
            // The pool may hold more connections that the endpoint is closing, so a retry opens a new one.
            let idle = if attempt == 0 { endpoint.take_idle() } else { None };
            // An endpoint may close an idle connection just as a request is written to it.
            let spare = idle.as_ref().and_then(|_| copy_if_repeatable(&request));
            let connection = match idle {
                Some(connection) => Ok(connection),
                None => Box::pin(endpoint.connect(stall_limit)).await,
            };
            let mut connection = match connection {
                Ok(connection) => connection,
                Err(error) => {
                    tracing::debug!("the ingress cannot connect to {}: {error}", endpoint.address);
                    refusal = Refusal::Unreachable;
                    continue;
                }
            };
            let mut failure = match connection.send(request).await {
                Ok(response) => return Ok(response.map(|body| EndpointBody::new(body, connection, endpoint))),
                Err(failure) => failure,
            };
            tracing::debug!("an ingress request to {} failed: {:?}", endpoint.address, failure.error());
            refusal = classify(failure.error());
            let Some(again) = failure.take_message().or(spare.filter(|_| refusal == Refusal::Broken)) else { break };
            request = again;
        }
        Err(refusal)
    }

    fn pick(&self, turn: usize) -> Option<Arc<Endpoint>> {
        let endpoints = self.endpoints.load();
        endpoints.get(turn.checked_rem(endpoints.len())?).cloned()
    }
}

fn copy_if_repeatable(request: &Request<RequestBody>) -> Option<Request<RequestBody>> {
    (request.method().is_idempotent() && matches!(request.body(), Either::Right(_))).then(|| {
        let mut copy = Request::new(Either::Right(Empty::new()));
        *copy.method_mut() = request.method().clone();
        *copy.uri_mut() = request.uri().clone();
        *copy.headers_mut() = request.headers().clone();
        copy
    })
}

fn classify(error: &hyper::Error) -> Refusal {
    let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
    if cause.is_some_and(|cause| cause.kind() == io::ErrorKind::TimedOut) {
        Refusal::TimedOut
    } else if error.is_user() {
        Refusal::BadBody
    } else if error.is_parse() {
        Refusal::NotHttp
    } else {
        Refusal::Broken
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_silent_endpoint_times_out() {
        let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let backend = Backend::default();
        backend.set_endpoints([silent.local_addr().unwrap()]);
        let outcome = backend.send(Request::new(Either::Right(Empty::new())), Duration::from_millis(20)).await;
        assert_eq!(outcome.err(), Some(Refusal::TimedOut));
    }
}
