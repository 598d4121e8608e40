//! How a pod appears behind a Service.

use std::{net::IpAddr, sync::Arc};

use skerry_reconcile::{
    Change, Informer, Key,
    kinds::{Endpoint, EndpointConditions, EndpointPort, PodSummary, Service, ServicePort, TargetPort, TargetRef},
};

const HEADLESS_LABEL: &str = "service.kubernetes.io/headless";

/// Finds the zone of a node by its name.
pub type Zones<'a> = &'a dyn Fn(&str) -> Option<Box<str>>;

pub fn selects_pods(service: &Service) -> bool {
    !service.spec.selector.is_empty() && service.spec.r#type != "ExternalName"
}

pub fn selected_pods(service: &Service, pods: &Informer<PodSummary>) -> Vec<Arc<PodSummary>> {
    if selects_pods(service) { pods.labelled(&service.metadata.namespace, &service.spec.selector) } else { Vec::new() }
}

/// The labels that a Service passes on to the objects that list its endpoints.
pub fn inherited_labels(service: &Service) -> impl Iterator<Item = (&str, &str)> {
    let own = service.metadata.labels.iter().filter(|(key, _)| *key != HEADLESS_LABEL);
    own.chain(service.is_headless().then_some((HEADLESS_LABEL, "")))
}

/// The Services whose endpoints a change to a pod may alter.
pub fn affected_services(change: &Change<'_, PodSummary>, services: &Informer<Service>) -> Vec<Key> {
    if change.old.zip(change.new).is_some_and(|(old, new)| look_alike(old, new)) {
        return Vec::new();
    }
    let addressed = change.old.into_iter().chain(change.new).filter(|pod| !pod.ips.is_empty());
    addressed.flat_map(|pod| services.selecting(&pod.metadata)).map(|service| service.metadata.key()).collect()
}

/// Whether two revisions of a pod give every Service the same endpoint.
fn look_alike(old: &PodSummary, new: &PodSummary) -> bool {
    let state = |pod: &PodSummary| (pod.ready, pod.is_finished(), pod.metadata.is_deleting());
    state(old) == state(new)
        && old.ips == new.ips
        && old.node_name == new.node_name
        && old.metadata.labels == new.metadata.labels
}

pub fn endpoint(service: &Service, pod: &PodSummary, family: &str, zones: Zones<'_>) -> Option<Endpoint> {
    let of_family = |ip: &&IpAddr| ip.is_ipv6() == (family == "IPv6");
    let address = pod.ips.iter().find(of_family).filter(|_| !pod.is_finished())?;
    let (meta, terminating) = (&pod.metadata, pod.metadata.is_deleting());
    Some(Endpoint {
        addresses: [address.to_string().into()].into(),
        conditions: EndpointConditions {
            ready: Some(service.spec.publish_not_ready_addresses || (pod.ready && !terminating)),
            serving: Some(pod.ready),
            terminating: Some(terminating),
        },
        hostname: pod.hostname.clone().filter(|_| pod.subdomain.as_deref() == Some(&service.metadata.name)),
        node_name: pod.node_name.clone(),
        zone: pod.node_name.as_deref().and_then(zones),
        target_ref: Some(TargetRef {
            kind: "Pod".into(),
            namespace: meta.namespace.clone(),
            name: meta.name.clone(),
            uid: meta.uid.clone(),
        }),
    })
}

/// Leaves out a port whose target is a name that the pod does not have.
pub fn ports(service: &Service, pod: &PodSummary) -> Vec<EndpointPort> {
    let resolve = |port: &ServicePort| {
        Some(EndpointPort {
            port: Some(target(port, pod)?.into()),
            name: port.name.clone(),
            protocol: port.protocol,
            app_protocol: port.app_protocol.clone(),
        })
    };
    service.spec.ports.iter().filter_map(resolve).collect()
}

fn target(port: &ServicePort, pod: &PodSummary) -> Option<u16> {
    match &port.target_port {
        None => Some(port.port),
        Some(TargetPort::Number(number)) => Some(*number),
        Some(TargetPort::Name(name)) => {
            let mut named = pod.named_ports.iter();
            named.find(|named| *named.name == **name && named.protocol == port.protocol).map(|named| named.port)
        }
    }
}
