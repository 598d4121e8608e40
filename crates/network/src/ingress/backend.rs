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
use super::h2c;
use super::refusal::Refusal;

const MAX_ATTEMPTS: usize = 3;

#[derive(Default)]
pub(super) struct Backend {
    endpoints: ArcSwap<Vec<Arc<Endpoint>>>,
    turn: AtomicUsize,
}

impl Backend {
    /// Endpoints that stay keep their connections. Requests under way finish on those that leave.
    pub fn set_endpoints(&self, addresses: impl IntoIterator<Item = SocketAddr>, is_h2c: bool) {
        let current = self.endpoints.load_full();
        let known: HashMap<_, _> = current.iter().map(|it| ((it.address, it.h2c.is_some()), it)).collect();
        let endpoint = |address| match known.get(&(address, is_h2c)) {
            Some(&endpoint) => endpoint.clone(),
            None => Arc::new(Endpoint::new(address, is_h2c)),
        };
        self.endpoints.store(Arc::new(addresses.into_iter().map(endpoint).collect()));
    }

    /// Sends `request` to the next endpoint in turn, and on to others while that is safe.
    pub async fn send(
        &self,
        mut request: Request<RequestBody>,
        stall_limit: Duration,
    ) -> Result<Response<EndpointBody>, Refusal> {
        let turn = self.turn.fetch_add(1, Ordering::Relaxed);
        let (mut refusal, mut failed) = (Refusal::NoEndpoints, Vec::new());
        while failed.len() < MAX_ATTEMPTS {
            let Some(endpoint) = self.pick(turn, &failed) else { break };
            // An endpoint may close a connection just as a request is written to it: an idle one, or, when it stops
            // listening, one that it had yet to accept.
            let spare = copy_if_repeatable(&request);
            // The pool may hold more connections that the endpoint is closing, so a retry opens a new one.
            let (cause, unsent) = match attempt(&endpoint, request, failed.is_empty(), stall_limit).await {
                Ok(response) => return Ok(response),
                Err(failure) => *failure,
            };
            refusal = cause;
            failed.push(endpoint.address);
            let Some(again) = unsent.or(spare.filter(|_| refusal == Refusal::Broken)) else { break };
            request = again;
        }
        Err(refusal)
    }

    /// The list may change between attempts, so those that failed are avoided by address.
    fn pick(&self, turn: usize, failed: &[SocketAddr]) -> Option<Arc<Endpoint>> {
        let endpoints = self.endpoints.load();
        let (before, from) = endpoints.split_at(turn.checked_rem(endpoints.len())?);
        from.iter().chain(before).find(|endpoint| !failed.contains(&endpoint.address)).or(from.first()).cloned()
    }
}

/// Why an attempt failed, and the request if none of it was sent.
type Failure = Box<(Refusal, Option<Request<RequestBody>>)>;

async fn attempt(
    endpoint: &Arc<Endpoint>,
    request: Request<RequestBody>,
    may_reuse: bool,
    stall_limit: Duration,
) -> Result<Response<EndpointBody>, Failure> {
    let unreachable = |error: io::Error, request| {
        tracing::debug!("the ingress cannot connect to {}: {error}", endpoint.address);
        Box::new((Refusal::Unreachable, Some(request)))
    };
    let (outcome, connection) = if let Some(h2c) = &endpoint.h2c {
        match Box::pin(h2c.sender(endpoint.address, stall_limit)).await {
            Ok(mut sender) => (sender.try_send_request(h2c::with_authority(request)).await, None),
            Err(error) => return Err(unreachable(error, request)),
        }
    } else {
        let connection = match may_reuse.then(|| endpoint.take_idle()).flatten() {
            Some(idle) => Ok(idle),
            None => Box::pin(endpoint.connect(stall_limit)).await,
        };
        match connection {
            Ok(mut connection) => (connection.send(request).await, Some(connection)),
            Err(error) => return Err(unreachable(error, request)),
        }
    };
    outcome.map(|response| response.map(|body| EndpointBody::new(body, connection, endpoint.clone()))).map_err(
        |mut failure| {
            tracing::debug!("an ingress request to {} failed: {:?}", endpoint.address, failure.error());
            Box::new((classify(failure.error()), failure.take_message()))
        },
    )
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
        backend.set_endpoints([silent.local_addr().unwrap()], false);
        let outcome = backend.send(Request::new(Either::Right(Empty::new())), Duration::from_millis(20)).await;
        assert_eq!(outcome.err(), Some(Refusal::TimedOut));
    }
}
