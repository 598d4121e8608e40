//! What the controllers that own pods have in common.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use skerry_reconcile::{Event, Projection, kinds::PodSummary};

use crate::action::{Action, Verb, Write};

/// The most pods that one reconcile creates or deletes.
pub const BURST: usize = 500;

pub fn create(namespace: &str, pod: Value) -> Write {
    Write::create(PodSummary::RESOURCE, namespace, pod).announcing(Event::normal("SuccessfulCreate", "Created pod: "))
}

pub fn delete(pod: &PodSummary) -> Write {
    let event = Event::normal("SuccessfulDelete", format!("Deleted pod: {}", pod.metadata.name));
    Write::delete(PodSummary::RESOURCE, &pod.metadata).announcing(event)
}

/// Up to a burst, in batches that double, so that a template which is refused costs one call and not hundreds.
pub fn slow_start(creations: impl Iterator<Item = Write>) -> Vec<Action> {
    let mut creations = creations.take(BURST).peekable();
    let mut batches = Vec::new();
    while creations.peek().is_some() {
        batches.push(Action::Concurrently(creations.by_ref().take(1 << batches.len()).collect()));
    }
    batches
}

/// The warning about a creation or deletion that was refused.
pub fn failure(failed: &Write, cause: &str) -> Option<Event> {
    match failed.verb {
        Verb::Create(_) => Some(Event::warning("FailedCreate", format!("Error creating: {cause}"))),
        Verb::Delete { .. } => Some(Event::warning("FailedDelete", format!("Error deleting: {cause}"))),
        _ => None,
    }
}

/// Zero if the pod is available; `None` if waiting will not make it so.
pub fn until_available(pod: &PodSummary, min_ready_seconds: i64, now: Timestamp) -> Option<Duration> {
    if !pod.ready || min_ready_seconds == 0 {
        return pod.ready.then_some(Duration::ZERO);
    }
    let left = SignedDuration::from_secs(min_ready_seconds) - now.duration_since(pod.ready_since?);
    Some(left.try_into().unwrap_or_default())
}
