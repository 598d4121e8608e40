//! A workload's pod templates, kept as the ControllerRevisions that `kubectl rollout history` and `undo` read.

use std::sync::Arc;

use foldhash::HashSet;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use skerry_reconcile::{Informer, Key, Meta, Object, Projection, Resource};

use crate::{
    action::{Action, Write},
    ownership::{self, Owner},
    template::{Template, hashed_name},
};

/// On the pods made from a revision: its hash for a DaemonSet, and its name for a StatefulSet.
pub const HASH_LABEL: &str = "controller-revision-hash";

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Revision {
    pub metadata: Meta,
    revision: i64,
    /// `None` where another controller keeps something else.
    #[serde(rename = "data", deserialize_with = "patched_template")]
    template: Option<Template>,
}

impl Object for Revision {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for Revision {
    const RESOURCE: Resource = Resource::new("apps/v1", "ControllerRevision", "controllerrevisions");
}

fn patched_template<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Template>, D::Error> {
    let mut data = Value::deserialize(deserializer)?;
    let template = data.pointer_mut("/spec/template").filter(|template| template["metadata"].is_object());
    Ok(template.and_then(|template| {
        template.as_object_mut()?.remove("$patch");
        serde_json::from_str(&template.to_string()).ok()
    }))
}

pub struct Workload<'a> {
    pub owner: Owner<'a>,
    pub template: &'a Template,
    /// `status.collisionCount`, which salts the hash.
    pub collisions: i32,
    /// The label under which a revision carries its hash.
    pub hash_label: &'static str,
}

impl Workload<'_> {
    pub fn next_name(&self) -> String {
        hashed_name(&self.owner.meta.name, &self.hash())
    }

    fn hash(&self) -> String {
        self.template.hash(self.collisions)
    }
}

pub struct History<'a> {
    workload: Workload<'a>,
    /// Of the current template. There can be several after an adoption.
    current: Vec<Arc<Revision>>,
    /// Oldest first.
    old: Vec<Arc<Revision>>,
    uncontrolled: Vec<Arc<Revision>>,
    next_name_taken: bool,
}

impl<'a> History<'a> {
    pub fn observe(workload: Workload<'a>, revisions: &Informer<Revision>) -> Self {
        let Owner { meta, selector, .. } = workload.owner;
        // Read first, so that a revision of its own which appears meanwhile is not taken for a collision.
        let next_name_taken = revisions.get(&Key::new(&meta.namespace, &workload.next_name())).is_some();
        let uncontrolled = ownership::adoptable(revisions, &meta.namespace, selector);
        Self::new(workload, revisions.owned_by(&meta.uid), uncontrolled, next_name_taken)
    }

    pub fn new(
        workload: Workload<'a>,
        mut owned: Vec<Arc<Revision>>,
        uncontrolled: Vec<Arc<Revision>>,
        next_name_taken: bool,
    ) -> Self {
        let owner = workload.owner.meta;
        owned.retain(|held| held.metadata.namespace == owner.namespace && held.metadata.is_controlled_by(owner));
        owned.sort_by_key(|held| held.revision);
        let (current, old) = owned
            .into_iter()
            .partition(|held| held.template.as_ref().is_some_and(|template| template.same_as(workload.template)));
        Self { workload, current, old, uncontrolled, next_name_taken }
    }

    /// The next step towards the current template being the latest revision; nothing once it is.
    pub fn record(&self) -> Vec<Action> {
        let Workload { owner, collisions, .. } = &self.workload;
        let candidates = self.current.iter().chain(&self.old).chain(&self.uncontrolled);
        let claims = owner.claim(&Revision::RESOURCE, candidates.map(|held| &held.metadata));
        if !claims.is_empty() {
            return claims;
        }
        let number = self.old.last().map_or(0, |held| held.revision).saturating_add(1);
        let write = match self.current.last() {
            Some(current) if current.revision >= number => return Vec::new(),
            Some(current) => Write::merge(Revision::RESOURCE, &current.metadata, json!({"revision": number})),
            None if self.next_name_taken => {
                let patch = json!({"status": {"collisionCount": collisions.saturating_add(1)}});
                Write::merge_status(owner.resource.clone(), owner.meta, patch)
            }
            None => self.create(number),
        };
        vec![write.into()]
    }

    /// The hash label for new pods.
    pub fn hash(&self) -> String {
        self.current_hashes().next_back().map_or_else(|| self.workload.hash(), String::from)
    }

    /// Whether a pod with this hash label was made from the current template.
    pub fn is_current(&self, hash: &str) -> bool {
        self.current_hashes().any(|current| current == hash) || hash == self.hash()
    }

    /// The name of the current template's revision.
    pub fn latest_name(&self) -> String {
        self.current.last().map_or_else(|| self.workload.next_name(), |held| held.metadata.name.to_string())
    }

    pub fn template_of(&self, name: &str) -> Option<&Template> {
        self.current.iter().chain(&self.old).find(|held| *held.metadata.name == *name)?.template.as_ref()
    }

    /// Deletes the oldest revisions beyond the limit, towards which those with a name in use do not count.
    pub fn prune_unused(&self, limit: usize, in_use: &HashSet<&str>) -> Vec<Action> {
        let old = self.old.iter().map(|held| &held.metadata);
        let unused: Vec<_> = old.filter(|held| !held.is_deleting() && !in_use.contains(&*held.name)).collect();
        let surplus = unused.iter().take(unused.len().saturating_sub(limit));
        surplus.map(|held| Write::delete(Revision::RESOURCE, held).into()).collect()
    }

    /// Deletes the oldest revisions beyond the limit, but none that a pod still runs.
    pub fn prune<'p>(&self, limit: usize, pods: impl Iterator<Item = &'p Meta>) -> Vec<Action> {
        let old: Vec<_> = self.old.iter().map(|held| &held.metadata).filter(|held| !held.is_deleting()).collect();
        let live: HashSet<_> = pods.filter_map(|pod| pod.labels.get(HASH_LABEL)).collect();
        let unused = old.iter().filter(|held| held.labels.get(HASH_LABEL).is_none_or(|hash| !live.contains(hash)));
        let surplus = unused.take(old.len().saturating_sub(limit));
        surplus.map(|held| Write::delete(Revision::RESOURCE, held).into()).collect()
    }

    fn current_hashes(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.current.iter().filter_map(|held| held.metadata.labels.get(self.workload.hash_label))
    }

    /// The data is the strategic merge patch that restores the template.
    fn create(&self, number: i64) -> Write {
        let Workload { owner, template, .. } = &self.workload;
        let mut patch = template.to_value();
        patch["$patch"] = json!("replace");
        let mut labels = json!(template.labels);
        labels[self.workload.hash_label] = json!(self.workload.hash());
        let metadata = json!({
            "name": self.workload.next_name(),
            "labels": labels,
            "annotations": owner.meta.annotations,
            "ownerReferences": [owner.resource.controller_reference(owner.meta)],
        });
        let revision = json!({"metadata": metadata, "revision": number, "data": {"spec": {"template": patch}}});
        Write::create(Revision::RESOURCE, &owner.meta.namespace, revision)
    }
}
