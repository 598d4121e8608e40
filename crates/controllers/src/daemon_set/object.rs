use serde::{Deserialize, Serialize};
use skerry_reconcile::{Meta, Object, Projection, Resource};
use skerry_schema::selector::LabelSelector;

use super::template::DaemonTemplate;
use crate::{
    amount::{Amount, Strategy},
    history::{HASH_LABEL, Workload},
    ownership::Owner,
};

/// `spec.templateGeneration` of the retired API versions, which the API server counts up.
const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct DaemonSet {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub selector: LabelSelector,
    pub template: DaemonTemplate,
    pub min_ready_seconds: i64,
    update_strategy: Strategy,
    revision_history_limit: Option<usize>,
}

#[derive(Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: i64,
    pub desired_number_scheduled: i64,
    pub current_number_scheduled: i64,
    pub updated_number_scheduled: i64,
    pub number_misscheduled: i64,
    pub number_ready: i64,
    pub number_available: i64,
    pub number_unavailable: i64,
    #[serde(skip_serializing)]
    pub collision_count: i32,
}

/// How pods of an earlier template are replaced, and on how many nodes at a time.
#[derive(Clone, Copy)]
pub enum Update {
    OnDelete,
    DeleteFirst(usize),
    CreateFirst(usize),
}

impl DaemonSet {
    /// Percentages are of the nodes that should run a pod, and round up.
    pub fn update(&self, nodes: usize) -> Update {
        let Strategy { r#type, rolling_update } = &self.spec.update_strategy;
        let count = |amount: &Option<Amount>| {
            let hundredths = amount.as_ref().map_or(0, |amount| amount.of(nodes.max(1) as i64));
            usize::try_from(hundredths).unwrap_or(0).div_ceil(100)
        };
        match count(&rolling_update.max_surge) {
            _ if &**r#type != "RollingUpdate" => Update::OnDelete,
            0 => Update::DeleteFirst(count(&rolling_update.max_unavailable).max(1)),
            surge => Update::CreateFirst(surge),
        }
    }

    pub fn history_limit(&self) -> usize {
        self.spec.revision_history_limit.unwrap_or(usize::MAX)
    }

    pub fn template_generation(&self) -> Option<&str> {
        self.metadata.annotations.get(TEMPLATE_GENERATION).filter(|text| text.parse::<u64>().is_ok())
    }

    pub fn owner(&self) -> Owner<'_> {
        Owner { resource: Self::RESOURCE, meta: &self.metadata, selector: &self.spec.selector }
    }

    pub fn workload(&self) -> Workload<'_> {
        Workload {
            owner: self.owner(),
            template: &self.spec.template.written,
            collisions: self.status.collision_count,
            hash_label: HASH_LABEL,
        }
    }
}

impl Object for DaemonSet {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for DaemonSet {
    const RESOURCE: Resource = Resource::new("apps/v1", "DaemonSet", "daemonsets");
}
