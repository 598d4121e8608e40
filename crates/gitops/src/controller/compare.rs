//! Compares an application's manifests with the cluster.

use std::{hash::BuildHasher, sync::Arc};

use foldhash::{HashMap, quality::FixedState};
use serde::Deserialize;
use serde_json::Value;
use skerry_kinds::toolkit::Json;
use skerry_reconcile::ApiError;
use skerry_tree::{HealthStatus, LiveObject, ObjectId, Scope};

use super::RECHECK;
use crate::annotations::Annotations;
use crate::desired::{Desired, Placed};
use crate::diff::Difference;
use crate::memory::Memory;
use crate::model::{Comparison, Condition, OperationState, ResourceStatus, SyncStatus};
use crate::objects::resource_version;
use crate::project::Project;
use crate::sync::complaint;
use crate::{Application, Delivery};

type Roots = Vec<(ObjectId, Arc<str>)>;

impl Delivery {
    /// Where `placed` is a failure to render, nothing is known to be in sync, out of it, or due for pruning.
    pub(super) async fn compare(
        &self,
        app: &Application,
        memory: &Memory,
        project: &Arc<Project>,
        placed: Result<&Placed, &&String>,
        last: Option<&OperationState>,
    ) -> Comparison {
        let nothing = Placed::default();
        let (failure, placed) = (placed.err(), placed.unwrap_or(&nothing));
        let roots = placed.objects.iter().map(|desired| (desired.id.clone(), desired.version().into()));
        self.declare(app, memory, project, roots.collect());

        let (mut resources, mut conditions) = (Vec::new(), placed.conditions.clone());
        let (mut verdicts, mut roots, mut doubt) = (HashMap::default(), Vec::new(), None);
        let mut is_synced = has_namespace_metadata(app, last);
        for desired in &placed.objects {
            let live = self.live().get(&desired.id).filter(|_| project.permits(&desired.id));
            let status = match &live {
                Some(live) => match self.is_in_sync(app, memory, desired, live, &mut verdicts).await {
                    Ok(true) => SyncStatus::Synced,
                    Ok(false) => SyncStatus::OutOfSync,
                    Err(error) => {
                        doubt.get_or_insert_with(|| format!("Failed to compare {}", complaint(desired, &error)));
                        SyncStatus::Unknown
                    }
                },
                None if project.permits(&desired.id) => SyncStatus::OutOfSync,
                None => SyncStatus::Unknown,
            };
            is_synced &= status == SyncStatus::Synced || (status == SyncStatus::Unknown && live.is_some());
            conditions.extend(live.as_deref().and_then(|live| sharing(app, live)));
            let version = live.as_deref().map_or(desired.version(), LiveObject::version);
            let sync_wave = desired.annotations().wave();
            resources.push(ResourceStatus {
                status: Some(status),
                sync_wave,
                ..ResourceStatus::new(&desired.id, version)
            });
            roots.push(live);
        }
        *memory.verdicts.lock() = verdicts;
        for extra in self.extras(app, project, placed) {
            let annotations = Annotations(&extra.meta.annotations);
            is_synced &= annotations.is_hook() || annotations.ignores_extraneous();
            resources.push(extra_status(app, &extra, failure.is_none()));
            roots.extend((!annotations.is_hook()).then(|| Some(extra.clone())));
        }
        resources.sort_by_cached_key(ResourceStatus::id);

        conditions.extend(
            failure.map(|cause| Condition::new("ComparisonError", format!("Failed to load target state: {cause}"))),
        );
        let orphans = self.live().summary(&app.meta.key()).orphans;
        if orphans > 0 && project.warns_of_orphans() {
            conditions.push(Condition::new(
                "OrphanedResourceWarning",
                format!("Application has {orphans} orphaned resources"),
            ));
        }
        let sync = match failure {
            Some(_) => SyncStatus::Unknown,
            None if !is_synced => SyncStatus::OutOfSync,
            None if doubt.is_some() => SyncStatus::Unknown,
            None => SyncStatus::Synced,
        };
        if let Some(cause) = doubt {
            conditions.push(Condition::new("ComparisonError", cause));
            self.0.queue.add_after(app.meta.key(), RECHECK);
        }
        Comparison { sync, health: worst_health(&roots), resources, conditions }
    }

    /// An application that its project does not admit sees nothing.
    pub(super) fn refuse(&self, app: &Application, memory: &Memory, cause: String) -> Comparison {
        self.declare(app, memory, &Arc::default(), Vec::new());
        let conditions = vec![Condition::new("InvalidSpecError", cause)];
        Comparison { sync: SyncStatus::Unknown, health: HealthStatus::Unknown, resources: Vec::new(), conditions }
    }

