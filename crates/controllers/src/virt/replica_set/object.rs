use serde::{Deserialize, Serialize};
use skerry_reconcile::{Meta, Object, Projection, Resource};
use skerry_schema::selector::LabelSelector;

use crate::{condition::Conditions, template::Template};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ReplicaSet {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Spec {
    pub replicas: Option<i64>,
    pub paused: bool,
    pub selector: LabelSelector,
    pub template: Template,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub replicas: i64,
    pub ready_replicas: i64,
    pub label_selector: String,
    pub conditions: Conditions,
}

impl Object for ReplicaSet {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for ReplicaSet {
    const RESOURCE: Resource =
        Resource::new("kubevirt.io/v1", "VirtualMachineInstanceReplicaSet", "virtualmachineinstancereplicasets");
}
