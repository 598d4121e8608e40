use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use skerry_reconcile::{Labels, Meta, Object, Projection, Resource};

use crate::{
    condition::Conditions,
    template::Template,
    virt::profile::{Matcher, Reference},
};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Machine {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    running: bool,
    run_strategy: Option<RunStrategy>,
    pub instancetype: Option<Matcher>,
    pub preference: Option<Matcher>,
    pub template: Template,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub enum RunStrategy {
    Always,
    RerunOnFailure,
    Manual,
    Once,
    #[serde(other)]
    Halted,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: i64,
    pub desired_generation: i64,
    pub created: bool,
    pub ready: bool,
    pub printable_status: String,
    pub conditions: Conditions,
    /// The last strategy that has been acted on.
    pub run_strategy: Option<RunStrategy>,
    pub start_failure: Option<StartFailure>,
    pub instancetype_ref: Option<Reference>,
    pub preference_ref: Option<Reference>,
    /// The API server appends to these, so they are written apart from the rest.
    #[serde(skip_serializing)]
    pub state_change_requests: Vec<Request>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StartFailure {
    pub consecutive_fail_count: u32,
    #[serde(rename = "lastFailedVMIUID")]
    pub last_failed_uid: Arc<str>,
    pub retry_after_timestamp: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Request {
    pub action: Change,
    /// Of the instance to stop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uid: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Labels::is_empty")]
    pub data: Labels,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
pub enum Change {
    Start,
    Stop,
    #[default]
    #[serde(other)]
    Unknown,
}

impl Machine {
    pub fn strategy(&self) -> RunStrategy {
        self.spec.run_strategy.unwrap_or(if self.spec.running { RunStrategy::Always } else { RunStrategy::Halted })
    }

    pub fn matchers(&self) -> impl Iterator<Item = &Matcher> {
        self.spec.instancetype.iter().chain(&self.spec.preference)
    }
}

impl Object for Machine {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for Machine {
    const RESOURCE: Resource = Resource::new("kubevirt.io/v1", "VirtualMachine", "virtualmachines");
}
