//! Keeps the `kubernetes` Service leading to the servers that run. Among several, each shows that it does with a Lease.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::SocketAddrV4;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::Method;
use jiff::Timestamp;
use serde_json::json;
use skerry_store::Revision;

use crate::Server;
use crate::error::{ApiError, Result};
use crate::storage::{Object, Span};
use crate::upkeep::{bootstrap, send};
use crate::wire::APPLY_PATCH;

const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";
/// A Lease's name is this, the address, `-` and the port.
const PREFIX: &str = "skerry-server-";
const RENEWAL: Duration = Duration::from_secs(3);
const LIFETIME: Duration = Duration::from_secs(12);

pub struct Presence {
    server: Server,
    endpoint: SocketAddrV4,
    /// When each Lease was first seen at its revision. The servers' clocks need not agree.
    seen: HashMap<Arc<str>, (Revision, Instant)>,
}

impl Presence {
    pub fn new(server: Server, endpoint: SocketAddrV4) -> Self {
        Self { server, endpoint, seen: HashMap::new() }
    }

    pub async fn run(mut self) -> Infallible {
        let mut reloads = self.server.cluster.cache.reloads();
        loop {
            tokio::select! {
                _ = reloads.changed() => {}
                () = tokio::time::sleep(RENEWAL), if self.server.cluster.is_store_shared => {}
            }
            if let Err(error) = self.announce().await {
                tracing::debug!("cannot announce this server: {error}");
                // The others had no way to renew either.
                self.seen.clear();
            }
        }
    }

    pub async fn announce(&mut self) -> Result<()> {
        // No pod can reach a loopback address, and no EndpointSlice may hold one.
        let own = Some(self.endpoint).filter(|own| !own.ip().is_loopback() && !own.ip().is_unspecified());
        let mut endpoints = Vec::from_iter(own);
        if self.server.cluster.is_store_shared {
            if let Some(own) = own {
                self.renew(own).await?;
            }
            endpoints = self.survey().await?;
        }
        // A Service port leads to one port number.
        let port = endpoints.first().unwrap_or(&self.endpoint).port();
        let addresses: Vec<_> = endpoints.iter().filter(|other| other.port() == port).map(|it| *it.ip()).collect();
        bootstrap::publish_endpoints(&self.server, &addresses, port).await.map_err(ApiError::unavailable)
    }

    async fn renew(&self, own: SocketAddrV4) -> Result<()> {
        let name = format!("{PREFIX}{}-{}", own.ip(), own.port());
        let lease = json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": name}, "spec": {
            "holderIdentity": own,
            "leaseDurationSeconds": LIFETIME.as_secs(),
            "renewTime": format!("{:.6}", Timestamp::now()),
        }});
        let uri = format!("{LEASES}/{name}?fieldManager=kube-apiserver&force=true");
        send(&self.server, Method::PATCH, &uri, APPLY_PATCH, &lease).await
    }

    /// The servers that run. The Leases of the others are deleted.
    async fn survey(&mut self) -> Result<Vec<SocketAddrV4>> {
        let endpoint =
            |lease: &Object| lease.name().strip_prefix(PREFIX)?.replace('-', ":").parse::<SocketAddrV4>().ok();
        let leases = self.server.cluster.cache.collection("leases.coordination.k8s.io");
        let (earlier, mut running) = (std::mem::take(&mut self.seen), Vec::new());
        for lease in leases.list(&Span::namespace("kube-system")).0 {
            let Some(endpoint) = endpoint(&lease) else { continue };
            let seen = earlier.get(&lease.key).copied().filter(|(revision, _)| *revision == lease.revision);
            let seen @ (revision, since) = seen.unwrap_or((lease.revision, Instant::now()));
            if since.elapsed() < LIFETIME {
                self.seen.insert(lease.key.clone(), seen);
                running.push(endpoint);
            } else {
                let options = json!({"preconditions": {"resourceVersion": revision.to_string()}});
                send(&self.server, Method::DELETE, &format!("{LEASES}/{}", lease.name()), "application/json", &options)
                    .await?;
            }
        }
        Ok(running)
    }
}
