//! The tasks of a sync, in their order.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use skerry_tree::{LiveObject, ObjectId};

use super::plan::Role;
use crate::annotations::{Annotations, Moment, Options};
use crate::desired::Desired;
use crate::manifest::DEFINITION;
use crate::model::{Phase, ResourceResult, ResultCode};

/// Within a wave, what others depend on comes first. Kinds that are not listed come last.
const ORDER: &str = "Namespace NetworkPolicy ResourceQuota LimitRange PodDisruptionBudget PriorityClass ServiceAccount \
    Secret ConfigMap StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole \
    ClusterRoleBinding Role RoleBinding Service DaemonSet Pod ReplicationController ReplicaSet Deployment \
    HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService";

pub fn rank(kind: &str) -> usize {
    ORDER.split(' ').take_while(|known| *known != kind).count()
}

/// A phase and a wave. A step starts when all before it are healthy.
pub type Step = (Moment, i64);

#[derive(Clone)]
pub enum Action {
    Apply(Desired),
    Prune(Arc<LiveObject>),
}

#[derive(Clone)]
pub struct Task {
    pub step: Step,
    pub action: Action,
}

impl Task {
    pub fn id(&self) -> &ObjectId {
        match &self.action {
            Action::Apply(desired) => &desired.id,
            Action::Prune(live) => &live.id,
        }
    }

    pub fn hook(&self) -> Option<&Desired> {
        match &self.action {
            Action::Apply(desired) if desired.annotations().is_hook() => Some(desired),
            _ => None,
        }
    }

    pub fn role(&self) -> Role {
        match self.hook() {
            Some(_) => Role::Hook,
            None if &*self.id().kind == DEFINITION => Role::Definition,
            None => Role::Object,
        }
    }

    pub fn lacks_kind(&self) -> bool {
        matches!(&self.action, Action::Apply(desired) if desired.resource.is_none())
    }

    /// Tasks of one step and one batch run together. Pruning comes first, since it frees names and ports.
    pub fn batch(&self) -> usize {
        match &self.action {
            Action::Prune(_) => 0,
            Action::Apply(desired) => 1 + rank(&desired.id.kind),
        }
    }

    pub fn result(&self, status: ResultCode, hook_phase: Phase, message: impl Into<String>) -> ResourceResult {
        let (id, moment) = (self.id(), self.step.0.name());
        let version = match &self.action {
            Action::Apply(desired) => desired.version(),
            Action::Prune(live) => live.version(),
        };
        ResourceResult {
            group: id.group.to_string(),
            version: version.into(),
            kind: id.kind.to_string(),
            namespace: id.namespace.to_string(),
            name: id.name.to_string(),
            status: Some(status),
            message: message.into(),
            hook_type: self.hook().map(|_| moment.clone()).unwrap_or_default(),
            hook_phase,
            sync_phase: moment,
        }
    }
}

/// A hook that has only a `generateName` gets a name that every step of one operation arrives at.
pub fn named_hook(hook: &Desired, revision: &str, moment: Moment, since: Timestamp) -> Desired {
    let mut named = hook.clone();
    if hook.id.name.is_empty() {
        let revision: String = revision.chars().filter(char::is_ascii_alphanumeric).take(7).collect();
        let suffix = format!("{revision}-{moment:?}-{}", since.as_second()).to_lowercase();
        named.id.name = format!("{}{}", hook.manifest.generate_name, suffix.trim_start_matches('-')).into();
    }
    named
}

/// Prunes in the reverse order of the waves. `PruneLast` waits until everything that is applied is healthy.
pub fn prune_tasks(extras: Vec<Arc<LiveObject>>, options: Options<'_>) -> Vec<Task> {
    let waves: Vec<_> =
        extras.iter().map(|extra| Annotations(&extra.meta.annotations).wave()).sorted().dedup().collect();
    let task = |extra: Arc<LiveObject>| {
        let annotations = Annotations(&extra.meta.annotations);
        let from_top = waves.len() - 1 - waves.partition_point(|wave| *wave < annotations.wave());
        let is_last = options.for_object(annotations).is_on("PruneLast");
        let wave = if is_last { i64::from(i32::MAX) + 1 + from_top as i64 } else { waves[from_top] };
        Task { step: (Moment::Sync, wave), action: Action::Prune(extra) }
    };
    extras.into_iter().map(task).collect()
}
