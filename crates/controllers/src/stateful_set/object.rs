use std::ops::Range;

use serde::{Deserialize, Serialize};
use skerry_reconcile::{Meta, Object, Projection, Resource};
use skerry_schema::selector::LabelSelector;

use super::claims::{ClaimTemplate, RetentionPolicy};
use crate::{history::Workload, ownership::Owner, template::Template};

const REVISION_HASH_LABEL: &str = "controller.kubernetes.io/hash";

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct StatefulSet {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub replicas: i64,
    pub selector: LabelSelector,
    pub template: Template,
    pub service_name: Box<str>,
    pub min_ready_seconds: i64,
    pub volume_claim_templates: Box<[ClaimTemplate]>,
    #[serde(rename = "persistentVolumeClaimRetentionPolicy")]
    pub retention: RetentionPolicy,
    ordinals: Ordinals,
    pod_management_policy: Box<str>,
    update_strategy: Strategy,
    revision_history_limit: Option<i64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Ordinals {
    start: i64,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Strategy {
    r#type: Box<str>,
    rolling_update: Option<RollingUpdate>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct RollingUpdate {
    partition: i64,
}

#[derive(Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: i64,
    pub replicas: i64,
    pub ready_replicas: i64,
    pub available_replicas: i64,
    pub current_replicas: i64,
    pub updated_replicas: i64,
    /// What the pods ran before the update that is under way.
    pub current_revision: String,
    pub update_revision: String,
    pub collision_count: i32,
}

impl StatefulSet {
    /// Those that should have a pod.
    pub fn ordinals(&self) -> Range<i64> {
        self.spec.ordinals.start..self.spec.ordinals.start + self.spec.replicas
    }

    pub fn pod_name(&self, ordinal: i64) -> String {
        format!("{}-{ordinal}", self.metadata.name)
    }

    /// `None` unless the pod is named as one of this set's.
    pub fn ordinal_of(&self, pod: &Meta) -> Option<i64> {
        let ordinal = i64::from(pod.name.rsplit_once('-')?.1.parse::<i32>().ok()?);
        (self.pod_name(ordinal) == *pod.name).then_some(ordinal)
    }

    /// Whether each pod waits for the one before it.
    pub fn is_ordered(&self) -> bool {
        &*self.spec.pod_management_policy != "Parallel"
    }

    pub fn rolls(&self) -> bool {
        &*self.spec.update_strategy.r#type == "RollingUpdate"
    }

    /// The ordinals whose pods a rolling update replaces.
    pub fn rolled_ordinals(&self) -> Range<i64> {
        let Range { start, end } = self.ordinals();
        let partition = self.spec.update_strategy.rolling_update.as_ref().map_or(0, |rolling| rolling.partition);
        if self.rolls() { start + partition..end } else { end..end }
    }

    /// Whether a new pod is still made from the current revision, because the update has not come to it.
    pub fn holds_back(&self, ordinal: i64) -> bool {
        let rolling = self.spec.update_strategy.rolling_update.as_ref();
        let held = rolling.map_or(self.status.current_replicas, |rolling| rolling.partition);
        self.rolls() && ordinal < self.spec.ordinals.start + held
    }

    /// A negative limit keeps everything.
    pub fn history_limit(&self) -> usize {
        self.spec.revision_history_limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX)
    }

    pub fn owner(&self) -> Owner<'_> {
        Owner { resource: Self::RESOURCE, meta: &self.metadata, selector: &self.spec.selector }
    }

    pub fn workload(&self) -> Workload<'_> {
        let (template, collisions) = (&self.spec.template, self.status.collision_count);
        Workload { owner: self.owner(), template, collisions, hash_label: REVISION_HASH_LABEL }
    }
}

impl Object for StatefulSet {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for StatefulSet {
    const RESOURCE: Resource = Resource::new("apps/v1", "StatefulSet", "statefulsets");
}
