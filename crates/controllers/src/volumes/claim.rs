//! What brings a claim together with a volume.

use std::{cmp::Reverse, sync::Arc};

use serde_json::json;
use skerry_reconcile::{
    Event, Projection,
    kinds::{Claim, ClaimPhase, NodeSummary, StorageClass, Volume, VolumePhase},
};

use super::volume::{BOUND_BY_CONTROLLER, change, enter};
use crate::action::{Action, Write};

/// Provisioners that predate [`Claim::PROVISIONER`] look for this.
const BETA_PROVISIONER: &str = "volume.beta.kubernetes.io/storage-provisioner";

/// For a claim that names no volume.
pub struct Choices {
    pub volumes: Vec<Arc<Volume>>,
    pub classes: Vec<Arc<StorageClass>>,
    pub nodes: Vec<Arc<NodeSummary>>,
}

/// For a claim that has been bound, or asks for a volume by name. `volume` is the one that it names.
pub fn plan_named(claim: &Claim, volume: Option<&Volume>) -> Vec<Action> {
    let refuse = |reason, message| vec![Action::Record(Event::warning(reason, message))];
    let Some(volume) = volume else {
        let message = "Bound claim has lost its PersistentVolume. Data on the volume is lost!";
        return if claim.is_bound() { lose(claim, "ClaimLost", message) } else { Vec::new() };
    };
    let name = &volume.metadata.name;
    match (&volume.spec.claim_ref, volume.mismatch(claim)) {
        (None, Some(why)) if !claim.is_bound() => {
            refuse("VolumeMismatch", format!("Cannot bind to requested volume {name:?}: {why}"))
        }
        (None, _) => bind(claim, volume),
        _ if volume.is_reserved_for(claim) => bind(claim, volume),
        _ if claim.is_bound() => {
            lose(claim, "ClaimMisbound", "Two claims are bound to the same volume, this one is bound incorrectly")
        }
        _ => refuse("FailedBinding", format!("volume {name:?} already bound to a different claim.")),
    }
}

pub fn plan_open(claim: &Claim, choices: &Choices) -> Vec<Action> {
    if claim.metadata.is_deleting() {
        return Vec::new();
    }
    let class = choices.classes.iter().find(|class| *class.metadata.name == *claim.class());
    let waits = class.is_some_and(|class| class.waits_for_consumer());
    let node = choices.nodes.iter().find(|node| Some(&*node.metadata.name) == claim.selected_node()).map(Arc::as_ref);
    let volumes = || choices.volumes.iter().map(Arc::as_ref);
    let reserved = Volume::best_for(claim, volumes().filter(|volume| volume.spec.claim_ref.is_some()), None);
    let free = || (!waits || node.is_some()).then(|| Volume::best_for(claim, volumes(), node)).flatten();
    if let Some(volume) = reserved.or_else(free) {
        return bind(claim, volume);
    }
    let action = match (class, default_class(&choices.classes)) {
        (_, Some(default)) if claim.declared_class().is_none() => {
            change(Claim::RESOURCE, &claim.metadata, json!({"spec": {"storageClassName": default.metadata.name}}))
                .into()
        }
        _ if waits && claim.selected_node().is_none() => Action::Record(Event::normal(
            "WaitForFirstConsumer",
            "waiting for first consumer to be created before binding",
        )),
        (Some(class), _) => return provision(claim, class, &choices.nodes).into_iter().collect(),
        (None, _) if claim.class().is_empty() => Action::Record(Event::normal(
            "FailedBinding",
            "no persistent volumes available for this claim and no storage class is set",
        )),
        (None, _) => cannot_provision(format!("storageclass.storage.k8s.io {:?} not found", claim.class())),
    };
    vec![action]
}

/// The newest of those that are marked.
fn default_class(classes: &[Arc<StorageClass>]) -> Option<&Arc<StorageClass>> {
    let marked = classes.iter().filter(|class| class.is_default());
    marked.min_by_key(|class| (Reverse(class.metadata.creation_timestamp), &class.metadata.name))
}

/// Hands the claim to its provisioner.
fn provision(claim: &Claim, class: &StorageClass, nodes: &[Arc<NodeSummary>]) -> Option<Action> {
    let provisioner = &*class.provisioner;
    if !class.provisions() {
        return Some(cannot_provision(format!("no volume plugin matched name: {provisioner}")));
    }
    let is_local = provisioner == StorageClass::LOCAL_PROVISIONER;
    let mut annotations = json!({Claim::PROVISIONER: provisioner, BETA_PROVISIONER: provisioner});
    if is_local && claim.selected_node().is_none() {
        // A folder must be on some node, even if no pod has chosen one.
        let Some(node) = nodes.iter().filter(|node| class.allows(node)).min_by_key(|node| node.spec.unschedulable)
        else {
            return Some(cannot_provision("no node can hold the volume".into()));
        };
        annotations[Claim::SELECTED_NODE] = json!(node.metadata.name);
    } else if claim.metadata.annotations.get(Claim::PROVISIONER) == Some(provisioner) {
        let message = format!(
            "Waiting for a volume to be created either by the external provisioner '{provisioner}' or manually by the \
             system administrator."
        );
        return (!is_local).then(|| Action::Record(Event::normal("ExternalProvisioning", message)));
    }
    Some(Write::set_metadata(Claim::RESOURCE, &claim.metadata, "annotations", annotations).into())
}

fn cannot_provision(message: String) -> Action {
    Action::Record(Event::warning("ProvisioningFailed", message))
}

/// The steps that are still missing. The volume is taken first, so that a crash leaves nobody a volume that is not theirs.
fn bind(claim: &Claim, volume: &Volume) -> Vec<Action> {
    let (Claim { metadata, status, .. }, held_by) = (claim, &volume.spec.claim_ref);
    let take = held_by.as_ref().is_none_or(|held| held.uid.is_empty()).then(|| {
        let mut patch = json!({"spec": {"claimRef": claim.reference()}});
        if held_by.is_none() {
            patch["metadata"]["annotations"][BOUND_BY_CONTROLLER] = "yes".into();
        }
        change(Volume::RESOURCE, &volume.metadata, patch)
    });
    let point = (!claim.is_bound()).then(|| {
        let annotations = json!({Claim::BIND_COMPLETED: "yes"});
        let mut patch = json!({"metadata": {"annotations": annotations}, "spec": {"volumeName": volume.metadata.name}});
        if claim.volume().is_none() {
            patch["metadata"]["annotations"][BOUND_BY_CONTROLLER] = "yes".into();
        }
        change(Claim::RESOURCE, metadata, patch)
    });
    let report = (status.phase != ClaimPhase::Bound || status.access_modes != volume.spec.access_modes).then(|| {
        let status =
            json!({"phase": "Bound", "accessModes": volume.spec.access_modes, "capacity": volume.spec.capacity});
        Write::merge_status(Claim::RESOURCE, metadata, json!({"status": status}))
    });
    [take, enter(volume, VolumePhase::Bound, None), point, report].into_iter().flatten().map(Action::from).collect()
}

fn lose(claim: &Claim, reason: &'static str, message: &str) -> Vec<Action> {
    let status = json!({"status": {"phase": "Lost", "accessModes": null, "capacity": null}});
    let write =
        Write::merge_status(Claim::RESOURCE, &claim.metadata, status).announcing(Event::warning(reason, message));
    Vec::from_iter((claim.status.phase != ClaimPhase::Lost).then(|| write.into()))
}
