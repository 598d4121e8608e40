//! The Endpoints of a Service with a selector.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::json;
use skerry_reconcile::{
    Event, Labels, Projection,
    kinds::{Endpoint, PodSummary, Service},
};

use super::object::{Address, CAPACITY, Endpoints, Subset};
use crate::{
    action::{Action, Verb, Write, map_patch},
    endpoint_slice::endpoints,
};

const MANAGED_BY: (&str, &str) = ("endpoints.kubernetes.io/managed-by", "endpoint-controller");
const OVER_CAPACITY: &str = "endpoints.kubernetes.io/over-capacity";

pub fn is_managed(stored: &Endpoints) -> bool {
    stored.metadata.labels.get(MANAGED_BY.0) == Some(MANAGED_BY.1)
}

pub fn plan(service: &Service, pods: &[Arc<PodSummary>], stored: Option<&Endpoints>) -> Option<Action> {
    let family = service.spec.ip_families.first().filter(|_| endpoints::selects_pods(service))?;
    let listed = pods.iter().filter(|pod| service.spec.publish_not_ready_addresses || !pod.metadata.is_deleting());
    let mut members: Vec<_> =
        listed.filter_map(|pod| Some((&**pod, endpoints::endpoint(service, pod, family, &|_| None)?))).collect();
    let over_capacity = (members.len() > CAPACITY).then_some("truncated");
    members.sort_by_key(|(_, endpoint)| !endpoint.is_ready());
    members.truncate(CAPACITY);
    let subsets = subsets(service, &members);
    let labels: Labels = endpoints::inherited_labels(service).chain([MANAGED_BY]).collect();
    let Some(Endpoints { metadata, subsets: stored }) = stored else {
        let annotations: Labels = over_capacity.map(|value| (OVER_CAPACITY, value)).into_iter().collect();
        let metadata = json!({"name": service.metadata.name, "labels": labels, "annotations": annotations});
        let body = json!({"metadata": metadata, "subsets": subsets});
        return Some(Write::create(Endpoints::RESOURCE, &service.metadata.namespace, body).into());
    };
    if *stored == subsets && metadata.labels == labels && metadata.annotations.get(OVER_CAPACITY) == over_capacity {
        return None;
    }
    let labels = map_patch(metadata.labels.iter(), labels.iter());
    let patch =
        json!({"metadata": {"labels": labels, "annotations": {OVER_CAPACITY: over_capacity}}, "subsets": subsets});
    Some(Write::merge(Endpoints::RESOURCE, metadata, patch).into())
}

pub fn plan_failure(failed: &Write, cause: &str) -> Action {
    let key = &failed.key;
    Action::Record(match failed.verb {
        Verb::Create(_) => {
            Event::warning("FailedToCreateEndpoint", format!("Failed to create endpoint for service {key}: {cause}"))
        }
        _ => Event::warning("FailedToUpdateEndpoint", format!("Failed to update endpoint {key}: {cause}")),
    })
}

/// Ports that the same pods serve share a subset.
fn subsets(service: &Service, members: &[(&PodSummary, Endpoint)]) -> Vec<Subset> {
    let mut members_of_port = BTreeMap::<_, Vec<usize>>::new();
    for (index, (pod, _)) in members.iter().enumerate() {
        let portless = (service.spec.ports.is_empty() && service.is_headless()).then_some(None);
        for port in endpoints::ports(service, pod).into_iter().map(Some).chain(portless) {
            members_of_port.entry(port).or_default().push(index);
        }
    }
    let mut ports_of_members = BTreeMap::<_, Vec<_>>::new();
    for (port, indexes) in members_of_port {
        ports_of_members.entry(indexes).or_default().extend(port);
    }
    let subset = |(indexes, ports): (Vec<usize>, _)| {
        let endpoints = indexes.iter().map(|index| &members[*index].1);
        let addresses = |ready| endpoints.clone().filter(|end| end.is_ready() == ready).map(address).collect();
        Subset { addresses: addresses(true), not_ready_addresses: addresses(false), ports }
    };
    ports_of_members.into_iter().map(subset).collect()
}

fn address(endpoint: &Endpoint) -> Address {
    Address {
        ip: endpoint.addresses.first().cloned().unwrap_or_default(),
        hostname: endpoint.hostname.clone(),
        node_name: endpoint.node_name.clone(),
        target_ref: endpoint.target_ref.clone(),
    }
}
