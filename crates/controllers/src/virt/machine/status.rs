//! A machine's status.

use jiff::Timestamp;
use serde_json::json;
use skerry_reconcile::{Event, Projection};

use super::{
    object::{Machine, Status},
    plan::Observed,
    strategy::{Decision, Step},
    template::{self, GENERATION, SOURCE_HASH},
};
use crate::{
    action::{Action, Write},
    condition::Condition,
    virt::{
        instance::{Instance, Phase},
        profile::Choice,
    },
};

/// What came of a decision.
#[derive(Debug, Default, PartialEq)]
pub enum Outcome {
    #[default]
    Nothing,
    Started,
    /// With a reason and a message.
    Failed(&'static str, String),
}

/// Writes the status if it has changed.
pub fn report(observed: &Observed<'_>, decision: &Decision, outcome: Outcome, now: Timestamp) -> Vec<Action> {
    let Machine { metadata, status: old, .. } = observed.machine;
    let new = compute(observed, decision, &outcome, now);
    if new == *old {
        return Vec::new();
    }
    let mut patch = json!({"status": new});
    if new.state_change_requests != old.state_change_requests {
        patch["status"]["stateChangeRequests"] = json!(new.state_change_requests);
        patch["metadata"]["resourceVersion"] = json!(metadata.resource_version.to_string());
    }
    let mut actions = vec![Write::merge_status(Machine::RESOURCE, metadata, patch).into()];
    if let Outcome::Failed(reason, message) = outcome
        && new.conditions.get("Failure") != old.conditions.get("Failure")
    {
        actions.push(Action::Record(Event::warning(reason, message)));
    }
    actions
}

fn compute(observed: &Observed<'_>, decision: &Decision, outcome: &Outcome, now: Timestamp) -> Status {
    let (machine, instance) = (observed.machine, observed.instance());
    let live = instance.filter(|instance| !instance.has_ended());
    let annotation = |key| live?.metadata.annotations.get(key);
    let outdated = annotation(SOURCE_HASH).is_some_and(|hash| hash != template::source_hash(observed));

    let mut conditions = machine.status.conditions.clone();
    let inherited = |r#type| instance?.status.conditions.get(r#type).cloned();
    let ready = inherited("Ready").unwrap_or_else(|| match instance {
        Some(_) => Condition::new("Ready", "False", "VMIConditionMissing", "VMI is missing the Ready condition", now),
        None => Condition::new("Ready", "False", "VMINotExists", "VMI does not exist", now),
    });
    let is_ready = ready.status == "True";
    conditions.put("Ready", Some(ready));
    for r#type in ["Paused", "PodScheduled", "HardwareAccelerated", "LiveMigratable"] {
        conditions.put(r#type, inherited(r#type));
    }
    // During a back-off, this is all that is left to say why the last instance failed.
    if instance.is_some() || decision.start_failure.is_none() {
        conditions.put("Synchronized", inherited("Synchronized"));
    }
    let failure = match outcome {
        Outcome::Failed(reason, message) => Some(Condition::new("Failure", "True", reason, message, now)),
        _ => None,
    };
    conditions.put("Failure", failure);
    let message = "The template, instancetype or preference has changed since the instance started";
    conditions.put("RestartRequired", outdated.then(|| Condition::new("RestartRequired", "True", "", message, now)));

    let [instancetype_ref, preference_ref] = observed.profiles.each_ref().map(|(_, choice)| match choice {
        Choice::Pinned(reference, _) => Some(reference.clone()),
        _ => None,
    });
    let started = *outcome == Outcome::Started;
    let started_from = annotation(GENERATION).filter(|_| outdated).and_then(|generation| generation.parse().ok());
    let still_to_start = decision.step == Step::Start && !started;
    Status {
        observed_generation: started_from.unwrap_or(machine.metadata.generation),
        desired_generation: machine.metadata.generation,
        created: instance.is_some() || started,
        ready: is_ready,
        printable_status: if started { "Starting" } else { printable(machine, live, decision) }.into(),
        conditions,
        run_strategy: if still_to_start { machine.status.run_strategy } else { Some(machine.strategy()) },
        start_failure: decision.start_failure.clone(),
        instancetype_ref,
        preference_ref,
        state_change_requests: if started { Vec::new() } else { decision.requests.clone() },
    }
}

fn printable(machine: &Machine, live: Option<&Instance>, decision: &Decision) -> &'static str {
    if machine.metadata.is_deleting() {
        return "Terminating";
    }
    let Some(instance @ Instance { metadata, status, .. }) = live else {
        return if decision.start_failure.is_some() { "CrashLoopBackOff" } else { "Stopped" };
    };
    let reason = |r#type| status.conditions.get(r#type).map(|condition| &*condition.reason);
    match reason("Synchronized") {
        _ if metadata.is_deleting() || decision.step == Step::Stop => "Stopping",
        _ if instance.is_migrating() => "Migrating",
        _ if reason("Paused").is_some() => "Paused",
        _ if status.phase == Phase::Running => "Running",
        Some("FailedPvcNotFound") => "ErrorPvcNotFound",
        _ if reason("PodScheduled") == Some("Unschedulable") => "ErrorUnschedulable",
        Some("ErrImagePull") => "ErrImagePull",
        Some("ImagePullBackOff") => "ImagePullBackOff",
        _ => "Starting",
    }
}
