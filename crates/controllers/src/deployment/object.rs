use serde::{Deserialize, Serialize};
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};
use skerry_reconcile::{Meta, Object, Projection, Resource};
use skerry_schema::selector::LabelSelector;

use crate::{
    amount::{Amount, RollingUpdate, Strategy},
    condition::Conditions,
    template::{Template, hashed_name},
};

/// How the API says "no deadline" and "no limit".
const UNLIMITED: i64 = i32::MAX as i64;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Deployment {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub replicas: i64,
    pub selector: Selector,
    pub template: Template,
    pub min_ready_seconds: i64,
    pub paused: bool,
    strategy: Strategy,
    revision_history_limit: Option<usize>,
    progress_deadline_seconds: Option<i64>,
}

/// Parsed for matching, and as written for copying into ReplicaSets.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct Selector {
    pub parsed: LabelSelector,
    pub written: Box<RawValue>,
}

impl TryFrom<Value> for Selector {
    type Error = serde_json::Error;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        Ok(Self { parsed: LabelSelector::deserialize(&value)?, written: to_raw_value(&value)? })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: i64,
    pub replicas: i64,
    pub updated_replicas: i64,
    pub ready_replicas: i64,
    pub available_replicas: i64,
    pub unavailable_replicas: i64,
    pub conditions: Conditions,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub collision_count: Option<i32>,
}

impl Deployment {
    pub fn recreates(&self) -> bool {
        &*self.spec.strategy.r#type == "Recreate"
    }

    /// The replicas and the surge, which rounds up.
    pub fn max_replicas(&self) -> i64 {
        let surge = self.rolling(|update| &update.max_surge);
        (self.spec.replicas + (surge + 99) / 100).min(UNLIMITED)
    }

    /// The replicas less those that may be unavailable, which round down.
    pub fn min_available(&self) -> i64 {
        let unavailable = self.rolling(|update| &update.max_unavailable) / 100;
        let stuck = !self.recreates() && unavailable == 0 && self.max_replicas() == self.spec.replicas;
        (self.spec.replicas - if stuck { 1 } else { unavailable }).max(0)
    }

    pub fn progress_deadline(&self) -> Option<i64> {
        self.spec.progress_deadline_seconds.filter(|seconds| *seconds != UNLIMITED)
    }

    pub fn history_limit(&self) -> usize {
        self.spec.revision_history_limit.unwrap_or(usize::MAX)
    }

    pub fn template_hash(&self) -> String {
        self.spec.template.hash(self.status.collision_count.unwrap_or(0))
    }

    /// The name for a ReplicaSet of the current template.
    pub fn next_set_name(&self) -> String {
        hashed_name(&self.metadata.name, &self.template_hash())
    }

    fn rolling(&self, field: fn(&RollingUpdate) -> &Option<Amount>) -> i64 {
        let amount = field(&self.spec.strategy.rolling_update).as_ref().filter(|_| !self.recreates());
        amount.map_or(0, |amount| amount.of(self.spec.replicas))
    }
}

impl Object for Deployment {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for Deployment {
    const RESOURCE: Resource = Resource::new("apps/v1", "Deployment", "deployments");
}
