//! Whether a Job has succeeded or failed. It finishes only later, once its pods have ended.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    object::{FAILURE_TARGET, SUCCESS_CRITERIA_MET, Spec, Status},
    tally::Tally,
};
use crate::batch::time_left;

const POLICY: &str = "PodFailurePolicy";
const BACKOFF: &str = "BackoffLimitExceeded";
const DEADLINE: &str = "DeadlineExceeded";
const TOO_MANY_INDEXES: &str = "MaxFailedIndexesExceeded";
const INDEXES: &str = "FailedIndexes";

pub struct Verdict {
    pub is_success: bool,
    pub reason: String,
    pub message: String,
}

impl Verdict {
    /// The one that `status` records, which is final.
    pub fn recorded(status: &Status) -> Option<Self> {
        let condition = status.holding(SUCCESS_CRITERIA_MET).or_else(|| status.holding(FAILURE_TARGET))?;
        Some(Self::new(condition.r#type == SUCCESS_CRITERIA_MET, &condition.reason, &condition.message))
    }

    /// Failure goes before success where both hold.
    pub fn reach(tally: &Tally<'_>, deadline: Deadline) -> Option<Self> {
        let failure = |reason, message: &str| Some(Self::new(false, reason, message));
        let (spec, lost) = (&tally.job.spec, tally.failed_indexes.count());
        if let Some(message) = tally.new_failures.iter().find_map(|pod| spec.pod_failure_policy.fatal(pod)) {
            failure(POLICY, &message)
        } else if tally.failed > spec.backoff_limit || has_restarted_too_often(tally) {
            failure(BACKOFF, "Job has reached the specified backoff limit")
        } else if deadline == Deadline::Passed {
            failure(DEADLINE, "Job was active longer than specified deadline")
        } else if spec.max_failed_indexes.is_some_and(|most| lost > most) {
            failure(TOO_MANY_INDEXES, "Job has exceeded the specified maximal number of failed indexes")
        } else if lost > 0 && Some(lost + tally.succeeded) >= spec.completions {
            failure(INDEXES, "Job has failed indexes")
        } else if let Some(rule) = spec.success_policy.met_by(&tally.completed_indexes, spec.completions.unwrap_or(0)) {
            Some(Self::new(true, "SuccessPolicy", &format!("Matched rules at index {rule}")))
        } else {
            let is_done = tally.succeeded >= spec.completions.unwrap_or(1) && tally.active.is_empty();
            is_done.then(|| Self::new(true, "CompletionsReached", "Reached expected number of succeeded pods"))
        }
    }

    /// The reason of the Event about a failure. One that another writer of the status made up becomes `Failed`.
    pub fn event_reason(&self) -> &'static str {
        let mut known = [POLICY, BACKOFF, DEADLINE, TOO_MANY_INDEXES, INDEXES].into_iter();
        known.find(|known| *known == self.reason).unwrap_or("Failed")
    }

    fn new(is_success: bool, reason: &str, message: &str) -> Self {
        Self { is_success, reason: reason.into(), message: message.into() }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Deadline {
    None,
    In(Duration),
    Passed,
}

impl Deadline {
    pub fn of(spec: &Spec, status: &Status, now: Timestamp) -> Self {
        match status.start_time.zip(spec.active_deadline_seconds).filter(|_| !spec.suspend) {
            Some((start, seconds)) => time_left(start, seconds, now).map_or(Self::Passed, Self::In),
            None => Self::None,
        }
    }
}

/// Under `OnFailure` pods do not fail: their containers restart.
fn has_restarted_too_often(tally: &Tally<'_>) -> bool {
    let spec = &tally.job.spec;
    let outcomes = tally.active.iter().chain(&tally.terminating).filter_map(|pod| pod.outcome.as_ref());
    let restarts: i64 = outcomes.map(|outcome| i64::from(outcome.restarts)).sum();
    restarts >= spec.backoff_limit.max(1) && spec.template.to_value()["spec"]["restartPolicy"] == "OnFailure"
}
