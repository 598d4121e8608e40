//! The PersistentVolumeClaims of a set's pods. They are deleted by the garbage collector, so a retention policy is a
//! choice of their owner.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};
use skerry_reconcile::{
    Event, Labels, Meta, OwnerReference, Projection,
    kinds::{Claim, PodSummary},
};

use super::StatefulSet;
use crate::{action::Write, ownership};

/// Finds a claim of the set's namespace by its name.
pub type Lookup<'a> = &'a dyn Fn(&str) -> Option<Arc<Claim>>;

#[derive(Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct ClaimTemplate {
    pub name: Box<str>,
    written: Box<RawValue>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RetentionPolicy {
    when_deleted: Retention,
    when_scaled: Retention,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
enum Retention {
    Delete,
    #[default]
    #[serde(other)]
    Retain,
}

impl TryFrom<Value> for ClaimTemplate {
    type Error = serde_json::Error;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        Ok(Self { name: value["metadata"]["name"].as_str().unwrap_or_default().into(), written: to_raw_value(&value)? })
    }
}

impl ClaimTemplate {
    pub fn claim_name(&self, pod: &str) -> String {
        format!("{}-{pod}", self.name)
    }
}

impl StatefulSet {
    /// Of templates with one name, the last counts.
    pub fn claim_templates(&self) -> impl Iterator<Item = &ClaimTemplate> {
        let all = &self.spec.volume_claim_templates;
        let is_last = |at: usize| all[at + 1..].iter().all(|later| later.name != all[at].name);
        (0..all.len()).filter(move |at| is_last(*at)).map(|at| &all[at])
    }

    /// Whether a claim is named as those of this set's pods are.
    pub fn may_use(&self, claim: &Meta) -> bool {
        let Some((stem, _ordinal)) = claim.name.rsplit_once('-') else { return false };
        self.spec.volume_claim_templates.iter().any(|template| template.claim_name(&self.metadata.name) == stem)
    }
}

pub struct Claims<'a> {
    pub set: &'a StatefulSet,
    pub find: Lookup<'a>,
}

impl Claims<'_> {
    /// Creates those that the pod of this name lacks.
    pub fn create_missing(&self, pod: &str) -> Vec<Write> {
        let missing = self.set.claim_templates().filter(|template| (self.find)(&template.claim_name(pod)).is_none());
        missing.map(|template| self.create(template, pod)).collect()
    }

    /// A claim that is on its way out, and that a new pod of this name must therefore wait for.
    pub fn doomed(&self, pod: &str) -> Option<Arc<Claim>> {
        let scaled_away = |claim: &Meta| {
            self.set.spec.retention.when_scaled == Retention::Delete
                && claim.owner_references.iter().any(|owner| names(owner, "Pod", pod))
        };
        self.existing(pod).find(|claim| claim.metadata.is_deleting() || scaled_away(&claim.metadata))
    }

    /// Gives a pod's claims the owner that the retention policy asks for.
    pub fn assign_owners(&self, ordinal: i64, pod: &Meta) -> Vec<Write> {
        let scaled_away = !self.set.ordinals().contains(&ordinal);
        let wanted = if scaled_away && self.set.spec.retention.when_scaled == Retention::Delete {
            Some(PodSummary::RESOURCE.controller_reference(pod))
        } else {
            self.lasting_owner()
        };
        self.existing(&pod.name).filter_map(|claim| self.assign(&claim.metadata, pod, wanted.clone())).collect()
    }

    fn assign(&self, claim: &Meta, pod: &Meta, wanted: Option<OwnerReference>) -> Option<Write> {
        let set = &self.set.metadata;
        let (ours, mut owners): (Vec<_>, Vec<_>) = (claim.owner_references.iter().cloned())
            .partition(|owner| names(owner, "Pod", &pod.name) || names(owner, "StatefulSet", &set.name));
        // The claim of an earlier namesake is about to be collected, and must not be rescued.
        if claim.is_deleting() || ours.iter().any(|owner| owner.uid != pod.uid && owner.uid != set.uid) {
            return None;
        }
        let wanted = wanted.filter(|_| owners.iter().all(|owner| owner.controller != Some(true)));
        if ours == wanted.as_slice() {
            return None;
        }
        owners.extend(wanted);
        Some(Write::set_metadata(Claim::RESOURCE, claim, "ownerReferences", owners))
    }

    fn lasting_owner(&self) -> Option<OwnerReference> {
        let deleted_with_set = self.set.spec.retention.when_deleted == Retention::Delete;
        deleted_with_set.then(|| StatefulSet::RESOURCE.controller_reference(&self.set.metadata))
    }

    fn existing(&self, pod: &str) -> impl Iterator<Item = Arc<Claim>> {
        self.set.claim_templates().filter_map(move |template| (self.find)(&template.claim_name(pod)))
    }

    fn create(&self, template: &ClaimTemplate, pod: &str) -> Write {
        let (set, name) = (&self.set.metadata, template.claim_name(pod));
        let written: Value = serde_json::from_str(template.written.get()).unwrap_or_default();
        let own_labels = Labels::deserialize(&written["metadata"]["labels"]).unwrap_or_default();
        let selected = ownership::match_labels(&self.set.spec.selector);
        let metadata = json!({
            "name": name,
            "labels": own_labels.iter().chain(selected.iter()).collect::<Labels>(),
            "annotations": written["metadata"]["annotations"],
            "finalizers": written["metadata"]["finalizers"],
            "ownerReferences": self.lasting_owner().as_slice(),
        });
        let message = format!("create Claim {name} Pod {pod} in StatefulSet {} success", set.name);
        Write::create(Claim::RESOURCE, &set.namespace, json!({"metadata": metadata, "spec": written["spec"]}))
            .announcing(Event::normal("SuccessfulCreate", message))
    }
}

fn names(owner: &OwnerReference, kind: &str, name: &str) -> bool {
    *owner.kind == *kind && *owner.name == *name
}
