use std::sync::Arc;

use skerry_reconcile::{
    Event, Projection,
    kinds::{EndpointSlice, PodSummary, Service},
};

use super::{
    endpoints::{self, Zones},
    packing::{self, Source, Wanted},
};
use crate::action::Action;

/// The labels of the slices that this controller keeps for a Service.
pub fn identifying_labels(service: &Service) -> impl Iterator<Item = (&str, &str)> {
    packing::identifying_labels(&service.metadata.name, "endpointslice-controller.k8s.io")
}

pub fn plan(
    service: &Service,
    pods: &[Arc<PodSummary>],
    slices: &[Arc<EndpointSlice>],
    zones: Zones<'_>,
) -> Vec<Action> {
    if service.metadata.is_deleting() {
        return Vec::new();
    }
    let labels = endpoints::inherited_labels(service).chain(identifying_labels(service)).collect();
    let source = Source { resource: Service::RESOURCE, meta: &service.metadata, labels, annotations: None };
    let families = service.spec.ip_families.iter().filter(|_| endpoints::selects_pods(service));
    source.converge(families.map(|family| (&**family, wanted(service, pods, family, zones))).collect(), slices)
}

pub fn plan_failure(service: &Service, cause: &str) -> Vec<Action> {
    let message = format!("Error updating Endpoint Slices for Service {}: {cause}", service.metadata.key());
    vec![Action::Record(Event::warning("FailedToUpdateEndpointSlices", message))]
}

fn wanted(service: &Service, pods: &[Arc<PodSummary>], family: &str, zones: Zones<'_>) -> Wanted {
    let mut wanted = Wanted::default();
    for pod in pods {
        if let Some(endpoint) = endpoints::endpoint(service, pod, family, zones) {
            wanted.add(endpoints::ports(service, pod), endpoint);
        }
    }
    wanted
}
