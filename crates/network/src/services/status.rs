//! Publishes the node's address in the LoadBalancer Services whose ports it serves.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;
use skerry_reconcile::kinds::Service;
use skerry_reconcile::{Api, ApiError, Event, Informer, Key, ObjectRef, Patch, Projection, Queue, Recorder};

use super::wishes::is_balanced_here;
use crate::published::Publishers;

const CONCURRENCY: usize = 4;

pub(super) struct Publisher {
    api: Api,
    events: Recorder,
    services: Informer<Service>,
    nodes: Publishers,
    queue: Queue,
    /// Whether all ports of a Service are served, and the version of it that this was found for.
    findings: Mutex<BTreeMap<Key, (u64, bool)>>,
}

pub(super) fn shows(service: &Service, address: Ipv4Addr) -> bool {
    service.status.load_balancer.ingress.iter().any(|entry| entry.ip.parse() == Ok(address))
}

impl Publisher {
    pub fn new(api: Api, events: Recorder, services: Informer<Service>, nodes: Publishers) -> Self {
        Self { api, events, services, nodes, queue: Queue::default(), findings: Mutex::default() }
    }

    /// Call it once the rules are in force, so that whoever waits for the address can connect.
    pub fn publish(&self, findings: BTreeMap<Key, (u64, bool)>) {
        let mut known = self.findings.lock();
        for (key, _) in findings.iter().filter(|(key, finding)| known.get(*key) != Some(*finding)) {
            self.queue.add(key.clone());
        }
        *known = findings;
    }

    pub async fn run(self: Arc<Self>) {
        let this = self.clone();
        let _nodes =
            self.nodes.subscribe(move || this.findings.lock().keys().for_each(|key| this.queue.add(key.clone())));
        self.queue.run("load balancer status", CONCURRENCY, |key| self.clone().reconcile(key)).await;
    }

    async fn reconcile(self: Arc<Self>, key: Key) -> Result<(), ApiError> {
        let Some((version, is_served)) = self.findings.lock().get(&key).copied() else { return Ok(()) };
        // A newer version gets a finding of its own.
        let is_current = |service: &Arc<Service>| service.metadata.resource_version == version;
        let Some(service) = self.services.get(&key).filter(is_current).filter(|service| is_balanced_here(service))
        else {
            return Ok(());
        };
        let shown = || service.status.load_balancer.ingress.iter().map(|entry| &*entry.ip);
        let wanted = self.nodes.wanted(shown(), is_served);
        if shown().map(|address| address.parse().ok()).eq(wanted.iter().copied().map(Some)) {
            return Ok(());
        }
        let ingress = Vec::from_iter(wanted.iter().map(|address| json!({"ip": address, "ipMode": "VIP"})));
        let ingress = Some(ingress).filter(|ingress| !ingress.is_empty());
        let patch = json!({
            "metadata": {"resourceVersion": version.to_string()},
            "status": {"loadBalancer": {"ingress": ingress}},
        });
        self.api.patch_status(&Service::RESOURCE, &key, &Patch::Merge(patch)).await?;
        if is_served && !shows(&service, self.nodes.own) {
            let event = Event::normal("EnsuredLoadBalancer", "Ensured load balancer");
            self.events.record(ObjectRef::new(Service::RESOURCE, &service.metadata), event);
        }
        Ok(())
    }
}
