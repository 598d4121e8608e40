//! The health of work that comes to an end.

use serde_json::Value;
use skerry_kinds::toolkit::Json;

use super::{Health, HealthStatus::*, holding};

/// Argo CD takes a resumed Job for a finished one. Here it is Progressing, or a sync would not wait for it.
pub fn job(job: &Value) -> Health {
    let outcomes = [("Failed", Degraded), ("Suspended", Suspended), ("Complete", Healthy)];
    let reached = |(name, status): (_, super::HealthStatus)| Some(status.because(holding(job, name)?.text("message")));
    outcomes.into_iter().find_map(reached).unwrap_or(Progressing.into())
}

pub fn cron_job(job: &Value) -> Health {
    let (scheduled, succeeded) = (job.text("status.lastScheduleTime"), job.text("status.lastSuccessfulTime"));
    if job.flag("spec.suspend") {
        Healthy.because("CronJob is Suspended")
    } else if !job.has("status") {
        Progressing.because("Waiting for CronJob")
    } else if scheduled.is_empty() {
        Healthy.because("CronJob has not been scheduled yet")
    } else if succeeded.is_empty() {
        Healthy.because("The CronJob never completed successfully. It may not be healthy")
    } else if !job.list("status.active").is_empty() {
        Healthy.because("The job is running. Its last execution may not have been successful")
    } else if succeeded < scheduled {
        // Normalized times sort as text.
        Degraded.because("CronJob has not completed its last execution successfully")
    } else {
        Healthy.because("CronJob has completed its last execution successfully")
    }
}

pub fn workflow(workflow: &Value) -> Health {
    let status = match workflow.text("status.phase") {
        "" | "Pending" | "Running" => Progressing,
        "Succeeded" => Healthy,
        "Failed" | "Error" => Degraded,
        _ => Unknown,
    };
    status.because(workflow.text("status.message"))
}
