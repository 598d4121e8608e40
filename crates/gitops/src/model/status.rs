//! What comparing an application with the cluster finds.

use serde::{Deserialize, Serialize};
use skerry_tree::{HealthStatus, ObjectId};

use super::is_default;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub enum SyncStatus {
    Synced,
    OutOfSync,
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceStatus {
    #[serde(skip_serializing_if = "is_default")]
    pub group: String,
    pub version: String,
    pub kind: String,
    #[serde(skip_serializing_if = "is_default")]
    pub namespace: String,
    pub name: String,
    /// `None` for hooks.
    #[serde(skip_serializing_if = "is_default")]
    pub status: Option<SyncStatus>,
    #[serde(skip_serializing_if = "is_default")]
    pub hook: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub requires_pruning: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub requires_deletion_confirmation: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub sync_wave: i64,
    /// An extra object that a sync would leave as it is: it is protected, or already on its way out.
    #[serde(skip)]
    pub is_left_alone: bool,
}

impl ResourceStatus {
    pub fn new(id: &ObjectId, version: &str) -> Self {
        let [group, kind, namespace, name] = [&id.group, &id.kind, &id.namespace, &id.name].map(ToString::to_string);
        Self { group, version: version.into(), kind, namespace, name, ..Self::default() }
    }

    pub fn id(&self) -> ObjectId {
        ObjectId::new(&self.group, &self.kind, &self.namespace, &self.name)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub kind: &'static str,
    pub message: String,
}

impl Condition {
    pub fn new(kind: &'static str, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

#[derive(Debug)]
pub struct Comparison {
    pub sync: SyncStatus,
    pub health: HealthStatus,
    pub resources: Vec<ResourceStatus>,
    pub conditions: Vec<Condition>,
}
