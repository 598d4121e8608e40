//! A draft of a Deployment's ReplicaSets. The strategies edit it, and the differences become writes.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::json;
use skerry_reconcile::{Event, Projection};

use super::{
    Deployment,
    annotations::{self, DESIRED_REPLICAS, MAX_REPLICAS, REVISION, REVISION_HISTORY},
};
use crate::{
    action::{Action, Write},
    replica_set::ReplicaSet,
    template::HASH_LABEL,
};

const REVISION_HISTORY_BYTES: usize = 2000;

pub struct Set<'a> {
    /// `None` for a set that this plan creates.
    pub stored: Option<&'a ReplicaSet>,
    pub name: Arc<str>,
    pub replicas: i64,
    min_ready_seconds: i64,
    /// Those to add or change.
    annotations: BTreeMap<&'a str, String>,
}

impl<'a> Set<'a> {
    fn of(stored: &'a ReplicaSet) -> Self {
        Self {
            stored: Some(stored),
            name: stored.metadata.name.clone(),
            replicas: stored.spec.replicas,
            min_ready_seconds: stored.spec.min_ready_seconds,
            annotations: BTreeMap::new(),
        }
    }

    /// Reads a number from the stored set; zero for a set that does not exist yet.
    pub fn count(&self, field: fn(&ReplicaSet) -> i64) -> i64 {
        self.stored.map_or(0, field)
    }

    /// Not counting pods that are about to be deleted, which a status still shows just after scaling down.
    pub fn available(&self) -> i64 {
        self.count(|set| set.status.available_replicas).min(self.replicas)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str).or_else(|| self.stored?.metadata.annotations.get(key))
    }

    pub fn number(&self, annotation: &str) -> Option<i64> {
        self.annotation(annotation)?.parse().ok()
    }

    pub fn scale(&mut self, replicas: i64, deployment: &Deployment) {
        self.replicas = replicas;
        self.annotate(DESIRED_REPLICAS, deployment.spec.replicas.to_string());
        self.annotate(MAX_REPLICAS, deployment.max_replicas().to_string());
    }

    fn annotate(&mut self, key: &'a str, value: String) {
        if self.annotation(key) != Some(&value) {
            self.annotations.insert(key, value);
        }
    }

    /// Takes over what the set of the current template shares with its Deployment.
    fn follow(&mut self, deployment: &'a Deployment, revision: i64) {
        annotations::of_revision(&deployment.metadata).for_each(|(key, value)| self.annotate(key, value.into()));
        self.min_ready_seconds = deployment.spec.min_ready_seconds;
        self.promote(revision);
    }

    /// Makes this the latest revision, remembering the number that it had.
    fn promote(&mut self, revision: i64) {
        let former = self.number(REVISION);
        if former.is_some_and(|former| former >= revision) {
            return;
        }
        if let Some(former) = former {
            let mut history =
                self.annotation(REVISION_HISTORY).map_or(former.to_string(), |earlier| format!("{earlier},{former}"));
            while let Some(comma) = history.find(',').filter(|_| history.len() > REVISION_HISTORY_BYTES) {
                history.drain(..=comma);
            }
            self.annotate(REVISION_HISTORY, history);
        }
        self.annotate(REVISION, revision.to_string());
    }

    fn write(&self, deployment: &Deployment) -> Option<Write> {
        let before = self.count(|set| set.spec.replicas);
        let write = match self.stored {
            None => self.create(deployment),
            Some(stored) => self.update(stored)?,
        };
        if before == self.replicas {
            return Some(write);
        }
        let direction = if before < self.replicas { "up" } else { "down" };
        let message = format!("Scaled {direction} replica set {} from {before} to {}", self.name, self.replicas);
        Some(write.announcing(Event::normal("ScalingReplicaSet", message)))
    }

    fn update(&self, stored: &ReplicaSet) -> Option<Write> {
        let same_spec =
            (self.replicas, self.min_ready_seconds) == (stored.spec.replicas, stored.spec.min_ready_seconds);
        (!same_spec || !self.annotations.is_empty()).then(|| {
            let spec = json!({"replicas": self.replicas, "minReadySeconds": self.min_ready_seconds});
            let patch = json!({"metadata": {"annotations": self.annotations}, "spec": spec});
            Write::merge(ReplicaSet::RESOURCE, &stored.metadata, patch)
        })
    }

    fn create(&self, deployment: &Deployment) -> Write {
        let hash = deployment.template_hash();
        let template = deployment.spec.template.with_hash(Some(&hash));
        let mut selector = json!(deployment.spec.selector.written);
        selector["matchLabels"][HASH_LABEL] = json!(hash);
        let mut set = json!({
            "metadata": {
                "name": self.name,
                "labels": template["metadata"]["labels"],
                "annotations": self.annotations,
                "ownerReferences": [Deployment::RESOURCE.controller_reference(&deployment.metadata)],
            },
            "spec": {"replicas": self.replicas, "minReadySeconds": self.min_ready_seconds, "selector": selector},
        });
        set["spec"]["template"] = template;
        Write::create(ReplicaSet::RESOURCE, &deployment.metadata.namespace, set)
    }
}

