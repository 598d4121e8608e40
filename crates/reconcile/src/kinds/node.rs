use std::net::Ipv4Addr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Resources;
use crate::{Meta, Object, Projection, Resource};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct NodeSummary {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Spec {
    pub unschedulable: bool,
    pub taints: Vec<Taint>,
    #[serde(rename = "podCIDR")]
    pub pod_cidr: Box<str>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Status {
    pub allocatable: Resources,
    pub addresses: Box<[Address]>,
    pub conditions: Box<[Condition]>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Address {
    pub r#type: Box<str>,
    pub address: Box<str>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Condition {
    pub r#type: Box<str>,
    pub status: Box<str>,
}

impl NodeSummary {
    /// Its first InternalIP of IPv4.
    pub fn address(&self) -> Option<Ipv4Addr> {
        let internal = self.status.addresses.iter().filter(|entry| &*entry.r#type == "InternalIP");
        internal.filter_map(|entry| entry.address.parse().ok()).next()
    }

    /// The status of a condition: `True`, `False` or `Unknown`.
    pub fn condition(&self, r#type: &str) -> Option<&str> {
        let condition = self.status.conditions.iter().find(|condition| &*condition.r#type == r#type)?;
        Some(&condition.status)
    }

    /// Whether a machine has joined under this name. Any other Node is only an object.
    pub fn is_enrolled(&self) -> bool {
        self.identity().is_some()
    }

    /// The SHA-256 of that machine's public key, in hexadecimal.
    pub fn identity(&self) -> Option<&str> {
        self.metadata.annotations.get("skerry.dev/identity")
    }

    pub fn is_ready(&self) -> bool {
        self.condition("Ready") == Some("True")
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Taint {
    pub key: Box<str>,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub value: Box<str>,
    pub effect: TaintEffect,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_added: Option<Timestamp>,
}

impl Taint {
    pub const NOT_READY: &str = "node.kubernetes.io/not-ready";
    pub const UNREACHABLE: &str = "node.kubernetes.io/unreachable";
    pub const UNSCHEDULABLE: &str = "node.kubernetes.io/unschedulable";
    /// An administrator's word that the machine is off.
    pub const OUT_OF_SERVICE: &str = "node.kubernetes.io/out-of-service";

    pub fn new(key: &str, effect: TaintEffect) -> Self {
        Self { key: key.into(), value: "".into(), effect, time_added: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub enum TaintEffect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

impl Object for NodeSummary {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for NodeSummary {
    const RESOURCE: Resource = Resource::new("v1", "Node", "nodes");
}
