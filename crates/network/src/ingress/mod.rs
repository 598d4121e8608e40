//! The built-in ingress controller and its HTTP proxy.

mod backend;
mod endpoint;
mod headers;
mod object;
mod proxy;
mod refusal;
mod router;
mod routes;
mod stall;
mod status;

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;

use skerry_reconcile::{Api, Informers};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use self::object::IngressSummary;
use self::proxy::Proxy;
use self::router::Router;
use crate::directory::Directory;

/// The class that the proxy serves, beside Ingresses that name none.
pub const CLASS: &str = "skerry";
/// The `spec.controller` of that class.
pub const CONTROLLER: &str = "skerry.dev/ingress";

#[derive(Clone, Copy, Debug)]
pub struct IngressConfig {
    /// 0 picks a free port.
    pub http_port: u16,
    /// What served Ingresses show in their status.
    pub node_address: Ipv4Addr,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot listen for Ingress traffic on port {port}: {cause}; choose another with --ingress-http-port")]
pub struct IngressError {
    port: u16,
    cause: io::Error,
}

/// A proxy that holds its port. Clients that connect before it runs wait.
pub struct Ingress {
    listener: TcpListener,
    config: IngressConfig,
}

impl Ingress {
    /// Must be called inside a Tokio runtime.
    pub fn bind(config: IngressConfig) -> Result<Self, IngressError> {
        let failed = |cause| IngressError { port: config.http_port, cause };
        let listener = proxy::listen(config.http_port).map_err(failed)?;
        let http_port = listener.local_addr().map_err(failed)?.port();
        Ok(Self { listener, config: IngressConfig { http_port, ..config } })
    }

    pub fn http_port(&self) -> u16 {
        self.config.http_port
    }

    /// Serves until dropped. It answers no request before it knows every route.
    pub async fn run(self, client: kube::Client, informers: Informers) {
        let ingresses = informers.get::<IngressSummary>();
        let directory = Directory::open(&informers).await;
        ingresses.synced().await;
        let proxy = Arc::new(Proxy::default());
        let mut tasks = JoinSet::new();
        tasks.spawn(Router::new(proxy.clone(), ingresses.clone(), directory).run());
        tasks.spawn(status::publish(Api::new(client, "skerry-ingress"), ingresses, self.config.node_address));
        tasks.spawn(proxy.serve(self.listener));
        tasks.join_all().await;
    }
}