pub struct Sets<'a> {
    pub deployment: &'a Deployment,
    /// The set of the current template.
    pub new: Option<Set<'a>>,
    /// Oldest first.
    pub old: Vec<Set<'a>>,
}

impl<'a> Sets<'a> {
    pub fn new(deployment: &'a Deployment, mut stored: Vec<&'a ReplicaSet>) -> Self {
        // Creation times are in whole seconds, and several rollouts fit into one.
        stored.sort_by_key(|set| (set.metadata.creation_timestamp, annotations::revision(&set.metadata)));
        let current = stored.iter().position(|set| set.spec.template.same_as(&deployment.spec.template));
        let new = current.map(|at| Set::of(stored.remove(at)));
        let mut sets = Self { deployment, new, old: stored.into_iter().map(Set::of).collect() };
        sets.refresh_new();
        sets
    }

    pub fn all(&self) -> impl Iterator<Item = &Set<'a>> {
        self.old.iter().chain(&self.new)
    }

    pub fn total(&self) -> i64 {
        self.all().map(|set| set.replicas).sum()
    }

    /// The set of the current template, drafted with no replicas if there is none.
    pub fn ensure_new(&mut self) -> &mut Set<'a> {
        let (deployment, revision) = (self.deployment, self.next_revision());
        self.new.get_or_insert_with(|| {
            let name = deployment.next_set_name().into();
            let mut set = Set { stored: None, name, replicas: 0, min_ready_seconds: 0, annotations: BTreeMap::new() };
            set.follow(deployment, revision);
            set
        })
    }

    pub fn writes(&self) -> impl Iterator<Item = Action> {
        self.new.iter().chain(&self.old).filter_map(|set| set.write(self.deployment)).map(Action::Write)
    }

    /// Deletes the drained sets that are beyond the history limit.
    pub fn prune(&self) -> impl Iterator<Item = Action> {
        let mut history: Vec<_> = self.old.iter().filter_map(|set| Some((set.replicas, set.stored?))).collect();
        history.retain(|(_, set)| !set.metadata.is_deleting());
        history.sort_by_key(|(_, set)| annotations::revision(&set.metadata));
        history.truncate(history.len().saturating_sub(self.deployment.history_limit()));
        let drained = history.into_iter().filter(|(replicas, set)| *replicas == 0 && set.is_drained());
        drained.map(|(_, set)| Write::delete(ReplicaSet::RESOURCE, &set.metadata).into())
    }

    fn next_revision(&self) -> i64 {
        self.old.iter().filter_map(|set| set.number(REVISION)).max().unwrap_or(0).saturating_add(1)
    }

    fn refresh_new(&mut self) {
        let revision = self.next_revision();
        if let Some(new) = &mut self.new {
            new.follow(self.deployment, revision);
        }
    }
}
