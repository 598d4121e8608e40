//! What Argo CD's API asks of the controller.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use skerry_kinds::toolkit::Json;
use skerry_reconcile::{Key, Patch};
use skerry_tree::{Health, HealthStatus, ObjectId};
use tokio::sync::Notify;

use crate::desired::Placed;
use crate::diff::{Difference, LAST_APPLIED};
use crate::manifest::Manifest;
use crate::model::ResourceStatus;
use crate::secrets::{hide_secret, hide_secrets};
use crate::target::{Inputs, Rendition};
use crate::{APPLICATIONS, Application, Delivery, Error, REFRESH, annotations::Annotations, now};

/// How long a first look at a new application waits for its repository.
const SETTLING: Duration = Duration::from_secs(1);

impl Delivery {
    /// The application with the health of each resource, which changes too often to be stored.
    pub fn present(&self, app: &Application) -> Value {
        let mut object = app.to_value();
        for resource in object.list_mut("status.resources") {
            let Ok(status) = serde_json::from_value::<ResourceStatus>(resource.clone()) else { continue };
            let missing = Health { status: HealthStatus::Missing, message: String::new() };
            if let Some(health) = self.live().get(&status.id()).map_or(Some(missing), |live| live.health.clone()) {
                resource["health"] = json!(health);
            }
        }
        object
    }

    /// Refreshes the application, and waits until the cache holds the result.
    pub async fn refreshed(&self, key: &Key, hard: bool) -> Result<(), Error> {
        // A refresh that is under way may have looked at the repository already.
        self.refresh_ended(key).await;
        let patch = json!({"metadata": {"annotations": {REFRESH: if hard { "hard" } else { "normal" }}}});
        let reply = self.0.objects.api.patch(&APPLICATIONS, key, &Patch::Merge(patch)).await?;
        self.applications().reached(reply.meta()?.resource_version).await;
        self.refresh_ended(key).await;
        Ok(())
    }

    async fn refresh_ended(&self, key: &Key) {
        let is_pending = || self.applications().get(key).is_some_and(|app| app.meta.annotations.get(REFRESH).is_some());
        if !is_pending() {
            return;
        }
        let changed = Arc::new(Notify::new());
        let (notify, own) = (changed.clone(), key.clone());
        let _changes = self.applications().subscribe(move |change| {
            if change.object.meta.key() == own {
                notify.notify_one();
            }
        });
        while is_pending() {
            changed.notified().await;
        }
    }

    /// Waits until the application has a tree: a complete one, unless its repository is slow.
    pub async fn settled(&self, key: &Key) {
        let Some(app) = self.applications().get(key) else { return };
        let memory = self.memory(&app);
        self.live().ready().await;
        let _ = tokio::time::timeout(SETTLING, memory.is_settled.subscribe().wait_for(|is_settled| *is_settled)).await;
    }

    /// Checks an application that is about to be stored. With `render`, its manifests too.
    pub async fn validate(&self, app: &Value, render: bool) -> Result<(), Error> {
        let app: Application = serde_json::from_str(&app.to_string())?;
        let invalid = |cause| {
            Error::Invalid(format!("application spec for {} is invalid: InvalidSpecError: {cause}", app.meta.name))
        };
        self.project(&app).map_err(invalid)?;
        if render {
            self.admit(&app).map_err(invalid)?;
            let revisions = self.pin(&app, app.sources(), &[]).await.map_err(invalid)?;
            self.rendition(&app, Inputs::of(&app), &revisions).await.manifests.clone().map_err(invalid)?;
        }
        Ok(())
    }

    /// The commits or chart versions that the sources name now, or that `revisions` name in their place.
    pub async fn resolve(&self, app: &Application, revisions: &[String]) -> Result<Vec<String>, Error> {
        self.admit(app).map_err(Error::Precondition)?;
        self.pin(app, app.sources(), revisions).await.map_err(Error::Precondition)
    }

    /// Whether somebody may start a sync now.
    pub fn may_sync(&self, app: &Application) -> Result<(), Error> {
        if app.meta.is_deleting() {
            return Err(Error::Precondition("application is deleting".into()));
        }
        let project = self.project(app).map_err(Error::Precondition)?;
        project.check_windows(app, true, now()).map_err(|cause| Error::Forbidden(format!("cannot sync: {cause}")))
    }

    /// A ManifestResponse.
    pub async fn manifests(&self, app: &Application, revisions: &[String]) -> Result<Value, Error> {
        let revisions = self.resolve(app, revisions).await?;
        let rendition = self.rendition(app, Inputs::of(app), &revisions).await;
        let placed = Placed::new(app, manifests_of(&rendition)?, self.live());
        let shown = placed.objects.iter().chain(&placed.hooks).map(|desired| {
            let mut object = desired.to_value();
            hide_secret(&mut object);
            object.to_string()
        });
        Ok(json!({
            "manifests": shown.collect::<Value>(),
            "revision": revisions.first(),
            "sourceType": rendition.source_types.first(),
        }))
    }

    /// A ResourceDiff for each desired or tracked object.
    pub async fn managed_resources(&self, app: &Application) -> Result<Vec<Value>, Error> {
        let project = self.admit(app).map_err(Error::Precondition)?;
        let rendition = self.fetch(app, &self.memory(app)).await;
        let (placed, mut diffs) = (Placed::new(app, manifests_of(&rendition)?, self.live()), Vec::new());
        for desired in &placed.objects {
            let difference = match project.permits(&desired.id) {
                true => Difference::find(&self.0.objects, app, desired).await?,
                false => Difference::absent(desired),
            };
            diffs.push(resource_diff(&desired.id, desired.to_value(), difference, false));
        }
        for extra in self.extras(app, &project, &placed) {
            let live = self.0.objects.read(&extra.resource, &extra.meta.key(), false).await?;
            let difference = Difference { normalized: live.clone(), live, predicted: Value::Null };
            diffs.push(resource_diff(
                &extra.id,
                Value::Null,
                difference,
                Annotations(&extra.meta.annotations).is_hook(),
            ));
        }
        Ok(diffs)
    }
}

fn manifests_of(rendition: &Rendition) -> Result<&[Arc<Manifest>], Error> {
    rendition.manifests.as_deref().map_err(|cause| Error::Precondition(cause.clone()))
}

fn resource_diff(id: &ObjectId, mut target: Value, difference: Difference, is_hook: bool) -> Value {
    let is_modified = difference.is_modified() && !is_hook;
    let Difference { mut live, mut normalized, mut predicted } = difference;
    live.unset("metadata.managedFields");
    // The CLI merges for itself, and learns from this annotation what a sync would remove.
    if let Some(applied) = live.at("metadata.annotations").get(LAST_APPLIED) {
        for state in [&mut normalized, &mut predicted].into_iter().filter(|state| state.is_object()) {
            state.place("metadata.annotations")[LAST_APPLIED] = applied.clone();
        }
    }
    hide_secrets(&mut [&mut live, &mut normalized, &mut target, &mut predicted]);
    json!({
        "group": id.group, "kind": id.kind, "namespace": id.namespace, "name": id.name,
        "targetState": target.to_string(),
        "liveState": live.to_string(),
        "normalizedLiveState": normalized.to_string(),
        "predictedLiveState": predicted.to_string(),
        "resourceVersion": live.text("metadata.resourceVersion"),
        "hook": is_hook,
        "modified": is_modified,
    })
}
