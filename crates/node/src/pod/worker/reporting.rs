//! Tells the API how the pod is, in as few writes as stay truthful.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use skerry_reconcile::{ApiError, Event, Patch, Projection};
use tokio::sync::watch;

use super::super::state::{Run, SandboxState, Step};
use super::super::status::Status;
use super::super::status::containers::back_off_shows_at;
use super::super::{Pod, support};
use super::{ContainerView, View, Wanted, Worker};

/// A start that takes less than this is reported once, when it is over.
const PATIENCE: SignedDuration = SignedDuration::from_millis(500);
const RETRY: SignedDuration = SignedDuration::from_secs(1);

pub(super) struct Reporting {
    view: watch::Sender<View>,
    taken_at: Timestamp,
    /// Since when the API has been behind.
    behind_since: Option<Timestamp>,
    ignored_fields: Vec<String>,
    deleted: bool,
}

impl Reporting {
    pub fn new(view: watch::Sender<View>) -> Self {
        Self { view, taken_at: Timestamp::now(), behind_since: None, ignored_fields: Vec::new(), deleted: false }
    }
}

impl Worker {
    /// Returns when to report again if nothing happens before.
    pub(super) async fn report(&mut self, finished: bool, now: Timestamp) -> Option<Timestamp> {
        let status = Status::of(self.life(), self.context.network.node_address(), self.reporting.taken_at, now);
        self.publish(&status);
        if self.state.gone {
            return None;
        }
        self.name_ignored_fields();
        if status != self.pod.status {
            let deadline = *self.reporting.behind_since.get_or_insert(now) + PATIENCE;
            if now < deadline && self.is_starting() && !self.pod.status.is_ready() {
                return Some(deadline);
            }
        }
        match self.write(&status, finished).await {
            Ok(()) => self.reporting.behind_since = None,
            // The watch is about to say that the pod has gone, or the lease has said that no server answers.
            Err(error) if error.is_not_found() || error.is_conflict() || error.is_outage() => return Some(now + RETRY),
            Err(error) => {
                tracing::warn!(pod = self.pod.label(), %error, "cannot report on a pod");
                return Some(now + RETRY);
            }
        }
        let setbacks = self.state.containers.iter().filter_map(|container| container.setback.as_ref());
        setbacks.map(back_off_shows_at).filter(|moment| *moment > now).min()
    }

    fn is_starting(&self) -> bool {
        let is_busy = self.state.sandbox == SandboxState::Changing
            || self.state.containers.iter().any(|container| container.step != Step::Idle)
            || self.state.guest.is_none() && self.slots.iter().any(|slot| slot.care.is_some());
        is_busy && !self.life().phase().is_final()
    }

    async fn write(&mut self, status: &Status, finished: bool) -> Result<(), ApiError> {
        let (key, uid) = (self.pod.meta.key(), self.pod.meta.uid.clone());
        if *status != self.pod.status {
            let reply =
                self.context.api.patch_status(&Pod::RESOURCE, &key, &Patch::Strategic(status.patch(&uid))).await?;
            self.want(Wanted::new(reply.parse()?));
        }
        if finished && self.pod.meta.is_deleting() && !self.reporting.deleted {
            let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": uid}});
            self.context.api.delete(&Pod::RESOURCE, &key, &options).await?;
            self.reporting.deleted = true;
        }
        Ok(())
    }

    fn publish(&self, status: &Status) {
        let task = |run: &Option<Run>| self.tasks.get(&run.as_ref()?.id).cloned();
        let containers = self.pod.containers().zip(&self.state.containers).zip(&self.slots);
        let containers = containers.map(|((spec, container), slot)| {
            let state = status.containers().find(|status| status.name == spec.name).and_then(|s| s.state.as_ref());
            let waiting = state.and_then(|state| state.waiting.as_ref()?.reason.clone());
            let is_between_runs = waiting.is_some() && container.running().is_none();
            let last_ended = task(if is_between_runs { &container.latest } else { &container.previous });
            let (runs_qemu, guest) = (slot.care.is_some(), slot.care.as_ref().and_then(|care| care.guest.clone()));
            (
                spec.name.clone(),
                ContainerView { latest: task(&container.latest), last_ended, waiting, runs_qemu, guest },
            )
        });
        self.reporting.view.send_replace(containers.collect());
    }

    fn name_ignored_fields(&mut self) {
        let fields = support::ignored(&self.pod);
        if fields != self.reporting.ignored_fields && !fields.is_empty() {
            let message = format!("Skerry does not support these fields, and ignores them: {}", fields.join(", "));
            self.events(None)(Event::warning("UnsupportedFields", message));
        }
        self.reporting.ignored_fields = fields;
    }
}
