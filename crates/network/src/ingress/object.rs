//! The fields of an Ingress that the proxy reads.

use std::sync::Arc;

use serde::Deserialize;
use skerry_reconcile::{Informer, Meta, Object, Projection, Resource, Subscription};

use super::CLASS;
use crate::pending::Pending;

/// What named the class before `spec.ingressClassName` existed.
const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct IngressSummary {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Spec {
    pub ingress_class_name: Option<String>,
    pub default_backend: Option<Target>,
    pub rules: Vec<Rule>,
    pub tls: Vec<Tls>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Tls {
    pub hosts: Vec<String>,
    pub secret_name: String,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct Rule {
    pub host: String,
    pub http: Paths,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct Paths {
    pub paths: Vec<Path>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Path {
    pub path: String,
    pub path_type: PathType,
    pub backend: Target,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub(super) enum PathType {
    Exact,
    Prefix,
    #[default]
    ImplementationSpecific,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
pub(super) struct Target {
    /// `None` for a `resource` backend.
    pub service: Option<ServiceTarget>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct ServiceTarget {
    pub name: String,
    pub port: PortRef,
}

/// Has either a name or a number.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub(super) struct PortRef {
    pub name: String,
    pub number: i32,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Status {
    pub load_balancer: LoadBalancer,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct LoadBalancer {
    /// Whole, because other controllers' entries are written back.
    pub ingress: Vec<serde_json::Value>,
}

impl IngressSummary {
    pub fn namespace(&self) -> &str {
        &self.metadata.namespace
    }

    pub fn is_served(&self) -> bool {
        let class = self.metadata.annotations.get(CLASS_ANNOTATION).or(self.spec.ingress_class_name.as_deref());
        matches!(class, None | Some("" | CLASS))
    }
}

/// The Ingresses that the proxy serves, oldest first.
pub(super) fn served(ingresses: &Informer<IngressSummary>) -> Vec<Arc<IngressSummary>> {
    let mut served = ingresses.list();
    served.retain(|ingress| ingress.is_served());
    // The sort is stable and the list in name order, so every node resolves conflicts alike.
    served.sort_by_key(|ingress| ingress.metadata.creation_timestamp);
    served
}

/// Adds to `pending` each Ingress that comes to be served, stops being served, or changes its spec meanwhile.
pub(super) fn follow_served(ingresses: &Informer<IngressSummary>, pending: Pending) -> Subscription {
    ingresses.subscribe(move |change| {
        let [old, new] = [change.old, change.new].map(|ingress| ingress.filter(|ingress| ingress.is_served()));
        if old.map(|old| (&old.metadata.uid, &old.spec)) != new.map(|new| (&new.metadata.uid, &new.spec)) {
            pending.add(change.object.metadata.key());
        }
    })
}

impl Object for IngressSummary {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for IngressSummary {
    const RESOURCE: Resource = Resource::new("networking.k8s.io/v1", "Ingress", "ingresses");
}
