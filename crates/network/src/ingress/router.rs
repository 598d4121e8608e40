//! Keeps the proxy's routes and endpoints equal to the cluster's state.

use std::sync::Arc;

use foldhash::HashMap;
use skerry_reconcile::kinds::Protocol;
use skerry_reconcile::{Informer, Key};

use super::backend::Backend;
use super::object::{IngressSummary, PortRef};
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
        let pending = rerouted.clone();
        let _subscription = self.ingresses.subscribe(move |change| {
            let [old, new] = [change.old, change.new].map(|ingress| ingress.filter(|ingress| ingress.is_served()));
            if old.map(|old| (&old.metadata.uid, &old.spec)) != new.map(|new| (&new.metadata.uid, &new.spec)) {
                pending.add(change.object.metadata.key());
            }
        });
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
        let all = self.ingresses.list();
        let mut served: Vec<_> = all.iter().map(|ingress| &**ingress).filter(|ingress| ingress.is_served()).collect();
        // The sort is stable and the list in name order, so every node resolves conflicts alike.
        served.sort_by_key(|ingress| ingress.metadata.creation_timestamp);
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
            by_reference.insert((port.name.as_str(), 0), &port.backends);
            by_reference.insert(("", i32::from(port.number)), &port.backends);
        }
        for (port, backend) in backends {
            let endpoints = by_reference.get(&(port.name.as_str(), port.number)).copied().into_iter().flatten();
            backend.set_endpoints(endpoints.map(|&address| address.into()));
        }
    }
}