    /// Gives the application a tree from its last status, until its manifests are in.
    pub(crate) fn declare_recorded(&self, app: &Application, memory: &Memory, project: &Arc<Project>, object: &Value) {
        let recorded = object.list("status.resources").iter().flat_map(ResourceStatus::deserialize);
        let roots = recorded.filter(|one| !one.requires_pruning).map(|one| (one.id(), one.version.into()));
        self.declare(app, memory, project, roots.collect());
    }

    /// The permitted objects that are tracked to the application and not among its manifests, and its live hooks.
    pub(crate) fn extras(&self, app: &Application, project: &Project, placed: &Placed) -> Vec<Arc<LiveObject>> {
        let mut tracked = self.live().tracked(&app.instance());
        tracked.retain(|one| {
            one.meta.owner_references.is_empty() && project.permits(&one.id) && !placed.contains(&one.id)
        });
        tracked
    }

    fn declare(&self, app: &Application, memory: &Memory, project: &Arc<Project>, desired: Roots) {
        let namespace = app.spec.destination.namespace.as_str();
        let hash = FixedState::default().hash_one((&desired, namespace, project.metadata.resource_version));
        if memory.declared.lock().replace(hash) == Some(hash) {
            return;
        }
        let (permitting, ignoring) = (project.clone(), project.clone());
        let scope = Scope {
            instance: app.instance(),
            desired,
            namespace: namespace.into(),
            permits: Arc::new(move |id| permitting.permits(id)),
            orphans: project
                .monitors_orphans()
                .then(|| Arc::new(move |id: &ObjectId| ignoring.ignores_orphan(id)) as _),
        };
        self.live().declare(&app.meta.key(), scope);
    }

    /// Asks the server only if the manifest, the object or the rules have changed since the last verdict.
    async fn is_in_sync(
        &self,
        app: &Application,
        memory: &Memory,
        desired: &Desired,
        live: &LiveObject,
        verdicts: &mut HashMap<ObjectId, (u64, bool)>,
    ) -> Result<bool, ApiError> {
        let rules = (&app.spec.ignore_differences, &app.spec.sync_policy.sync_options);
        let basis = FixedState::default().hash_one((desired.manifest.hash, live.fingerprint, rules));
        let known = memory.verdicts.lock().get(&desired.id).copied().filter(|(known, _)| *known == basis);
        if let Some((_, is_in_sync)) = known {
            verdicts.insert(desired.id.clone(), (basis, is_in_sync));
            return Ok(is_in_sync);
        }
        let difference = Difference::find(&self.0.objects, app, desired).await?;
        // The server may be ahead of the cache, and then the verdict is about another fingerprint.
        if resource_version(&difference.live) == live.meta.resource_version {
            verdicts.insert(desired.id.clone(), (basis, !difference.is_modified()));
        }
        Ok(!difference.is_modified())
    }
}

fn extra_status(app: &Application, extra: &LiveObject, is_certain: bool) -> ResourceStatus {
    let annotations = Annotations(&extra.meta.annotations);
    let options = app.options().for_object(annotations);
    let status = if is_certain { SyncStatus::OutOfSync } else { SyncStatus::Unknown };
    ResourceStatus {
        status: (!annotations.is_hook()).then_some(status),
        hook: annotations.is_hook(),
        requires_pruning: is_certain,
        requires_deletion_confirmation: [options.get("Prune"), options.get("Delete")].contains(&"confirm"),
        sync_wave: annotations.wave(),
        is_left_alone: extra.meta.is_deleting() || options.get("Prune") == "false",
        ..ResourceStatus::new(&extra.id, extra.version())
    }
}

fn sharing(app: &Application, live: &LiveObject) -> Option<Condition> {
    let other = live.instance.as_ref().filter(|other| **other != app.instance())?;
    let ObjectId { kind, name, .. } = &live.id;
    let message = format!("{kind}/{name} is part of applications {} and {other}", app.meta.key());
    Some(Condition::new("SharedResourceWarning", message))
}

fn has_namespace_metadata(app: &Application, last: Option<&OperationState>) -> bool {
    let applied = last.and_then(|state| state.sync_result.as_ref()).map(|result| &result.managed_namespace_metadata);
    let wanted = &app.spec.sync_policy.managed_namespace_metadata;
    wanted.is_null() || applied.is_none_or(|applied| applied == wanted)
}

/// `None` stands for an absent object, which counts only if all are absent.
fn worst_health(roots: &[Option<Arc<LiveObject>>]) -> HealthStatus {
    if !roots.is_empty() && roots.iter().all(Option::is_none) {
        return HealthStatus::Missing;
    }
    let judged = roots.iter().flatten().filter(|root| !Annotations(&root.meta.annotations).ignores_health());
    judged.filter_map(|root| Some(root.health.as_ref()?.status)).max().unwrap_or(HealthStatus::Healthy)
}
