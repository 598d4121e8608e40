use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use skerry_reconcile::{Meta, Object, Projection, Resource};
use skerry_schema::selector::LabelSelector;

use crate::{amount::Amount, condition::Conditions};

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Budget {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// None selects no pod, and an empty one all of the namespace.
    pub selector: Option<LabelSelector>,
    pub min_available: Option<Amount>,
    pub max_unavailable: Option<Amount>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: i64,
    pub expected_pods: i64,
    pub desired_healthy: i64,
    pub current_healthy: i64,
    pub disruptions_allowed: i64,
    /// When the API server granted the eviction of each pod that has not been seen to go yet.
    pub disrupted_pods: BTreeMap<Box<str>, Timestamp>,
    pub conditions: Conditions,
}

impl Budget {
    pub fn covers(&self, pod: &Meta) -> bool {
        self.spec.selector.as_ref().is_some_and(|selector| selector.matches(|key| pod.labels.get(key)))
    }

    /// Whether it is relative to how many pods their owners want.
    pub fn needs_scales(&self) -> bool {
        self.spec.max_unavailable.is_some() || matches!(self.spec.min_available, Some(Amount::Percent(_)))
    }
}

impl Object for Budget {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for Budget {
    const RESOURCE: Resource = Resource::new("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets");
}
