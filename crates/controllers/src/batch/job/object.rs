use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use skerry_reconcile::{Meta, Object, Projection, Resource};
use skerry_schema::selector::LabelSelector;

use super::policy::{FailurePolicy, SuccessPolicy};
use crate::{condition::whole_seconds, template::Template};

pub const COMPLETE: &str = "Complete";
pub const FAILED: &str = "Failed";
pub const FAILURE_TARGET: &str = "FailureTarget";
pub const SUCCESS_CRITERIA_MET: &str = "SuccessCriteriaMet";
pub const SUSPENDED: &str = "Suspended";

const THIS_CONTROLLER: &str = "kubernetes.io/job-controller";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Job {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub parallelism: i64,
    /// `None` for a work queue, which is done once any pod has succeeded and all have ended.
    pub completions: Option<i64>,
    completion_mode: CompletionMode,
    pub active_deadline_seconds: Option<i64>,
    pub backoff_limit: i64,
    pub backoff_limit_per_index: Option<i64>,
    pub max_failed_indexes: Option<i64>,
    pub pod_failure_policy: FailurePolicy,
    pub success_policy: SuccessPolicy,
    pod_replacement_policy: ReplacementPolicy,
    pub suspend: bool,
    managed_by: Option<Box<str>>,
    pub ttl_seconds_after_finished: Option<i64>,
    pub selector: LabelSelector,
    pub template: Template,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
enum CompletionMode {
    #[default]
    NonIndexed,
    Indexed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
enum ReplacementPolicy {
    #[default]
    TerminatingOrFailed,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub conditions: Vec<Condition>,
    pub start_time: Option<Timestamp>,
    pub completion_time: Option<Timestamp>,
    pub active: i64,
    pub ready: Option<i64>,
    pub terminating: Option<i64>,
    pub succeeded: i64,
    pub failed: i64,
    pub completed_indexes: String,
    pub failed_indexes: Option<String>,
    pub uncounted_terminated_pods: Uncounted,
}

/// The uids of pods that have ended, and that join the counters once they have lost their finalizer.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Uncounted {
    pub succeeded: Vec<Arc<str>>,
    pub failed: Vec<Arc<str>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    #[serde(flatten)]
    pub common: crate::condition::Condition,
    last_probe_time: Option<Timestamp>,
}

impl Condition {
    pub fn new(r#type: &str, status: &str, reason: &str, message: &str, now: Timestamp) -> Self {
        let common = crate::condition::Condition::new(r#type, status, reason, message, now);
        Self { common, last_probe_time: Some(whole_seconds(now)) }
    }
}

impl Spec {
    pub fn is_indexed(&self) -> bool {
        self.completion_mode == CompletionMode::Indexed
    }

    /// Whether a pod that is being deleted keeps its place until it has ended.
    pub fn awaits_termination(&self) -> bool {
        self.pod_replacement_policy == ReplacementPolicy::Failed
    }

    pub fn is_managed_elsewhere(&self) -> bool {
        self.managed_by.as_deref().is_some_and(|manager| manager != THIS_CONTROLLER)
    }
}

impl Status {
    /// The condition of this type, if it is true.
    pub fn holding(&self, r#type: &str) -> Option<&crate::condition::Condition> {
        let mut all = self.conditions.iter().map(|condition| &condition.common);
        all.find(|condition| condition.r#type == r#type && condition.status == "True")
    }

    /// Complete or Failed.
    pub fn end(&self) -> Option<&crate::condition::Condition> {
        self.holding(COMPLETE).or_else(|| self.holding(FAILED))
    }

    pub fn set(&mut self, new: Condition) {
        match self.conditions.iter_mut().find(|old| old.common.r#type == new.common.r#type) {
            Some(old) => *old = new,
            None => self.conditions.push(new),
        }
    }
}

impl Job {
    pub fn is_finished(&self) -> bool {
        self.status.end().is_some()
    }
}

impl Object for Job {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for Job {
    const RESOURCE: Resource = Resource::new("batch/v1", "Job", "jobs");
}
