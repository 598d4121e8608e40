//! Deleting an application: its PreDelete hooks, then its objects, then its PostDelete hooks.

use std::sync::Arc;

use skerry_kinds::toolkit::Json;
use skerry_tree::LiveObject;

use super::RECHECK;
use super::status::Update;
use crate::annotations::{Annotations, Moment};
use crate::desired::{Desired, Placed};
use crate::manifest::DEFINITION;
use crate::model::{Condition, Phase};
use crate::project::Project;
use crate::sync::{deletion_approval, named_hook};
use crate::{Application, Delivery, Error, FINALIZER};

const PRE_DELETE: &str = "pre-delete-finalizer.argocd.argoproj.io";
const POST_DELETE: &str = "post-delete-finalizer.argocd.argoproj.io";

/// Keeps a finalizer on the application for as long as it has hooks of that moment.
pub fn hold_for_hooks(placed: &Placed, update: &mut Update<'_>) {
    for (finalizer, moment) in [(PRE_DELETE, Moment::PreDelete), (POST_DELETE, Moment::PostDelete)] {
        if !placed.hooks.iter().any(|hook| hook.annotations().moments().contains(&moment)) {
            update.finalizers.retain(|held| !held.starts_with(finalizer));
        } else if !update.finalizers.iter().any(|held| held == finalizer) {
            update.finalizers.push(finalizer.into());
        }
    }
}

impl Delivery {
    /// Works on the first of the application's finalizers, and drops it when that is done.
    pub(super) async fn tear_down(&self, app: &Application, update: &mut Update<'_>) {
        let is_held = |finalizer: &&str| update.finalizers.iter().any(|held| held.starts_with(finalizer));
        let Some(finalizer) = [PRE_DELETE, FINALIZER, POST_DELETE].into_iter().find(is_held) else { return };
        let outcome = match (self.project(app), finalizer) {
            (Err(_), _) if self.live().tracked(&app.instance()).is_empty() => Ok(true),
            (Err(cause), _) => Err(Error::Precondition(cause)),
            (Ok(project), FINALIZER) => self.delete_objects(app, &project).await,
            (Ok(project), PRE_DELETE) => self.run_hooks(app, &project, Moment::PreDelete, update).await,
            (Ok(project), _) => self.run_hooks(app, &project, Moment::PostDelete, update).await,
        };
        if matches!(outcome, Err(Error::Api(_) | Error::Precondition(_))) {
            self.0.queue.add_after(app.meta.key(), RECHECK);
        }
        match (outcome, &mut update.comparison) {
            (Ok(true), _) => update.finalizers.retain(|held| !held.starts_with(finalizer)),
            (Err(cause), Some(comparison)) => {
                comparison.conditions.push(Condition::new("DeletionError", cause.to_string()))
            }
            _ => {}
        }
    }

    /// Deletes the highest wave that is left. Returns whether all is gone.
    async fn delete_objects(&self, app: &Application, project: &Project) -> Result<bool, Error> {
        let option = |object: &LiveObject| {
            app.options().for_object(Annotations(&object.meta.annotations)).get("Delete").to_owned()
        };
        let wave = |object: &Arc<LiveObject>| Annotations(&object.meta.annotations).wave();
        let mut doomed = self.extras(app, project, &Placed::default());
        doomed.retain(|object| {
            let is_kept = option(object) == "false" || Annotations(&object.meta.annotations).is_kept_by_helm();
            !is_kept && &*object.id.kind != DEFINITION && object.meta.uid != app.meta.uid
        });
        if let Some(object) = doomed.iter().find(|object| option(object) == "confirm")
            && deletion_approval(app) < app.meta.deletion_timestamp
        {
            return Err(Error::Precondition(format!("waiting for the deletion of {} to be confirmed", object.id)));
        }
        let in_background = app.meta.has_finalizer(&format!("{FINALIZER}/background"));
        let highest = doomed.iter().map(wave).max();
        for object in doomed.iter().filter(|object| Some(wave(object)) == highest) {
            self.0.objects.release(object).await?;
            if !object.meta.is_deleting() {
                self.0.objects.delete(object, if in_background { "Background" } else { "Foreground" }).await?;
            }
        }
        Ok(doomed.is_empty())
    }

    /// Runs the hooks of one moment, wave by wave. Returns whether all have succeeded.
    async fn run_hooks(
        &self,
        app: &Application,
        project: &Project,
        moment: Moment,
        update: &Update<'_>,
    ) -> Result<bool, Error> {
        self.admit(app).and_then(|_| project.check_safeguards()).map_err(Error::Precondition)?;
        let Some(rendition) = &update.rendition else { return Ok(false) };
        let manifests = rendition.manifests.as_ref().map_err(|cause| Error::Precondition(cause.clone()))?;
        let mut hooks = Placed::new(app, manifests, self.live()).hooks;
        hooks.retain(|hook| hook.annotations().moments().contains(&moment));
        let since = app.meta.deletion_timestamp.unwrap_or_default();
        let revision = update.base.text("status.sync.revision");
        let mut hooks: Vec<Desired> = hooks.iter().map(|hook| named_hook(hook, revision, moment, since)).collect();
        hooks.sort_by_key(|hook| (hook.annotations().wave(), crate::sync::rank(&hook.id.kind)));
        for wave in hooks.chunk_by(|a, b| a.annotations().wave() == b.annotations().wave()) {
            let mut is_finished = true;
            for hook in wave {
                is_finished &= self.run_hook(app, project, hook).await?;
            }
            if !is_finished {
                return Ok(false);
            }
        }
        for hook in &hooks {
            let Some(live) = self.live().get(&hook.id) else { continue };
            match moment == Moment::PreDelete || hook.annotations().cleanup().on_success {
                true => self.0.objects.delete(&live, "Background").await?,
                false => self.0.objects.release(&live).await?,
            }
        }
        Ok(true)
    }

    async fn run_hook(&self, app: &Application, project: &Project, hook: &Desired) -> Result<bool, Error> {
        if !project.permits(&hook.id) {
            return Err(Error::Forbidden(format!(
                "the hook {} is not permitted in project {}",
                hook.id,
                app.project()
            )));
        }
        if self.live().get(&hook.id).is_none() {
            self.apply(app, hook, app.options(), false, false).await.map_err(Error::Precondition)?;
        }
        match self.hook_outcome(hook).await? {
            (phase, cause) if phase.is_failure() => {
                // Deleting the failed hook is how a user has it run again.
                self.0.objects.release_hooks(&app.instance()).await?;
                Err(Error::Precondition(format!("the hook {} failed: {cause}", hook.id)))
            }
            (phase, _) => Ok(phase == Phase::Succeeded),
        }
    }
}
