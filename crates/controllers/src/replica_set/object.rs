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
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub replicas: i64,
    pub min_ready_seconds: i64,
    pub selector: LabelSelector,
    pub template: Template,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: i64,
    pub replicas: i64,
    pub fully_labeled_replicas: i64,
    pub ready_replicas: i64,
    pub available_replicas: i64,
    pub conditions: Conditions,
}

impl ReplicaSet {
    /// It has no active pods, and none are on their way.
    pub fn is_drained(&self) -> bool {
        self.spec.replicas == 0
            && self.status.replicas == 0
            && self.status.observed_generation >= self.metadata.generation
    }
}

impl Object for ReplicaSet {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for ReplicaSet {
    const RESOURCE: Resource = Resource::new("apps/v1", "ReplicaSet", "replicasets");
}
