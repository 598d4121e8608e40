//! Packs endpoints into slices, changing as few slices as it can: each change goes to every node.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::json;
use skerry_reconcile::{
    Labels, Meta, Projection, Resource,
    kinds::{Endpoint, EndpointPort, EndpointSlice},
};

use crate::action::{Action, Write, map_patch};

const SLICE_SIZE: usize = 100;

/// What tells endpoints apart: the name of the target, and the addresses.
type Identity = (Option<Arc<str>>, Box<[Box<str>]>);
type ByPorts = BTreeMap<Vec<EndpointPort>, BTreeMap<Identity, Endpoint>>;

/// The endpoints of one address family.
#[derive(Default)]
pub struct Wanted(ByPorts);

/// The object whose endpoints are listed, and what it puts on its slices.
pub struct Source<'a> {
    pub resource: Resource,
    pub meta: &'a Meta,
    pub labels: Labels,
    /// `None` leaves a slice's annotations alone.
    pub annotations: Option<Labels>,
}

struct Draft<'a> {
    stored: Option<&'a EndpointSlice>,
    ports: Vec<EndpointPort>,
    endpoints: Vec<Endpoint>,
}

/// The labels of the slices that one manager keeps for a Service.
pub fn identifying_labels<'a>(service: &'a str, manager: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    [(EndpointSlice::SERVICE_LABEL, service), ("endpointslice.kubernetes.io/managed-by", manager)].into_iter()
}

fn identity(endpoint: &Endpoint) -> Identity {
    (endpoint.target_ref.as_ref().map(|target| target.name.clone()), endpoint.addresses.clone())
}

impl Wanted {
    /// Of two endpoints with one identity and the same ports, the first counts.
    pub fn add(&mut self, ports: Vec<EndpointPort>, endpoint: Endpoint) {
        self.0.entry(ports).or_default().entry(identity(&endpoint)).or_insert(endpoint);
    }
}

impl Source<'_> {
    /// Turns `slices` into ones that hold what is wanted: at least one for each family, and none for another.
    pub fn converge(&self, families: BTreeMap<&str, Wanted>, slices: &[Arc<EndpointSlice>]) -> Vec<Action> {
        let standing = slices.iter().map(Arc::as_ref).filter(|slice| !slice.metadata.is_deleting());
        let (usable, mut unused): (Vec<_>, Vec<_>) = standing.partition(|slice| {
            slice.metadata.is_controlled_by(self.meta) && families.contains_key(&*slice.address_type)
        });
        let mut writes = Vec::new();
        for (family, wanted) in families {
            let (drafts, emptied) = pack(wanted, usable.iter().copied().filter(|slice| slice.address_type == family));
            writes.extend(drafts.iter().filter_map(|draft| draft.write(self, family)));
            unused.extend(emptied);
        }
        // Deletions come last, so that an endpoint which moves is never missing.
        let deletions = unused.iter().map(|slice| Write::delete(EndpointSlice::RESOURCE, &slice.metadata)).collect();
        [writes, deletions].into_iter().filter(|writes| !writes.is_empty()).map(Action::Concurrently).collect()
    }

    fn has_marked(&self, slice: &Meta) -> bool {
        slice.labels == self.labels && self.annotations.as_ref().is_none_or(|wanted| *wanted == slice.annotations)
    }
}

/// Returns the slices to have, and the stored ones that are no longer needed.
fn pack<'a>(
    Wanted(mut wanted): Wanted,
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
    fn keeping(slice: &'a EndpointSlice, wanted: &mut ByPorts) -> Self {
        let endpoints = wanted
            .get_mut(&slice.ports)
            .map(|wanted| slice.endpoints.iter().filter_map(|endpoint| wanted.remove(&identity(endpoint))).collect());
        Self { stored: Some(slice), ports: slice.ports.clone(), endpoints: endpoints.unwrap_or_default() }
    }

    fn is_changed(&self) -> bool {
        self.stored.is_none_or(|stored| stored.ports != self.ports || stored.endpoints != self.endpoints)
    }

    fn write(&self, source: &Source<'_>, family: &str) -> Option<Write> {
        if !self.is_changed() && self.stored.is_some_and(|stored| source.has_marked(&stored.metadata)) {
            return None;
        }
        let mut body = json!({"addressType": family, "ports": self.ports, "endpoints": self.endpoints});
        let Some(EndpointSlice { metadata: stored, .. }) = self.stored else {
            body["metadata"] = json!({
                "generateName": format!("{}-", source.meta.name),
                "labels": source.labels,
                "annotations": source.annotations,
                "ownerReferences": [source.resource.controller_reference(source.meta)],
            });
            return Some(Write::create(EndpointSlice::RESOURCE, &source.meta.namespace, body));
        };
        body["metadata"]["labels"] = map_patch(stored.labels.iter(), source.labels.iter()).into();
        if let Some(annotations) = &source.annotations {
            body["metadata"]["annotations"] = map_patch(stored.annotations.iter(), annotations.iter()).into();
        }
        Some(Write::merge(EndpointSlice::RESOURCE, stored, body))
    }
}
