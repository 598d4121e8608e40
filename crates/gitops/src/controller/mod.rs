//! One reconcile of an application.

mod automation;
mod compare;
mod deletion;
mod size;
mod status;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use serde::Deserialize;
use serde_json::{Value, json};
use skerry_kinds::toolkit::Json;
use skerry_reconcile::{Event, Key, ObjectRef};

use self::automation::{Decision, Situation};
use self::status::Update;
use crate::desired::Placed;
use crate::memory::Memory;
use crate::model::{Comparison, Condition, OperationState, Origin, Phase, instance};
use crate::project::Project;
use crate::sync::WINDOW_RECHECK;
use crate::target::{Inputs, Rendition};
use crate::{APPLICATIONS, Application, Delivery, Error, REFRESH, now};

/// When to ask the server again after a refusal whose end no watch would tell of.
const RECHECK: Duration = Duration::from_secs(10);

impl Delivery {
    pub(crate) async fn reconcile(self, key: Key) -> Result<(), Error> {
        let Some(app) = self.applications().get(&key) else {
            self.forget(&key);
            return Ok(self.0.objects.release_hooks(&instance(&key)).await?);
        };
        self.live().ready().await;
        let (memory, object) = (self.memory(&app), app.to_value());
        let recorded = Option::<OperationState>::deserialize(object.at("status.operationState")).unwrap_or_default();
        let mut update = Update::new(&object);
        update.operation = self.operate(&app, &memory, &object, recorded.as_ref()).await?;
        let state = update.operation.clone().or(recorded.clone());
        let is_operating = state.as_ref().is_some_and(|state| !state.phase.is_complete());
        match self.admit(&app) {
            Err(cause) => update.comparison = Some(self.refuse(&app, &memory, cause)),
            Ok(project) => match self.current_target(&app, &memory) {
                None => self.declare_recorded(&app, &memory, &project, &object),
                Some(rendition) => {
                    let placed = rendition.manifests.as_ref().map(|all| Placed::new(&app, all, self.live()));
                    let mut comparison = self.compare(&app, &memory, &project, placed.as_ref(), state.as_ref()).await;
                    if !is_operating && update.operation.is_none() && !app.meta.is_deleting() {
                        update.request =
                            self.automate(&app, &project, &object, &rendition, state.as_ref(), &mut comparison);
                    }
                    if let (Ok(placed), false) = (&placed, app.meta.is_deleting()) {
                        deletion::hold_for_hooks(placed, &mut update);
                    }
                    (update.comparison, update.rendition) = (Some(comparison), Some(rendition));
                }
            },
        }
        if app.meta.is_deleting() && !is_operating {
            self.tear_down(&app, &mut update).await;
        }
        update.ends_refresh = Self::is_refreshed(&app, &memory, &update);
        update.summary = self.summary(&app);
        self.store(&app, &memory, &update).await?;
        self.report(&app, recorded.as_ref(), update.operation.as_ref());
        Ok(())
    }

    /// The manifests of the spec as it is. If those are not in yet, asks for them.
    fn current_target(&self, app: &Application, memory: &Memory) -> Option<Arc<Rendition>> {
        let (refresh, mut target) = (app.meta.annotations.get(REFRESH), memory.target.lock());
        let rendition = target.rendition.clone().filter(|rendition| rendition.inputs == Inputs::of(app));
        let is_new_refresh = refresh.is_some() && target.refresh.is_none();
        if is_new_refresh {
            target.wanted = Some(Instant::now());
            (target.refresh, target.is_hard) = (target.wanted, refresh == Some("hard"));
        }
        if refresh.is_none() {
            target.refresh = None;
        }
        if is_new_refresh || rendition.is_none() {
            self.0.fetches.add(app.meta.key());
        }
        rendition
    }

