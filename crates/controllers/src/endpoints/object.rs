use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skerry_reconcile::{
    Meta, Object, Projection, Resource,
    kinds::{EndpointPort, TargetRef},
};

/// The most addresses that are listed for a Service, and that are mirrored from a subset.
pub const CAPACITY: usize = 1000;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Endpoints {
    pub metadata: Meta,
    pub subsets: Vec<Subset>,
}

/// Each of the addresses has each of the ports.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Subset {
    pub addresses: Vec<Address>,
    pub not_ready_addresses: Vec<Address>,
    pub ports: Vec<EndpointPort>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Address {
    pub ip: Box<str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hostname: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_name: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_ref: Option<TargetRef>,
}

impl Object for Endpoints {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for Endpoints {
    const RESOURCE: Resource = Resource::new("v1", "Endpoints", "endpoints");
}
