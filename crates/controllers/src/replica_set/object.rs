use serde::{Deserialize, Serialize};
use skerry_reconcile::{Labels, Meta, Object, Projection, Resource};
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
pub struct Spec<S = LabelSelector> {
    pub replicas: i64,
    pub min_ready_seconds: i64,
    pub selector: S,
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

/// A ReplicaSet in all but its name and the form of its selector.
#[derive(Debug, Deserialize)]
#[serde(from = "WrittenController")]
pub struct ReplicationController(ReplicaSet);

#[derive(Default, Deserialize)]
#[serde(default)]
struct WrittenController {
    metadata: Meta,
    spec: Spec<Labels>,
    status: Status,
}

impl From<WrittenController> for ReplicationController {
    fn from(WrittenController { metadata, spec, status }: WrittenController) -> Self {
        let Spec { replicas, min_ready_seconds, selector, template } = spec;
        let selector = LabelSelector::from_labels(selector.iter());
        Self(ReplicaSet { metadata, spec: Spec { replicas, min_ready_seconds, selector, template }, status })
    }
}

impl Object for ReplicationController {
    fn meta(&self) -> &Meta {
        &self.0.metadata
    }
}

impl Projection for ReplicationController {
    const RESOURCE: Resource = Resource::new("v1", "ReplicationController", "replicationcontrollers");
}

/// A kind that is planned as a ReplicaSet.
pub trait Replicated: Projection {
    /// The source of its Events.
    const COMPONENT: &str;
    const KIND: &str;

    fn set(&self) -> &ReplicaSet;
}

impl Replicated for ReplicaSet {
    const COMPONENT: &str = "replicaset-controller";
    const KIND: &str = "ReplicaSet";

    fn set(&self) -> &ReplicaSet {
        self
    }
}

impl Replicated for ReplicationController {
    const COMPONENT: &str = "replication-controller";
    const KIND: &str = "ReplicationController";

    fn set(&self) -> &ReplicaSet {
        &self.0
    }
}
