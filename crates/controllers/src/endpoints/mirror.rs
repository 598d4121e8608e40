//! EndpointSlices for the Endpoints of a Service without a selector. Traffic is routed by slices alone.

use std::{collections::BTreeMap, net::IpAddr, sync::Arc};

use skerry_reconcile::{
    Event, Projection,
    kinds::{Endpoint, EndpointConditions, EndpointSlice, Service},
};

use super::object::{Address, CAPACITY, Endpoints};
use crate::{
    action::Action,
    endpoint_slice::packing::{self, Source, Wanted},
};

const SKIP_LABEL: &str = "endpointslice.kubernetes.io/skip-mirror";
/// On Endpoints that serve as a lock.
const LEADER_ANNOTATION: &str = "control-plane.alpha.kubernetes.io/leader";

pub fn identifying_labels(service: &str) -> impl Iterator<Item = (&str, &str)> {
    packing::identifying_labels(service, "endpointslicemirroring-controller.k8s.io")
}

pub fn plan(endpoints: &Endpoints, service: Option<&Service>, slices: &[Arc<EndpointSlice>]) -> Vec<Action> {
    let meta = &endpoints.metadata;
    let is_mirrored = service.is_some_and(|service| service.spec.selector.is_empty())
        && !meta.is_deleting()
        && meta.labels.get(SKIP_LABEL) != Some("true")
        && meta.annotations.get(LEADER_ANNOTATION).is_none();
    let (mut families, mut skipped) = (BTreeMap::<_, Wanted>::new(), 0);
    for subset in endpoints.subsets.iter().filter(|_| is_mirrored) {
        let ready = subset.addresses.iter().map(|address| (address, true));
        let mut all = ready.chain(subset.not_ready_addresses.iter().map(|address| (address, false)));
        for (family, endpoint) in all.by_ref().take(CAPACITY).filter_map(|(address, ready)| mirror(address, ready)) {
            families.entry(family).or_default().add(subset.ports.clone(), endpoint);
        }
        skipped += all.count();
    }
    let labels = meta.labels.iter().chain(identifying_labels(&meta.name)).collect();
    let source = Source { resource: Endpoints::RESOURCE, meta, labels, annotations: Some(meta.annotations.clone()) };
    let mut actions = source.converge(families, slices);
    if skipped > 0 && !actions.is_empty() {
        let message = format!("Skipped {skipped} addresses: at most {CAPACITY} of each subset are mirrored");
        actions.push(Action::Record(Event::warning("TooManyAddressesToMirror", message)));
    }
    actions
}

pub fn plan_failure(cause: &str) -> Action {
    Action::Record(Event::warning("FailedToUpdateEndpointSlices", format!("Error mirroring Endpoints: {cause}")))
}

fn mirror(address: &Address, ready: bool) -> Option<(&'static str, Endpoint)> {
    let ip = address.ip.parse::<IpAddr>().ok()?.to_canonical();
    let endpoint = Endpoint {
        addresses: [ip.to_string().into()].into(),
        conditions: EndpointConditions { ready: Some(ready), ..EndpointConditions::default() },
        hostname: address.hostname.clone(),
        node_name: address.node_name.clone(),
        target_ref: address.target_ref.clone(),
        ..Endpoint::default()
    };
    Some((if ip.is_ipv4() { "IPv4" } else { "IPv6" }, endpoint))
}
