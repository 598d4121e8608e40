//! PodDisruptionBudgets, as far as preemption reads them.

use std::collections::BTreeMap;

use serde::{Deserialize, de::IgnoredAny};
use skerry_reconcile::{Meta, Object, Projection, Resource, kinds::PodSummary};
use skerry_schema::selector::LabelSelector;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Budget {
    pub metadata: Meta,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    selector: Option<LabelSelector>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    disruptions_allowed: i64,
    disrupted_pods: BTreeMap<Box<str>, IgnoredAny>,
}

impl Budget {
    pub fn disruptions_allowed(&self) -> i64 {
        self.status.disruptions_allowed
    }

    /// Whether losing this pod of its namespace would use up a disruption. One being evicted has done so already.
    pub fn charges_for(&self, PodSummary { metadata: pod, .. }: &PodSummary) -> bool {
        self.spec.selector.as_ref().is_some_and(|selector| selector.matches(|key| pod.labels.get(key)))
            && !self.status.disrupted_pods.contains_key(&*pod.name)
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
