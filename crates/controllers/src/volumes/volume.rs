//! What keeps a volume's phase true, and starts its reclamation.

use serde_json::{Value, json};
use skerry_reconcile::{
    Event, Meta, Projection, Resource,
    kinds::{Claim, ReclaimPolicy, Volume, VolumePhase},
};

use crate::action::Write;

/// Marks a reference between a claim and a volume that the binder set, and so may take back.
pub const BOUND_BY_CONTROLLER: &str = "pv.kubernetes.io/bound-by-controller";

/// `claim` is the one that the volume is reserved for, if that exists.
pub fn plan(volume: &Volume, claim: Option<&Claim>) -> Option<Write> {
    if volume.spec.claim_ref.as_ref().is_none_or(|held| held.uid.is_empty()) {
        return enter(volume, VolumePhase::Available, None);
    }
    let Some(claim) = claim else { return release(volume) };
    // A claim that names no volume is about to be bound to this one.
    if claim.volume()?.name == volume.metadata.name {
        return enter(volume, VolumePhase::Bound, None);
    }
    if volume.provisioner().is_some() && volume.spec.reclaim_policy == ReclaimPolicy::Delete {
        return release(volume);
    }
    let unbind = match volume.metadata.annotations.get(BOUND_BY_CONTROLLER) {
        Some(_) => json!({"metadata": {"annotations": {BOUND_BY_CONTROLLER: null}}, "spec": {"claimRef": null}}),
        None => json!({"spec": {"claimRef": {"uid": null}}}),
    };
    Some(change(Volume::RESOURCE, &volume.metadata, unbind))
}

/// A volume that is Released is deleted by its provisioner, if its policy says so.
fn release(volume: &Volume) -> Option<Write> {
    let fail = |reason, message| {
        enter(volume, VolumePhase::Failed, Some(message)).map(|write| write.announcing(Event::warning(reason, message)))
    };
    match volume.spec.reclaim_policy {
        ReclaimPolicy::Delete if volume.provisioner().is_none() => {
            fail("VolumeFailedDelete", "no deletable volume plugin matched: only a provisioner deletes a volume")
        }
        ReclaimPolicy::Recycle => fail("VolumeFailedRecycle", "Skerry does not support the reclaim policy Recycle"),
        ReclaimPolicy::Delete | ReclaimPolicy::Retain => enter(volume, VolumePhase::Released, None),
    }
}

pub fn enter(volume: &Volume, phase: VolumePhase, message: Option<&str>) -> Option<Write> {
    let patch = || json!({"status": {"phase": phase, "message": message}});
    (volume.status.phase != phase).then(|| Write::merge_status(Volume::RESOURCE, &volume.metadata, patch()))
}

/// A patch that applies only to the revision that was observed.
pub fn change(resource: Resource, object: &Meta, mut patch: Value) -> Write {
    patch["metadata"]["resourceVersion"] = object.resource_version.to_string().into();
    Write::merge(resource, object, patch)
}