    fn is_refreshed(app: &Application, memory: &Memory, update: &Update) -> bool {
        let target = memory.target.lock();
        let is_fresh = |compared| {
            target.as_of >= target.refresh
                && target.rendition.as_ref().is_some_and(|newest| Arc::ptr_eq(newest, compared))
        };
        app.meta.annotations.get(REFRESH).is_some()
            && update.comparison.is_some()
            && update.rendition.as_ref().is_none_or(is_fresh)
    }

    /// The operation that automation asks for, if any.
    fn automate(
        &self,
        app: &Application,
        project: &Project,
        object: &Value,
        rendition: &Rendition,
        last: Option<&OperationState>,
        comparison: &mut Comparison,
    ) -> Option<Value> {
        let situation = Situation {
            automated: app.automation()?,
            policy: object.at("spec.syncPolicy"),
            target: Origin::of_spec(&object["spec"]).at(&rendition.revisions),
            comparison,
            last,
        };
        match automation::decide(&situation, now()) {
            Decision::Nothing => {}
            Decision::Refuse(cause) => comparison.conditions.push(Condition::new("SyncError", cause)),
            Decision::Wait(pause) => self.0.queue.add_after(app.meta.key(), pause),
            Decision::Sync(operation) if project.check_windows(app, false, now()).is_ok() => return Some(operation),
            Decision::Sync(_) => self.0.queue.add_after(app.meta.key(), WINDOW_RECHECK),
        }
        None
    }

    fn summary(&self, app: &Application) -> Value {
        let summary = self.live().summary(&app.meta.key());
        let lists = [("externalURLs", summary.external_urls), ("images", summary.images)];
        Value::from_iter(lists.into_iter().filter(|(_, list)| !list.is_empty()).map(|(name, list)| (name, json!(list))))
    }

    /// What a sync has done must be recorded even if somebody has changed the application meanwhile.
    async fn store(&self, app: &Application, memory: &Memory, update: &Update<'_>) -> Result<(), Error> {
        let (api, key, mut stored) = (&self.0.objects.api, app.meta.key(), update.base.clone());
        loop {
            let updated = update.applied_to(&stored, app.spec.revision_history_limit, now());
            if updated == stored {
                break;
            }
            match api.replace(&APPLICATIONS, &key, "", &updated).await {
                Ok(_) if app.meta.is_deleting() && updated.list("metadata.finalizers").is_empty() => return Ok(()),
                Ok(reply) => break self.applications().reached(reply.meta()?.resource_version).await,
                Err(error) if error.is_conflict() && update.operation.is_some() => {
                    stored = api.get(&APPLICATIONS, &key).await?.parse()?;
                }
                // The other write wakes the controller again.
                Err(error) if error.is_conflict() || error.is_not_found() => return Ok(()),
                Err(error) => return Err(error.into()),
            }
            if stored.text("metadata.uid") != &*app.meta.uid {
                return Ok(());
            }
        }
        if update.ends_refresh {
            memory.target.lock().refresh = None;
        }
        if update.comparison.is_some() {
            memory.is_settled.send_replace(true);
        }
        Ok(())
    }

    fn report(&self, app: &Application, old: Option<&OperationState>, new: Option<&OperationState>) {
        let Some(new) = new else { return };
        let revisions = new.sync_result.as_ref().map(|result| result.origin.revisions().join(", ")).unwrap_or_default();
        let event = match new.phase {
            Phase::Succeeded => Event::normal("OperationCompleted", format!("Sync operation to {revisions} succeeded")),
            Phase::Failed | Phase::Error => {
                Event::warning("OperationCompleted", format!("Sync operation to {revisions} failed: {}", new.message))
            }
            _ if old.is_some_and(|old| !old.phase.is_complete()) => return,
            _ => match new.operation.text("initiatedBy.username") {
                "" => Event::normal("OperationStarted", "Initiated automated sync"),
                user => Event::normal("OperationStarted", format!("{user} initiated sync")),
            },
        };
        self.0.events.record(ObjectRef::new(APPLICATIONS, &app.meta), event);
    }
}
