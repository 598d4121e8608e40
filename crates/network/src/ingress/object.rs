//! The fields of an Ingress that the proxy reads.

use serde::Deserialize;
use skerry_reconcile::{Meta, Object, Projection, Resource};

use super::CLASS;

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

impl Object for IngressSummary {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for IngressSummary {
    const RESOURCE: Resource = Resource::new("networking.k8s.io/v1", "Ingress", "ingresses");
}
