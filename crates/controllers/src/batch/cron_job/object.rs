use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use skerry_reconcile::{Labels, Meta, Object, Projection, Resource};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct CronJob {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub schedule: Box<str>,
    pub time_zone: Option<Box<str>>,
    pub starting_deadline_seconds: Option<i64>,
    pub concurrency_policy: Concurrency,
    pub suspend: bool,
    pub successful_jobs_history_limit: Option<usize>,
    pub failed_jobs_history_limit: Option<usize>,
    pub job_template: JobTemplate,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub enum Concurrency {
    Forbid,
    Replace,
    #[default]
    #[serde(other)]
    Allow,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct JobTemplate {
    pub metadata: TemplateMeta,
    pub spec: Box<RawValue>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct TemplateMeta {
    #[serde(skip_serializing_if = "Labels::is_empty")]
    labels: Labels,
    annotations: Labels,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub active: Vec<JobRef>,
    pub last_schedule_time: Option<Timestamp>,
    pub last_successful_time: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JobRef {
    api_version: Box<str>,
    kind: Box<str>,
    namespace: Arc<str>,
    pub name: Arc<str>,
    pub uid: Arc<str>,
    resource_version: String,
}

impl From<&Meta> for JobRef {
    fn from(job: &Meta) -> Self {
        Self {
            api_version: "batch/v1".into(),
            kind: "Job".into(),
            namespace: job.namespace.clone(),
            name: job.name.clone(),
            uid: job.uid.clone(),
            resource_version: job.resource_version.to_string(),
        }
    }
}

impl CronJob {
    /// The same for every attempt at one start, so that the start cannot happen twice.
    pub fn job_name(&self, due: Timestamp) -> String {
        format!("{}-{}", self.metadata.name, due.as_second() / 60)
    }
}

impl Object for CronJob {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for CronJob {
    const RESOURCE: Resource = Resource::new("batch/v1", "CronJob", "cronjobs");
}
