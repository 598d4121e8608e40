//! What Argo CD's API asks of the controller.

use std::{sync::Arc, time::Duration};

use serde::Deserialize;
use serde_json::{Value, json};
use skerry_kinds::toolkit::Json;
use skerry_reconcile::{Key, Patch};
use skerry_tree::{Health, HealthStatus, ObjectId, TRACKING_ID, tracking_id};
use tokio::sync::Notify;

use crate::desired::{Desired, Placed};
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
        let (mut object, project) = (app.to_value(), self.project(app).unwrap_or_default());
        for resource in object.list_mut("status.resources") {
            let Ok(id) = ResourceStatus::deserialize(&*resource).map(|status| status.id()) else { continue };
            let missing = Health { status: HealthStatus::Missing, message: String::new() };
            let live = self.live().get(&id).filter(|_| project.permits(&id));
            if let Some(health) = live.map_or(Some(missing), |live| live.health.clone()) {
                resource["health"] = json!(health);
            }
        }
        object
    }

    /// What Helm is told of the cluster.
    pub fn kubernetes_version(&self) -> &'static str {
        self.0.kubernetes_version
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

    /// A ResourceDiff for each desired or tracked object that is asked for.
    pub async fn managed_resources(
        &self,
        app: &Application,
        is_asked_for: impl Fn(&ObjectId) -> bool,
    ) -> Result<Vec<Value>, Error> {
        let project = self.admit(app).map_err(Error::Precondition)?;
        let rendition = self.fetch(app, &self.memory(app)).await;
        let (placed, mut diffs) = (Placed::new(app, manifests_of(&rendition)?, self.live()), Vec::new());
        for desired in placed.objects.iter().filter(|desired| is_asked_for(&desired.id)) {
            let mut difference = match project.permits(&desired.id) {
                true => Difference::find(&self.0.objects, app, desired).await?,
                false => Difference::absent(desired),
            };
            let id = in_own_group(desired, &mut difference);
            diffs.push(resource_diff(&id, desired.to_value(), difference));
        }
        let mut extras = self.extras(app, &project, &placed);
        extras.retain(|extra| is_asked_for(&extra.id) && !Annotations(&extra.meta.annotations).is_hook());
        for extra in extras {
            let live = self.0.objects.read(&extra.resource, &extra.meta.key(), false).await?;
            let difference = Difference { normalized: live.clone(), live, predicted: Value::Null };
            diffs.push(resource_diff(&extra.id, Value::Null, difference));
        }
        Ok(diffs)
    }
}

fn manifests_of(rendition: &Rendition) -> Result<&[Arc<Manifest>], Error> {
    rendition.manifests.as_deref().map_err(|cause| Error::Precondition(cause.clone()))
}

/// The CLI pairs objects with the manifests of a revision, and marks those, by the group that a manifest names.
fn in_own_group(desired: &Desired, difference: &mut Difference) -> ObjectId {
    let id = ObjectId { group: desired.manifest.group_version().0.into(), ..desired.id.clone() };
    let Some(instance) = &desired.instance else { return id };
    for state in [&mut difference.normalized, &mut difference.predicted] {
        if state.at("metadata.annotations")[TRACKING_ID] == tracking_id(instance, &desired.id) {
            state.place("metadata.annotations")[TRACKING_ID] = tracking_id(instance, &id).into();
        }
    }
    id
}

/// Gives a manifest's fields the values that the server would store. The CLI compares for itself, and would take a
/// dropped field or a default for a difference.
fn as_stored(manifest: &mut Value, stored: &Value) {
    match (manifest, stored) {
        (Value::Object(fields), Value::Object(stored)) => {
            fields.retain(|name, value| stored.get(name).map(|stored| as_stored(value, stored)).is_some());
        }
        (manifest, stored) => manifest.clone_from(stored),
    }
}

fn resource_diff(id: &ObjectId, mut target: Value, difference: Difference) -> Value {
    let is_modified = difference.is_modified();
    let Difference { mut live, mut normalized, mut predicted } = difference;
    live.unset("metadata.managedFields");
    if !live.is_null() {
        as_stored(&mut target, &predicted);
    }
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
        "modified": is_modified,
    })
}
