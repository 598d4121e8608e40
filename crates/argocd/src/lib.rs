//! Argo CD's API, as REST, gRPC and gRPC-web.
//!
//! `table` lists every method once. A `transport` turns a request into one of them and a JSON message, `dispatch`
//! finds out who calls, and the method's handler checks that caller's rights and answers in JSON.
#![forbid(unsafe_code)]

mod applications;
mod call;
mod credential;
mod dispatch;
mod message;
mod server;
mod services;
mod status;
mod table;
mod transport;

use std::sync::Arc;

/// The routes to add to the API server. `client` has all rights. Call this inside a Tokio runtime.
pub fn routes(delivery: skerry_gitops::Delivery, client: kube::Client) -> Arc<dyn skerry_apiserver::Extension> {
    Arc::new(server::Server::new(delivery, client))
}
