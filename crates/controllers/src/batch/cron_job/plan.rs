use std::sync::Arc;

use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde_json::json;
use skerry_reconcile::{Event, Projection};

use super::{
    object::{Concurrency, CronJob, JobRef, Status},
    timetable::Timetable,
};
use crate::{
    action::{Action, Write},
    batch::job::{COMPLETE, FAILED, Job},
};

const SCHEDULED_AT: &str = "batch.kubernetes.io/cronjob-scheduled-timestamp";

pub struct Observed<'a> {
    pub cron_job: &'a CronJob,
    /// The Jobs that it controls.
    pub jobs: Vec<Arc<Job>>,
    /// Finds any Job of its namespace.
    pub job_named: &'a dyn Fn(&str) -> Option<Arc<Job>>,
    pub local_zone: TimeZone,
}

pub fn plan(observed: &Observed<'_>, now: Timestamp) -> Vec<Action> {
    let cron_job = observed.cron_job;
    let (status, running, events) = review(observed);
    let mut actions = Vec::new();
    if status != cron_job.status {
        actions.push(Write::merge_status(CronJob::RESOURCE, &cron_job.metadata, json!({"status": status})).into());
    }
    actions.extend(events.into_iter().map(Action::Record));
    if !cron_job.spec.suspend && !cron_job.metadata.is_deleting() {
        match Timetable::of(&cron_job.spec, &observed.local_zone) {
            Ok(timetable) => actions.extend(follow(observed, &timetable, &running, now)),
            Err(warning) => actions.push(Action::Record(warning)),
        }
    }
    let spec = &cron_job.spec;
    for (end, limit) in [(COMPLETE, spec.successful_jobs_history_limit), (FAILED, spec.failed_jobs_history_limit)] {
        actions.push(Action::Concurrently(prune(&observed.jobs, end, limit.unwrap_or(usize::MAX))));
    }
    actions
}

/// The status that the Jobs now give, the Jobs that it lists as active, and the news in it.
fn review(observed: &Observed<'_>) -> (Status, Vec<Arc<Job>>, Vec<Event>) {
    let cron_job = observed.cron_job;
    let (mut status, mut running, mut events) = (cron_job.status.clone(), Vec::new(), Vec::new());
    status.active.retain(|JobRef { name, uid, .. }| {
        let Some(job) = (observed.job_named)(name).filter(|job| job.metadata.uid == *uid) else {
            events.push(Event::normal("MissingJob", format!("Active job went missing: {name}")));
            return false;
        };
        if let Some(end) = job.status.end() {
            let message = format!("Saw completed job: {name}, condition: {}", end.r#type);
            events.push(Event::normal("SawCompletedJob", message));
            return false;
        }
        running.push(job);
        true
    });
    for job in &observed.jobs {
        status.last_successful_time = status.last_successful_time.max(job.status.completion_time);
        let meta = &job.metadata;
        if job.is_finished() || meta.is_deleting() || status.active.iter().any(|listed| listed.uid == meta.uid) {
            continue;
        }
        let due = meta.annotations.get(SCHEDULED_AT).and_then(|time| time.parse().ok());
        if due.is_some_and(|due| cron_job.job_name(due) == *meta.name) {
            status.active.push(meta.into());
            running.push(job.clone());
        } else {
            let message = format!("Saw a job that the controller did not create or forgot: {}", meta.name);
            events.push(Event::warning("UnexpectedJob", message));
        }
    }
    (status, running, events)
}

/// Sets the timer for the next start, and makes the latest one that is due. Earlier ones are dropped.
fn follow(observed: &Observed<'_>, timetable: &Timetable, running: &[Arc<Job>], now: Timestamp) -> Vec<Action> {
    let CronJob { metadata, spec, status } = observed.cron_job;
    let last = status.last_schedule_time.or(metadata.creation_timestamp).unwrap_or(now);
    let due = timetable.latest(last, now);
    let mut actions = vec![match timetable.next(due.unwrap_or(last)) {
        Some(next) => Action::RecheckAfter(now.duration_until(next).unsigned_abs()),
        None => Action::Record(Event::warning(
            "InvalidSchedule",
            format!("invalid schedule: {} is never due", spec.schedule),
        )),
    }];
    let Some(due) = due else { return actions };
    let deadline = spec.starting_deadline_seconds.map(SignedDuration::from_secs);
    let earliest = deadline.and_then(|deadline| now.checked_sub(deadline).ok()).unwrap_or(Timestamp::MIN);
    if due.as_second() < earliest.as_second() {
        let message = format!("Missed scheduled time to start a job: {}", due.strftime("%a, %d %b %Y %T %z"));
        actions.push(Action::Record(Event::warning("MissSchedule", message)));
        return actions;
    }
    if timetable.missed_many(last.max(earliest), now) {
        let message = "too many missed start times. Set or decrease .spec.startingDeadlineSeconds or check clock skew";
        actions.push(Action::Record(Event::warning("TooManyMissedTimes", message)));
    }
    actions.extend(start(observed, running, due, timetable.print(due)));
    actions
}

fn start(observed: &Observed<'_>, running: &[Arc<Job>], due: Timestamp, printed: String) -> Vec<Action> {
    let CronJob { metadata: meta, spec, .. } = observed.cron_job;
    let name = observed.cron_job.job_name(due);
    let started = Write::merge_status(CronJob::RESOURCE, meta, json!({"status": {"lastScheduleTime": due}})).into();
    match (observed.job_named)(&name) {
        Some(job) if job.metadata.is_controlled_by(meta) => return vec![started],
        Some(_) => return vec![Action::Record(creation_failure(&format!("jobs.batch {name:?} already exists")))],
        None => {}
    }
    let replaced = match spec.concurrency_policy {
        Concurrency::Forbid if !running.is_empty() => {
            let message = "Not starting job because prior execution is running and concurrency policy is Forbid";
            return vec![Action::Record(Event::normal("JobAlreadyActive", message))];
        }
        Concurrency::Replace => running.iter().map(|job| delete(job)).collect(),
        Concurrency::Allow | Concurrency::Forbid => Vec::new(),
    };
    let mut job = json!({"metadata": spec.job_template.metadata, "spec": spec.job_template.spec});
    job["metadata"]["name"] = json!(name);
    job["metadata"]["annotations"][SCHEDULED_AT] = json!(printed);
    job["metadata"]["ownerReferences"] = json!([CronJob::RESOURCE.controller_reference(meta)]);
    let created = Event::normal("SuccessfulCreate", format!("Created job {name}"));
    let create = Write::create(Job::RESOURCE, &meta.namespace, job).announcing(created);
    vec![Action::Concurrently(replaced), create.into(), started]
}

pub fn creation_failure(cause: &str) -> Event {
    Event::warning("FailedCreate", format!("Error creating job: {cause}"))
}

/// Deletes the oldest of the Jobs that ended in one way.
fn prune(jobs: &[Arc<Job>], end: &str, limit: usize) -> Vec<Write> {
    let ended = jobs.iter().filter(|job| job.status.holding(end).is_some() && !job.metadata.is_deleting());
    let mut ended: Vec<_> = ended.collect();
    ended.sort_by_key(|job| (job.status.start_time, &job.metadata.name));
    ended.into_iter().rev().skip(limit).map(|job| delete(job)).collect()
}

fn delete(job: &Job) -> Write {
    let deleted = Event::normal("SuccessfulDelete", format!("Deleted job {}", job.metadata.name));
    Write::delete_with(Job::RESOURCE, &job.metadata, json!({"propagationPolicy": "Background"})).announcing(deleted)
}
