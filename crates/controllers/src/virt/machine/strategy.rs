//! Whether a machine should start or stop now.

use jiff::Timestamp;

use super::object::{Change, Machine, Request, RunStrategy, StartFailure};
use crate::{
    condition::whole_seconds,
    virt::{
        backoff,
        instance::{Instance, Phase},
    },
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Stay,
    Start,
    Stop,
}

pub struct Decision {
    pub step: Step,
    /// Those that are still to be met.
    pub requests: Vec<Request>,
    pub start_failure: Option<StartFailure>,
}

pub fn decide(machine: &Machine, instance: Option<&Instance>, now: Timestamp) -> Decision {
    use RunStrategy::{Always, Halted, Manual, Once, RerunOnFailure};
    let strategy = if machine.metadata.is_deleting() { Halted } else { machine.strategy() };
    let mut requests = if strategy == Halted { Vec::new() } else { outstanding(machine, instance) };
    let step = match instance {
        None => {
            let starts = match strategy {
                Always | Once => true,
                RerunOnFailure => !requests.is_empty() || machine.status.run_strategy != Some(RerunOnFailure),
                Manual => !requests.is_empty(),
                Halted => false,
            };
            if starts { Step::Start } else { Step::Stay }
        }
        Some(instance) if instance.metadata.is_deleting() => Step::Stay,
        // A start that is still outstanding waits for an ended instance to make way.
        Some(_) if strategy == Halted || !requests.is_empty() => Step::Stop,
        Some(instance) if instance.has_ended() && matches!(strategy, Always | RerunOnFailure) => {
            if strategy == RerunOnFailure && instance.status.phase == Phase::Failed {
                requests.push(Request { action: Change::Start, ..Request::default() });
            }
            Step::Stop
        }
        Some(_) => Step::Stay,
    };
    let retries = strategy == Always || strategy == RerunOnFailure && (instance.is_some() || step == Step::Start);
    Decision { step, requests, start_failure: start_failure(machine, instance, now).filter(|_| retries) }
}

/// At most a stop of the present instance, and then a start.
fn outstanding(machine: &Machine, instance: Option<&Instance>) -> Vec<Request> {
    let all = &machine.status.state_change_requests;
    // A stop cancels whatever was asked before it.
    let recent = &all[all.iter().rposition(|request| request.action == Change::Stop).unwrap_or(0)..];
    let find = |action| recent.iter().find(|request| request.action == action);
    let stop = find(Change::Stop).filter(|stop| instance.is_some_and(|it| stop.uid.as_ref() == Some(&it.metadata.uid)));
    let is_live = instance.is_some_and(|instance| !instance.has_ended() && !instance.metadata.is_deleting());
    let start = find(Change::Start).filter(|_| stop.is_some() || !is_live);
    stop.into_iter().chain(start).cloned().collect()
}

/// Counts the instances in a row that ended before they ran.
fn start_failure(machine: &Machine, instance: Option<&Instance>, now: Timestamp) -> Option<StartFailure> {
    let recorded = machine.status.start_failure.clone();
    let Some(instance) = instance else { return recorded };
    if instance.status.entered(Phase::Running).is_some() {
        return None;
    }
    let uid = &instance.metadata.uid;
    let counted = recorded.as_ref().is_some_and(|failure| failure.last_failed_uid == *uid);
    if counted || !instance.has_ended() || instance.metadata.is_deleting() {
        return recorded;
    }
    let count = recorded.map_or(0, |failure| failure.consecutive_fail_count).saturating_add(1);
    Some(StartFailure {
        consecutive_fail_count: count,
        last_failed_uid: uid.clone(),
        retry_after_timestamp: whole_seconds(now) + backoff::delay(count, uid),
    })
}
