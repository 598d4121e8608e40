//! Packs endpoints into slices, changing as few slices as it can: each change goes to every node.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::json;
use skerry_reconcile::{
    Event, Labels, Projection,
    kinds::{Endpoint, EndpointPort, EndpointSlice, PodSummary, Service},
};

use super::endpoints::{self, Zones};
use crate::action::{Action, Write, map_patch};

const SLICE_SIZE: usize = 100;
const HEADLESS_LABEL: &str = "service.kubernetes.io/headless";

/// Endpoints by pod name, for each list of ports.
type Wanted = BTreeMap<Vec<EndpointPort>, BTreeMap<Arc<str>, Endpoint>>;

struct Draft<'a> {
    stored: Option<&'a EndpointSlice>,
    ports: Vec<EndpointPort>,
    endpoints: Vec<Endpoint>,
}

/// The labels of the slices that this controller keeps for a Service.
pub fn identifying_labels(service: &Service) -> impl Iterator<Item = (&str, &str)> {
    let managed_by = ("endpointslice.kubernetes.io/managed-by", "endpointslice-controller.k8s.io");
    [(EndpointSlice::SERVICE_LABEL, &*service.metadata.name), managed_by].into_iter()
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
    let selects = !service.spec.selector.is_empty() && service.spec.r#type != "ExternalName";
    let families = if selects { &service.spec.ip_families[..] } else { &[] };
    let (usable, mut unused): (Vec<_>, Vec<_>) =
        (slices.iter().map(Arc::as_ref)).filter(|slice| !slice.metadata.is_deleting()).partition(|slice| {
            slice.metadata.is_controlled_by(&service.metadata) && families.contains(&slice.address_type)
        });
    let labels = labels(service);
    let mut writes = Vec::new();
    for family in families {
        let stored = usable.iter().copied().filter(|slice| slice.address_type == *family);
        let (drafts, emptied) = pack(wanted(service, pods, family, zones), stored);
        writes.extend(drafts.iter().filter_map(|draft| draft.write(service, family, &labels)));
        unused.extend(emptied);
    }
    // Deletions come last, so that an endpoint which moves is never missing.
    let deletions = unused.iter().map(|slice| Write::delete(EndpointSlice::RESOURCE, &slice.metadata)).collect();
    [writes, deletions].into_iter().filter(|writes| !writes.is_empty()).map(Action::Concurrently).collect()
}

pub fn plan_failure(service: &Service, cause: &str) -> Vec<Action> {
    let message = format!("Error updating Endpoint Slices for Service {}: {cause}", service.metadata.key());
    vec![Action::Record(Event::warning("FailedToUpdateEndpointSlices", message))]
}

fn labels(service: &Service) -> Labels {
    let inherited = service.metadata.labels.iter().filter(|(key, _)| *key != HEADLESS_LABEL);
    inherited.chain(identifying_labels(service)).chain(service.is_headless().then_some((HEADLESS_LABEL, ""))).collect()
}

fn wanted(service: &Service, pods: &[Arc<PodSummary>], family: &str, zones: Zones<'_>) -> Wanted {
    let mut wanted = Wanted::new();
    for pod in pods {
        if let Some(endpoint) = endpoints::endpoint(service, pod, family, zones) {
            wanted.entry(endpoints::ports(service, pod)).or_default().insert(pod.metadata.name.clone(), endpoint);
        }
    }
    wanted
}

/// Returns the slices to have, and the stored ones that are no longer needed.
fn pack<'a>(
    mut wanted: Wanted,
    stored: impl Iterator<Item = &'a EndpointSlice>,
) -> (Vec<Draft<'a>>, Vec<&'a EndpointSlice>) {
    let (mut drafts, emptied): (Vec<_>, Vec<_>) =
        stored.map(|slice| Draft::keeping(slice, &mut wanted)).partition(|draft| !draft.endpoints.is_empty());
    let mut emptied: Vec<_> = emptied.into_iter().filter_map(|draft| draft.stored).collect();
    drafts.sort_by_cached_key(|draft| !draft.is_changed());
    for (ports, endpoints) in wanted {
        let mut homeless = endpoints.into_values().peekable();
        for draft in drafts.iter_mut().filter(|draft| draft.ports == ports) {
            draft.endpoints.extend(homeless.by_ref().take(SLICE_SIZE.saturating_sub(draft.endpoints.len())));
        }
        while homeless.peek().is_some() {
            let endpoints = homeless.by_ref().take(SLICE_SIZE).collect();
            drafts.push(Draft { stored: emptied.pop(), ports: ports.clone(), endpoints });
        }
    }
    // One empty slice tells "no endpoints" from "not looked at yet".
    if drafts.is_empty() {
        drafts.push(Draft { stored: emptied.pop(), ports: Vec::new(), endpoints: Vec::new() });
    }
    (drafts, emptied)
}

impl<'a> Draft<'a> {
    /// Takes from `wanted` the endpoints that the slice already has.
    fn keeping(slice: &'a EndpointSlice, wanted: &mut Wanted) -> Self {
        let endpoints = wanted.get_mut(&slice.ports).map(|wanted| {
            slice.endpoints.iter().filter_map(|endpoint| wanted.remove(&endpoint.target_ref.as_ref()?.name)).collect()
        });
        Self { stored: Some(slice), ports: slice.ports.clone(), endpoints: endpoints.unwrap_or_default() }
    }

    fn is_changed(&self) -> bool {
        self.stored.is_none_or(|stored| stored.ports != self.ports || stored.endpoints != self.endpoints)
    }

    fn write(&self, service: &Service, family: &str, labels: &Labels) -> Option<Write> {
        if !self.is_changed() && self.stored.is_some_and(|stored| stored.metadata.labels == *labels) {
            return None;
        }
        let mut body = json!({"addressType": family, "ports": self.ports, "endpoints": self.endpoints});
        let Some(stored) = self.stored else {
            body["metadata"] = json!({
                "generateName": format!("{}-", service.metadata.name),
                "labels": labels,
                "ownerReferences": [Service::RESOURCE.controller_reference(&service.metadata)],
            });
            return Some(Write::create(EndpointSlice::RESOURCE, &service.metadata.namespace, body));
        };
        body["metadata"]["labels"] = map_patch(stored.metadata.labels.iter(), labels.iter()).into();
        Some(Write::merge(EndpointSlice::RESOURCE, &stored.metadata, body))
    }
}
