use serde::Deserialize;

use super::Protocol;
use crate::{Labels, Meta, Object, Projection, Resource};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Service {
    pub metadata: Meta,
    pub spec: ServiceSpec,
    pub status: ServiceStatus,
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
    pub external_name: Box<str>,
    #[serde(rename = "externalIPs")]
    pub external_ips: Box<[Box<str>]>,
    pub session_affinity: SessionAffinity,
    pub session_affinity_config: AffinityConfig,
    pub internal_traffic_policy: TrafficPolicy,
    pub external_traffic_policy: TrafficPolicy,
    pub health_check_node_port: Option<u16>,
    pub load_balancer_class: Option<Box<str>>,
    pub load_balancer_source_ranges: Box<[Box<str>]>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub enum SessionAffinity {
    #[serde(rename = "ClientIP")]
    ClientIp,
    #[default]
    #[serde(other)]
    None,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub struct AffinityConfig {
    #[serde(default, rename = "clientIP")]
    pub client_ip: ClientIpConfig,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClientIpConfig {
    pub timeout_seconds: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub enum TrafficPolicy {
    Local,
    #[default]
    #[serde(other)]
    Cluster,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServiceStatus {
    pub load_balancer: LoadBalancerStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct LoadBalancerStatus {
    pub ingress: Box<[LoadBalancerAddress]>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LoadBalancerAddress {
    /// Empty for an entry that has only a host name.
    pub ip: Box<str>,
    pub ip_mode: Option<Box<str>>,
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
