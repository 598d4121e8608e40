//! Where each Service's traffic goes. Service rules and the ingress agree because both ask here.

use std::collections::BTreeMap;
use std::net::SocketAddrV4;
use std::sync::Arc;

use skerry_reconcile::kinds::{EndpointSlice, Protocol, Service};
use skerry_reconcile::{Informer, Informers, Key, Subscription};

use crate::pending::Pending;

/// One port of a Service.
#[derive(Debug, PartialEq)]
pub(crate) struct Port {
    pub name: String,
    pub number: u16,
    pub protocol: Protocol,
    /// Its endpoints speak HTTP/2 without TLS.
    pub is_h2c: bool,
    /// Sorted and distinct.
    pub backends: Vec<SocketAddrV4>,
}

pub(crate) struct Directory {
    services: Informer<Service>,
    slices: Informer<EndpointSlice>,
    /// The Services whose ports may have changed. At first, all of them.
    pub changed: Pending,
    _subscriptions: [Subscription; 2],
}

impl Directory {
    /// Waits until every Service and endpoint is known, so that nothing is torn down for being late.
    pub async fn open(informers: &Informers) -> Self {
        let (services, slices) = (informers.get::<Service>(), informers.get::<EndpointSlice>());
        services.synced().await;
        slices.synced().await;
        let changed = Pending::default();
        let (by_service, by_slice) = (changed.clone(), changed.clone());
        let subscriptions = [
            services.subscribe(move |change| by_service.add(change.object.metadata.key())),
            slices.subscribe(move |change| {
                let versions = change.old.into_iter().chain(change.new);
                versions.filter_map(EndpointSlice::service_key).for_each(|key| by_slice.add(key));
            }),
        ];
        Self { services, slices, changed, _subscriptions: subscriptions }
    }

    /// Empty if there is no such Service.
    pub fn ports(&self, key: &Key) -> Vec<Port> {
        self.service(key).map(|service| ports(&service, &self.slices(key), None)).unwrap_or_default()
    }

    pub fn service(&self, key: &Key) -> Option<Arc<Service>> {
        self.services.get(key)
    }

    pub fn slices(&self, service: &Key) -> Vec<Arc<EndpointSlice>> {
        slices_of(&self.slices, service)
    }
}

pub(crate) fn slices_of(slices: &Informer<EndpointSlice>, service: &Key) -> Vec<Arc<EndpointSlice>> {
    slices.labelled(&service.namespace, &[(EndpointSlice::SERVICE_LABEL, &*service.name)].into_iter().collect())
}

#[derive(Default)]
struct Candidates {
    ready: Vec<SocketAddrV4>,
    draining: Vec<SocketAddrV4>,
}

impl Candidates {
    /// Pods that are shutting down but still serve are better than none.
    fn choose(self) -> Vec<SocketAddrV4> {
        let mut backends = if self.ready.is_empty() { self.draining } else { self.ready };
        backends.sort_unstable();
        backends.dedup();
        backends
    }
}

/// In the order of the Service's ports. With `node`, only the endpoints on that node count.
pub(crate) fn ports(service: &Service, slices: &[Arc<EndpointSlice>], node: Option<&str>) -> Vec<Port> {
    let wanted = service.spec.ports.iter().map(|port| ((port.name.as_str(), port.protocol), Candidates::default()));
    let mut candidates: BTreeMap<_, _> = wanted.collect();
    for slice in slices.iter().filter(|slice| slice.address_type == "IPv4") {
        for port in &slice.ports {
            let Some(candidates) = candidates.get_mut(&(port.name.as_str(), port.protocol)) else { continue };
            let Some(number @ 1..) = port.port.and_then(|number| u16::try_from(number).ok()) else { continue };
            for endpoint in slice.endpoints.iter().filter(|it| node.is_none() || it.node_name.as_deref() == node) {
                let Some(ip) = endpoint.addresses.first().and_then(|address| address.parse().ok()) else { continue };
                if endpoint.is_ready() {
                    candidates.ready.push(SocketAddrV4::new(ip, number));
                } else if endpoint.is_serving() && endpoint.is_terminating() {
                    candidates.draining.push(SocketAddrV4::new(ip, number));
                }
            }
        }
    }
    let ports = service.spec.ports.iter().map(|port| Port {
        name: port.name.clone(),
        number: port.port,
        protocol: port.protocol,
        is_h2c: port.app_protocol.as_deref() == Some("kubernetes.io/h2c"),
        backends: candidates.remove(&(port.name.as_str(), port.protocol)).unwrap_or_default().choose(),
    });
    ports.collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn backends(slices: &[Value]) -> Vec<String> {
        let service = serde_json::from_value(json!({"spec": {"ports": [{"name": "web", "port": 80}]}})).unwrap();
        let slices: Vec<_> = slices.iter().map(|slice| serde_json::from_value(slice.clone()).unwrap()).collect();
        ports(&service, &slices, None)[0].backends.iter().map(ToString::to_string).collect()
    }

    fn slice(port: Value, endpoints: &[(&str, &Value)]) -> Value {
        let endpoints: Vec<_> =
            endpoints.iter().map(|(ip, state)| json!({"addresses": [ip], "conditions": state})).collect();
        json!({"addressType": "IPv4", "ports": [port], "endpoints": endpoints})
    }

    #[test]
    fn ready_endpoints_come_before_draining_ones() {
        let (ready, unknown) = (&json!({"ready": true}), &json!({}));
        let starting = &json!({"ready": false, "serving": false});
        let draining = &json!({"ready": false, "serving": true, "terminating": true});
        let stopped = &json!({"ready": false, "serving": false, "terminating": true});
        let cases: [(&[_], &[&str]); 4] = [
            (&[("10.0.0.2", unknown), ("10.0.0.1", ready), ("10.0.0.2", ready)], &["10.0.0.1:8", "10.0.0.2:8"]),
            (&[("10.0.0.1", draining), ("10.0.0.2", ready)], &["10.0.0.2:8"]),
            (&[("10.0.0.1", draining), ("10.0.0.2", starting), ("10.0.0.3", stopped)], &["10.0.0.1:8"]),
            (&[("10.0.0.1", starting), ("10.0.0.2; flush ruleset", ready), ("fd00::1", ready)], &[]),
        ];
        for (endpoints, expected) in cases {
            assert_eq!(backends(&[slice(json!({"name": "web", "port": 8}), endpoints)]), expected);
        }
    }

    #[test]
    fn each_slice_names_its_own_port_number() {
        let ports = [
            json!({"name": "web", "port": 1}),
            json!({"name": "web", "port": 2}),
            json!({"name": "other", "port": 3}),
            json!({"name": "web", "port": 4, "protocol": "UDP"}),
            json!({"name": "web", "port": 65541}),
            json!({"name": "web", "port": 0}),
            json!({"name": "web"}),
        ];
        assert_eq!(backends(&ports.map(|port| slice(port, &[("10.0.0.1", &json!({}))]))), ["10.0.0.1:1", "10.0.0.1:2"]);
    }
}
