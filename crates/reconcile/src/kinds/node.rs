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
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Status {
    pub allocatable: Resources,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Taint {
    pub key: Box<str>,
    #[serde(default)]
    pub value: Box<str>,
    pub effect: TaintEffect,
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
