//! Keeps the proxy's routes and endpoints equal to the cluster's state.

use std::sync::Arc;

use foldhash::HashMap;
use skerry_reconcile::kinds::Protocol;
use skerry_reconcile::{Informer, Key};

use super::backend::Backend;
use super::object::{IngressSummary, PortRef, follow_served, served};
use super::proxy::Proxy;
use super::routes::Routes;
use crate::directory::Directory;
use crate::pending::Pending;

pub(super) struct Router {
    proxy: Arc<Proxy>,
    ingresses: Informer<IngressSummary>,
    directory: Directory,
    /// The Service ports that routes lead to. They outlive a change of routes, with their connections.
    backends: HashMap<Key, HashMap<PortRef, Arc<Backend>>>,
}

impl Router {
    /// Gives `proxy` its first routes.
    pub fn new(proxy: Arc<Proxy>, ingresses: Informer<IngressSummary>, directory: Directory) -> Self {
        let mut router = Self { proxy, ingresses, directory, backends: HashMap::default() };
        router.replace_routes();
        router
    }

    /// A change of endpoints, by far the commoner kind, touches only the backends of its Service.
    pub async fn run(mut self) {
        let rerouted = Pending::default();
        let _subscription = follow_served(&self.ingresses, rerouted.clone());
        loop {
            // This also covers a deletion between the first routes and the subscription.
            rerouted.take();
            self.replace_routes();
            while tokio::select! { () = rerouted.wait() => false, () = self.directory.changed.wait() => true } {
                self.directory.changed.take().iter().for_each(|service| self.refresh(service));
            }
        }
    }

    fn replace_routes(&mut self) {
        let served = served(&self.ingresses);
        let served: Vec<_> = served.iter().map(|ingress| &**ingress).collect();
        let before = std::mem::take(&mut self.backends);
        let new_services = Pending::default();
        let routes = Routes::new(&served, |namespace, target| {
            let Some(target) = &target.service else { return Arc::default() };
            let service = Key::new(namespace, &target.name);
            let backend = self.backends.entry(service.clone()).or_default().entry(target.port.clone());
            let known = before.get(&service).and_then(|ports| ports.get(&target.port));
            if known.is_none() {
                new_services.add(service);
            }
            backend.or_insert_with(|| known.cloned().unwrap_or_default()).clone()
        });
        new_services.take().iter().for_each(|service| self.refresh(service));
        self.proxy.routes.store(Arc::new(routes));
    }

    fn refresh(&self, service: &Key) {
        let Some(backends) = self.backends.get(service) else { return };
        let ports = self.directory.ports(service);
        let mut by_reference = HashMap::default();
        for port in ports.iter().filter(|port| port.protocol == Protocol::Tcp) {
            by_reference.insert((port.name.as_str(), 0), port);
            by_reference.insert(("", i32::from(port.number)), port);
        }
        for (port, backend) in backends {
            let port = by_reference.get(&(port.name.as_str(), port.number));
            let endpoints = port.into_iter().flat_map(|port| &port.backends).map(|&address| address.into());
            backend.set_endpoints(endpoints, port.is_some_and(|port| port.is_h2c));
        }
    }
}
