//! One attempt at a sync: runs what [`plan::next`] says until there is something to wait for.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use futures::{FutureExt, StreamExt, stream};
use itertools::Itertools;
use jiff::Timestamp;
use skerry_reconcile::ApiError;
use skerry_tree::{HealthStatus, LiveObject, ObjectId};

use super::deletion_approval;
use super::plan::{self, Next, Progress, Role};
use super::task::{Action, Task};
use crate::annotations::{Annotations, Moment, Options};
use crate::desired::Desired;
use crate::manifest::Manifest;
use crate::model::{Phase, ResourceResult, ResultCode, SyncOperation, SyncResult};
use crate::project::Project;
use crate::{Application, Delivery};

/// Writes in flight share a commit.
const WRITES: usize = 32;

pub struct Outcome {
    pub phase: Phase,
    pub message: String,
}

impl Outcome {
    pub fn new(phase: Phase, message: impl Into<String>) -> Self {
        Self { phase, message: message.into() }
    }
}

pub struct Run<'a> {
    pub delivery: &'a Delivery,
    pub app: &'a Application,
    pub project: &'a Project,
    pub sync: &'a SyncOperation,
    pub manifests: &'a [Arc<Manifest>],
    pub started_at: Timestamp,
    pub result: &'a mut SyncResult,
}

impl<'a> Run<'a> {
    pub async fn advance(mut self) -> Result<Outcome, ApiError> {
        let mut tasks = self.tasks().await;
        if self.result.resources.is_empty() {
            self.result.resources = self.refusals(&tasks).await;
            if !self.result.resources.is_empty() {
                return Ok(self.failure("one or more synchronization tasks are not valid"));
            }
            if self.sync.dry_run {
                tasks.retain(|task| task.step.0 != Moment::SyncFail);
                self.result.resources = self.perform(&tasks).await;
                return Ok(Outcome::new(Phase::Succeeded, "successfully synced (no more tasks)"));
            }
        }
        let mut has_rediscovered = false;
        loop {
            let progress = self.observe(&tasks).await?;
            let chosen = |positions: Vec<usize>| Vec::from_iter(positions.into_iter().map(|at| tasks[at].clone()));
            match plan::next(&progress) {
                Next::Await(blocking) => return Ok(waiting(&chosen(blocking))),
                Next::Run(batch) => {
                    let batch = chosen(batch);
                    if batch.iter().any(Task::lacks_kind) && !std::mem::replace(&mut has_rediscovered, true) {
                        self.delivery.live().rediscover().await;
                        tasks = self.tasks().await;
                        continue;
                    }
                    has_rediscovered = false;
                    if let Some(obstacle) = self.prepare(&batch).await? {
                        return Ok(Outcome::new(Phase::Running, obstacle));
                    }
                    let results = self.perform(&batch).await;
                    self.result.resources.extend(results);
                }
                Next::Succeed => {
                    self.clean_up(&tasks, true).await?;
                    return Ok(Outcome::new(Phase::Succeeded, "successfully synced (all tasks run)"));
                }
                Next::Fail => {
                    self.clean_up(&tasks, false).await?;
                    return Ok(self.failure("one or more synchronization tasks completed unsuccessfully"));
                }
            }
        }
    }

