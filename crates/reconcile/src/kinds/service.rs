use serde::Deserialize;

use super::Protocol;
use crate::{Labels, Meta, Object, Projection, Resource};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Service {
    pub metadata: Meta,
    pub spec: ServiceSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServiceSpec {
    pub r#type: String,
    pub selector: Labels,
    pub ports: Vec<ServicePort>,
    /// `None` (the word) for a headless Service, and empty for an ExternalName.
    #[serde(rename = "clusterIP")]
    pub cluster_ip: String,
    pub ip_families: Vec<String>,
    pub publish_not_ready_addresses: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServicePort {
    pub name: String,
    pub protocol: Protocol,
    pub app_protocol: Option<String>,
    pub port: u16,
    pub target_port: Option<TargetPort>,
    pub node_port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged)]
pub enum TargetPort {
    Number(u16),
    Name(String),
}

impl Service {
    pub fn is_headless(&self) -> bool {
        self.spec.cluster_ip == "None"
    }
}

impl Object for Service {
    fn meta(&self) -> &Meta {
        &self.metadata
    }

    fn label_selector(&self) -> Option<&Labels> {
        Some(&self.spec.selector)
    }
}

impl Projection for Service {
    const RESOURCE: Resource = Resource::new("v1", "Service", "services");
}
