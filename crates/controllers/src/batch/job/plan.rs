use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;
use skerry_reconcile::{
    Event, Patch, Projection,
    kinds::{Phase, PodSummary},
};

use super::{
    backoff::Streak,
    object::{COMPLETE, Condition, FAILED, FAILURE_TARGET, Job, SUCCESS_CRITERIA_MET, SUSPENDED, Status},
    pod, scale,
    tally::{Stage, Tally},
    verdict::{Deadline, Verdict},
};
use crate::{
    action::{Action, Verb, Write},
    batch::time_left,
    condition::whole_seconds,
    ownership::Owner,
    pods::{self, BURST},
};

pub struct Observed<'a> {
    pub job: &'a Job,
    /// Its pods, but for those that have ended and been released.
    pub pods: Vec<Arc<PodSummary>>,
    pub uncontrolled: Vec<Arc<PodSummary>>,
}

/// One step for a Job that has not finished: claims, or else status and then pods. Notes ended pods in `streak`.
pub fn plan(observed: &Observed<'_>, streak: &mut Streak, now: Timestamp) -> Vec<Action> {
    let claims = claim(observed);
    if !claims.is_empty() {
        return claims;
    }
    let job = observed.job;
    let tally = Tally::new(job, &observed.pods.iter().map(Arc::as_ref).collect::<Vec<_>>());
    let successes = tally.tracked.iter().filter(|pod| pod.phase == Phase::Succeeded);
    successes.chain(&tally.new_failures).for_each(|pod| streak.note(pod));

    let mut status = job.status.clone();
    let recorded = Verdict::recorded(&status);
    let mut events = Vec::from_iter(recorded.is_none().then(|| follow_suspension(job, &mut status, now)).flatten());
    let deadline = Deadline::of(&job.spec, &status, now);
    let verdict = recorded.or_else(|| Verdict::reach(&tally, deadline));
    let stage = match &verdict {
        Some(verdict) if !verdict.is_success => Stage::Failing,
        None if !job.metadata.is_deleting() => Stage::Running,
        _ => Stage::Ending,
    };
    let released = tally.record(&mut status, stage);
    if let Some(verdict) = &verdict {
        events.extend(conclude(&tally, verdict, &mut status, now));
    }

    let mut actions = Vec::new();
    if let (Deadline::In(left), Stage::Running) = (deadline, stage) {
        actions.push(Action::RecheckAfter(left));
    }
    if status != job.status {
        // Counts build on those that were read, so they must not land on another revision.
        let metadata = json!({"resourceVersion": job.metadata.resource_version.to_string()});
        actions.push(
            Write::merge_status(Job::RESOURCE, &job.metadata, json!({"metadata": metadata, "status": status})).into(),
        );
    }
    actions.extend(events.into_iter().map(Action::Record));
    actions.push(Action::Concurrently(released.into_iter().map(pod::release).collect()));
    if verdict.is_some() {
        // A pod that still held the finalizer would count as a failure for being deleted.
        let stopped = tally.active.iter().copied().filter(|pod| !pod::is_tracked(pod));
        actions.push(Action::Concurrently(stopped.take(BURST).map(pods::delete).collect()));
    } else if stage == Stage::Running {
        actions.extend(scale::plan(&tally, streak, now));
    }
    actions
}

/// Deletes a finished Job, with its pods, when its time to live is over.
pub fn plan_expiry(job: &Job, now: Timestamp) -> Option<Action> {
    let seconds = job.spec.ttl_seconds_after_finished.filter(|_| !job.metadata.is_deleting())?;
    if let Some(left) = time_left(job.status.end()?.last_transition_time?, seconds, now) {
        return Some(Action::RecheckAfter(left));
    }
    // The time to live may just have been extended.
    let preconditions = json!({"resourceVersion": job.metadata.resource_version.to_string()});
    let options = json!({"propagationPolicy": "Foreground", "preconditions": preconditions});
    Some(Write::delete_with(Job::RESOURCE, &job.metadata, options).into())
}

/// Whether the pod holds the finalizer although no Job will count it. `job` has the name of its controller.
pub fn is_abandoned(pod: &PodSummary, job: Option<&Job>) -> bool {
    let will_count = |job: &Job| job.spec.is_managed_elsewhere() || !job.is_finished();
    pod::is_tracked(pod)
        && pod.metadata.controller().is_none_or(|owner| {
            let is_of_job = (&*owner.api_version, &*owner.kind) == ("batch/v1", "Job");
            is_of_job && !job.is_some_and(|job| job.metadata.uid == owner.uid && will_count(job))
        })
}

/// A pod gains the finalizer in the write that adopts it.
fn claim(Observed { job, pods, uncontrolled }: &Observed<'_>) -> Vec<Action> {
    let owner = Owner { resource: Job::RESOURCE, meta: &job.metadata, selector: &job.spec.selector };
    let candidates = pods.iter().chain(uncontrolled.iter().take(BURST)).map(|pod| &pod.metadata);
    let mut actions = owner.claim(&PodSummary::RESOURCE, candidates);
    let Some(Action::Concurrently(writes)) = actions.last_mut() else { return actions };
    for write in writes {
        let adopted = uncontrolled.iter().take(BURST).find(|pod| pod.metadata.name == write.key.name);
        if let (Some(pod), Verb::Patch(Patch::Merge(patch))) = (adopted, &mut write.verb) {
            let others = pod.metadata.finalizers.iter().map(|held| &**held).filter(|held| *held != pod::FINALIZER);
            patch["metadata"]["finalizers"] = others.chain([pod::FINALIZER]).collect();
        }
    }
    actions
}

/// Starts the Job's clock, and starts it anew when the Job is resumed.
fn follow_suspension(job: &Job, status: &mut Status, now: Timestamp) -> Option<Event> {
    let was_suspended = status.holding(SUSPENDED).is_some();
    if !job.spec.suspend && (was_suspended || status.start_time.is_none()) {
        status.start_time = Some(whole_seconds(now));
    }
    let (truth, reason, event) = match (was_suspended, job.spec.suspend) {
        (false, true) => ("True", "JobSuspended", Event::normal("Suspended", "Job suspended")),
        (true, false) => ("False", "JobResumed", Event::normal("Resumed", "Job resumed")),
        _ => return None,
    };
    status.set(Condition::new(SUSPENDED, truth, reason, &event.message, now));
    Some(event)
}

/// Records the verdict at once, and the end when the last pod has stopped and been counted.
fn conclude(tally: &Tally<'_>, verdict: &Verdict, status: &mut Status, now: Timestamp) -> Option<Event> {
    let (decision, end) = if verdict.is_success { (SUCCESS_CRITERIA_MET, COMPLETE) } else { (FAILURE_TARGET, FAILED) };
    let condition = |r#type| Condition::new(r#type, "True", &verdict.reason, &verdict.message, now);
    if status.holding(decision).is_none() {
        status.set(condition(decision));
    }
    if !tally.is_at_rest() {
        return None;
    }
    status.set(condition(end));
    let start = *status.start_time.get_or_insert(whole_seconds(now));
    if !verdict.is_success {
        return Some(Event::warning(verdict.event_reason(), &verdict.message));
    }
    // The clock may have been set back.
    status.completion_time = Some(whole_seconds(now).max(start));
    Some(Event::normal("Completed", "Job completed"))
}
