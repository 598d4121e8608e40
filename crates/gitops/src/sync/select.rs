//! Which tasks an operation has.

use std::sync::Arc;

use serde_json::json;
use skerry_kinds::toolkit::Json;
use skerry_reconcile::Resource;
use skerry_tree::ObjectId;

use super::run::Run;
use super::task::{Action, Task, named_hook, prune_tasks};
use crate::annotations::{Annotations, Moment};
use crate::desired::{Desired, Placed};
use crate::diff::Difference;
use crate::manifest::Manifest;

impl Run<'_> {
    pub(super) async fn tasks(&self) -> Vec<Task> {
        let placed = Placed::new(self.app, self.manifests, self.delivery.live());
        let apply = |moment, desired: Desired| Task {
            step: (moment, desired.annotations().wave()),
            action: Action::Apply(desired),
        };
        let mut extras = self.delivery.extras(self.app, self.project, &placed);
        extras.retain(|extra| !Annotations(&extra.meta.annotations).is_hook() && self.sync.includes(&extra.id));
        let mut tasks = prune_tasks(extras, self.options());
        let begun = self.begun();
        for desired in placed.objects.iter().filter(|desired| self.sync.includes(&desired.id)) {
            if begun.contains(&desired.id) || !self.is_skipped(desired).await {
                tasks.push(apply(Moment::Sync, desired.clone()));
            }
        }
        for hook in placed.hooks.iter().filter(|_| self.sync.runs_hooks()) {
            let (revision, moments) = (&self.result.origin.revisions()[0], hook.annotations().moments().into_iter());
            let moments = moments.filter(|moment| *moment <= Moment::SyncFail);
            tasks.extend(moments.map(|moment| apply(moment, named_hook(hook, revision, moment, self.started_at))));
        }
        let namespace = self.namespace().filter(|namespace| !placed.contains(&namespace.id));
        tasks.extend(
            namespace.map(|desired| Task { step: (Moment::PreSync, i64::MIN), action: Action::Apply(desired) }),
        );
        tasks.sort_by_cached_key(|task| (task.step, task.batch(), task.id().name.clone()));
        tasks
    }

    /// With `ApplyOutOfSyncOnly`, an object that is known to need nothing.
    async fn is_skipped(&self, desired: &Desired) -> bool {
        let objects = &self.delivery.0.objects;
        self.options().is_on("ApplyOutOfSyncOnly")
            && self.project.permits(&desired.id)
            && Difference::find(objects, self.app, desired).await.is_ok_and(|found| !found.is_modified())
    }

    /// The destination namespace, if `CreateNamespace` has to create it or keep its metadata. It is never tracked.
    fn namespace(&self) -> Option<Desired> {
        let (name, managed) = (self.app.spec.destination.namespace.as_str(), &self.result.managed_namespace_metadata);
        let id = ObjectId::new("", "Namespace", "", name);
        if !self.options().is_on("CreateNamespace") || (managed.is_null() && self.delivery.live().get(&id).is_some()) {
            return None;
        }
        let mut object = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": managed});
        object.set("metadata.name", name);
        if !managed.is_null() {
            object.place("metadata.annotations")["argocd.argoproj.io/sync-options"] = "ServerSideApply=true".into();
        }
        let manifest = Arc::new(Manifest::new("CreateNamespace".into(), object).ok()?);
        let resource = Some(Resource::new("v1", "Namespace", "namespaces"));
        Some(Desired { id, manifest, resource, brings_definition: false, instance: None })
    }
}