    pub(super) fn options(&self) -> Options<'a> {
        let own = &self.sync.sync_options;
        if own.is_empty() { self.app.options() } else { Options::of(own) }
    }

    /// The objects that have a result.
    pub(super) fn begun(&self) -> HashSet<ObjectId> {
        self.result.resources.iter().map(ResourceResult::id).collect()
    }

    /// The tasks that could never succeed. With any of these, none runs.
    async fn refusals(&self, tasks: &[Task]) -> Vec<ResourceResult> {
        let mut refusals = Vec::new();
        for task in tasks {
            let Action::Apply(desired) = &task.action else { continue };
            let verdict = match self.objection(desired) {
                Some(cause) => Err(cause),
                None => self.delivery.check(self.app, desired, self.options(), self.sync.is_forced()).await,
            };
            refusals.extend(verdict.err().map(|cause| task.result(ResultCode::SyncFailed, Phase::Failed, cause)));
        }
        refusals
    }

    fn objection(&self, Desired { id, .. }: &Desired) -> Option<String> {
        let (project, live) = (self.app.project(), self.delivery.live().get(id));
        if !self.project.permits(id) {
            let place = if id.namespace.is_empty() { String::new() } else { format!(" in namespace {}", id.namespace) };
            return Some(format!("resource {}:{}{place} is not permitted in project {project}", id.group, id.kind));
        }
        let other = live?.instance.clone().filter(|other| *other != self.app.instance())?;
        self.options()
            .is_on("FailOnSharedResource")
            .then(|| format!("Shared resource found: {id} is part of application {other}"))
    }

    /// Brings the results of running tasks up to date.
    async fn observe(&mut self, tasks: &[Task]) -> Result<Vec<Progress>, ApiError> {
        let mut results: HashMap<_, _> =
            self.result.resources.iter_mut().map(|result| ((result.id(), result.sync_phase.clone()), result)).collect();
        let last_step = tasks.iter().map(|task| task.step).filter(|step| step.0 < Moment::SyncFail).max();
        let mut progress = Vec::new();
        for task in tasks {
            let (role, mut phase) = (task.role(), None);
            // Nothing waits for an object of the last step, so its bad health is no failure of the sync.
            let is_awaited = role != Role::Object || Some(task.step) < last_step;
            if let Some(result) = results.get_mut(&(task.id().clone(), task.step.0.name())) {
                if result.hook_phase == Phase::Running {
                    let (phase, message) = match task.hook() {
                        Some(hook) => self.delivery.hook_outcome(hook).await?,
                        None if is_awaited => readiness(self.delivery.live().get(task.id()).as_deref()),
                        None => (Phase::Succeeded, String::new()),
                    };
                    result.hook_phase = phase;
                    if phase.is_failure() || (phase.is_complete() && task.hook().is_some() && !message.is_empty()) {
                        result.message = message;
                    }
                }
                let is_leaving = result.status == Some(ResultCode::Pruned)
                    && self.delivery.live().get(task.id()).is_some_and(|live| live.meta.is_deleting());
                phase = Some(if is_leaving { Phase::Running } else { result.hook_phase });
            }
            progress.push(Progress { step: task.step, batch: task.batch(), phase, role });
        }
        Ok(progress)
    }

    /// Removes the hooks of earlier syncs. Says what the batch still waits for.
    async fn prepare(&self, batch: &[Task]) -> Result<Option<String>, ApiError> {
        for hook in batch.iter().filter_map(Task::hook).filter(|hook| hook.annotations().cleanup().before_creation) {
            if let Some(old) = self.delivery.live().get(&hook.id).filter(|_| self.project.permits(&hook.id)) {
                self.delivery.0.objects.delete(&old, "Foreground").await?;
            }
        }
        let is_unconfirmed = self.sync.prune && deletion_approval(self.app) < Some(self.started_at);
        Ok(batch.iter().find_map(|task| match &task.action {
            Action::Prune(extra) if is_unconfirmed && self.prune_option(extra) == "confirm" => {
                Some(format!("waiting for pruning confirmation of {}", extra.id))
            }
            _ => {
                let old = self.delivery.live().get(&task.hook()?.id).filter(|old| old.meta.is_deleting())?;
                Some(format!("waiting for deletion of hook {}", old.id))
            }
        }))
    }

    async fn perform(&self, batch: &[Task]) -> Vec<ResourceResult> {
        let work: Vec<_> = batch.iter().map(|task| self.perform_one(task).boxed()).collect();
        stream::iter(work).buffered(WRITES).collect().await
    }

    async fn perform_one(&self, task: &Task) -> ResourceResult {
        let outcome = match &task.action {
            Action::Apply(desired) => self.apply(desired).await.map(|message| (ResultCode::Synced, message)),
            Action::Prune(extra) => self.prune(extra).await,
        };
        match outcome {
            Ok((ResultCode::Synced, message)) if !self.sync.dry_run => {
                task.result(ResultCode::Synced, Phase::Running, message)
            }
            Ok((code, message)) => task.result(code, Phase::Succeeded, message),
            Err(cause) => task.result(ResultCode::SyncFailed, Phase::Failed, cause),
        }
    }

    async fn apply(&self, desired: &Desired) -> Result<String, String> {
        self.objection(desired).map_or(Ok(()), Err)?;
        let outcome =
            self.delivery.apply(self.app, desired, self.options(), self.sync.is_forced(), self.sync.dry_run).await;
        // The checks have passed, so a dry run fails only for want of what it has not created.
        outcome.or_else(|cause| {
            if self.sync.dry_run { Ok(format!("{} would be applied (dry run)", desired.id)) } else { Err(cause) }
        })
    }

    async fn prune(&self, extra: &LiveObject) -> Result<(ResultCode, String), String> {
        let propagation = match self.options().get("PrunePropagationPolicy") {
            "background" => "Background",
            "orphan" => "Orphan",
            _ => "Foreground",
        };
        let (code, message) = match () {
            () if !self.sync.prune => (ResultCode::PruneSkipped, "ignored (requires pruning)"),
            () if self.prune_option(extra) == "false" => (ResultCode::PruneSkipped, "ignored (no prune)"),
            () if self.sync.dry_run => (ResultCode::Pruned, "pruned (dry run)"),
            () => {
                self.delivery.0.objects.delete(extra, propagation).await.map_err(|error| error.message())?;
                (ResultCode::Pruned, "pruned")
            }
        };
        Ok((code, message.into()))
    }

    fn prune_option<'o>(&'o self, extra: &'o LiveObject) -> &'o str {
        self.options().for_object(Annotations(&extra.meta.annotations)).get("Prune")
    }

    /// Deletes the hooks that ran and ask to be deleted after this outcome.
    async fn clean_up(&self, tasks: &[Task], has_succeeded: bool) -> Result<(), ApiError> {
        let begun = self.begun();
        let has_run = |hook: &&Desired| begun.contains(&hook.id) && self.project.permits(&hook.id);
        for hook in tasks.iter().filter_map(Task::hook).filter(has_run) {
            let (cleanup, objects) = (hook.annotations().cleanup(), &self.delivery.0.objects);
            let is_deleted = if has_succeeded { cleanup.on_success } else { cleanup.on_failure };
            match self.delivery.live().get(&hook.id) {
                Some(live) if is_deleted => objects.delete(&live, "Background").await?,
                Some(live) => objects.release(&live).await?,
                None => {}
            }
        }
        Ok(())
    }

    fn failure(&self, summary: &str) -> Outcome {
        let failed = self.result.resources.iter().filter(|result| result.hook_phase.is_failure());
        let causes = failed.map(|result| match result.status {
            Some(ResultCode::SyncFailed) => result.message.clone(),
            _ => format!("{}: {}", result.id(), result.message),
        });
        Outcome::new(Phase::Failed, format!("{summary}, reason: {}", causes.unique().take(10).join("; ")))
    }
}

fn readiness(live: Option<&LiveObject>) -> (Phase, String) {
    let Some(live) = live else { return (Phase::Failed, "the object was deleted during the sync".into()) };
    match &live.health {
        Some(health) if health.status == HealthStatus::Degraded => (Phase::Failed, health.message.clone()),
        Some(health) if health.status != HealthStatus::Healthy => (Phase::Running, String::new()),
        _ => (Phase::Succeeded, String::new()),
    }
}

fn waiting(blocking: &[Task]) -> Outcome {
    let first = &blocking[0];
    let awaited = match (&first.action, first.hook()) {
        (Action::Prune(_), _) => "deletion of",
        (_, Some(_)) => "completion of hook",
        (_, None) => "healthy state of",
    };
    let more = if blocking.len() > 1 { format!(" and {} more", blocking.len() - 1) } else { String::new() };
    Outcome::new(Phase::Running, format!("waiting for {awaited} {}{more}", first.id()))
}
