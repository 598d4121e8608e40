//! PersistentVolumes, and which claims they can satisfy. The scheduler and the binder must agree on that.

use std::{path::Path, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{
    AccessMode, Claim, NodeSummary, VolumeMode,
    claim::{CLASS_ANNOTATION, Size},
    node_rules::NodeSelector,
};
use crate::{Key, Meta, Object, Projection, Resource};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Volume {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub access_modes: Box<[AccessMode]>,
    pub capacity: Size,
    pub claim_ref: Option<ClaimRef>,
    storage_class_name: Box<str>,
    volume_attributes_class_name: Box<str>,
    pub volume_mode: VolumeMode,
    #[serde(rename = "persistentVolumeReclaimPolicy")]
    pub reclaim_policy: ReclaimPolicy,
    pub mount_options: Box<[Box<str>]>,
    node_affinity: NodeAffinity,
    pub local: Option<Place>,
    pub host_path: Option<Place>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ClaimRef {
    pub namespace: Arc<str>,
    pub name: Arc<str>,
    /// Empty while the volume is only reserved for a claim of this name.
    pub uid: Arc<str>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
struct NodeAffinity {
    required: Option<NodeSelector>,
}

/// A path on a node.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Place {
    pub path: Box<Path>,
    #[serde(default)]
    pub r#type: Box<str>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Status {
    pub phase: VolumePhase,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub enum VolumePhase {
    Available,
    Bound,
    Released,
    Failed,
    #[default]
    #[serde(other)]
    Pending,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub enum ReclaimPolicy {
    #[default]
    Retain,
    Delete,
    Recycle,
}

impl ClaimRef {
    pub fn key(&self) -> Key {
        Key { namespace: self.namespace.clone(), name: self.name.clone() }
    }
}

impl Volume {
    /// The annotation that names the provisioner which made the volume, and which must delete it.
    pub const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";

    pub fn class(&self) -> &str {
        self.metadata.annotations.get(CLASS_ANNOTATION).unwrap_or(&self.spec.storage_class_name)
    }

    pub fn provisioner(&self) -> Option<&str> {
        self.metadata.annotations.get(Self::PROVISIONED_BY)
    }

    pub fn reachable_from(&self, node: &NodeSummary) -> bool {
        self.spec.node_affinity.required.as_ref().is_none_or(|selector| selector.matches(node))
    }

    /// Whether it is bound to this claim, or kept for it.
    pub fn is_reserved_for(&self, Claim { metadata: claim, .. }: &Claim) -> bool {
        self.spec.claim_ref.as_ref().is_some_and(|held| {
            held.namespace == claim.namespace
                && held.name == claim.name
                && (held.uid.is_empty() || held.uid == claim.uid)
        })
    }

    /// Why it is not what the claim asks for, leaving aside the claim's selector and whether the volume is free.
    pub fn mismatch(&self, claim: &Claim) -> Option<&'static str> {
        self.unfit_even_if_reserved(claim)
            .or((self.class() != claim.class()).then_some("storageClassName does not match"))
    }

    fn unfit_even_if_reserved(&self, Claim { spec: wanted, .. }: &Claim) -> Option<&'static str> {
        let spec = &self.spec;
        [
            (self.metadata.is_deleting(), "the volume is marked for deletion"),
            (spec.capacity.storage < wanted.resources.requests.storage, "requested PV is too small"),
            (
                spec.volume_attributes_class_name != wanted.volume_attributes_class_name,
                "volumeAttributesClassName does not match",
            ),
            (spec.volume_mode != wanted.volume_mode, "incompatible volumeMode"),
            (!wanted.access_modes.iter().all(|mode| spec.access_modes.contains(mode)), "incompatible accessMode"),
        ]
        .into_iter()
        .find_map(|(unfit, why)| unfit.then_some(why))
    }

    /// Whether it may be bound to the claim, wherever its pods run.
    pub fn can_satisfy(&self, claim: &Claim) -> bool {
        if self.spec.claim_ref.is_some() {
            return self.is_reserved_for(claim) && self.unfit_even_if_reserved(claim).is_none();
        }
        self.status.phase == VolumePhase::Available
            && self.mismatch(claim).is_none()
            && claim.spec.selector.as_ref().is_none_or(|selector| selector.matches(|key| self.metadata.labels.get(key)))
    }

    /// The volume that is kept for the claim, or else the one that wastes least. With a node, one that it can reach.
    pub fn best_for<'a>(
        claim: &Claim,
        volumes: impl IntoIterator<Item = &'a Volume>,
        node: Option<&NodeSummary>,
    ) -> Option<&'a Volume> {
        let reachable = |volume: &&Volume| node.is_none_or(|node| volume.reachable_from(node));
        volumes
            .into_iter()
            .filter(|volume| volume.can_satisfy(claim) && (volume.spec.claim_ref.is_some() || reachable(volume)))
            .min_by_key(|Volume { spec, .. }| {
                (spec.claim_ref.is_none(), spec.access_modes.len(), spec.capacity.storage)
            })
            .filter(reachable)
    }
}

impl Object for Volume {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for Volume {
    const RESOURCE: Resource = Resource::new("v1", "PersistentVolume", "persistentvolumes");
}
