use jiff::Timestamp;
use serde_json::json;
use skerry_reconcile::{Event, Projection, kinds::PodSummary};

use super::{
    object::{Instance, Phase, Status},
    pod,
    status::{self, SYNCHRONIZED},
};
use crate::{
    action::{Action, Verb, Write, map_patch},
    virt::items,
};

/// The finalizer's name in `v1alpha2`, which exported manifests still carry.
const OLD_FINALIZER: &str = "foregroundDeleteVirtualMachine";

pub struct Observed<'a> {
    pub instance: &'a Instance,
    pub pod: Option<&'a PodSummary>,
    pub has_claim: &'a (dyn Fn(&str) -> bool + Sync),
}

pub fn plan(observed: &Observed<'_>, now: Timestamp) -> Vec<Action> {
    let Observed { instance, pod, .. } = *observed;
    let meta = &instance.metadata;
    match pod {
        None if meta.is_deleting() => release(instance),
        // The phase remembers that there has been a pod, so a lost one is not made again.
        None if instance.status.phase <= Phase::Pending => launch(observed, now),
        Some(pod) if meta.is_deleting() && !pod.metadata.is_deleting() && !meta.has_finalizer("orphan") => {
            let event = Event::normal("SuccessfulDelete", format!("Deleted virtual machine pod {}", pod.metadata.name));
            vec![Write::delete(PodSummary::RESOURCE, &pod.metadata).announcing(event).into()]
        }
        _ => report(instance, status::observe(instance, pod, now)),
    }
}

/// Tells users why the pod could not be created.
pub fn plan_failure(instance: &Instance, failed: &Write, cause: &str, now: Timestamp) -> Vec<Action> {
    if !matches!(failed.verb, Verb::Create(_)) {
        return Vec::new();
    }
    report(instance, status::held(instance, "FailedCreate", format!("Error creating pod: {cause}"), now))
}

fn launch(Observed { instance, has_claim, .. }: &Observed<'_>, now: Timestamp) -> Vec<Action> {
    let (meta, spec) = (&instance.metadata, instance.spec());
    let mut claims = items(&spec["volumes"]).iter().filter_map(pod::claim_name);
    if let Some(missing) = claims.find(|claim| !has_claim(claim)) {
        let message = format!("PVC {}/{missing} does not exist, waiting for it to appear", meta.namespace);
        return report(instance, status::held(instance, "FailedPvcNotFound", message, now));
    }
    let mut actions = Vec::new();
    if !meta.has_finalizer(Instance::FINALIZER) {
        actions.push(Write::add_finalizer(Instance::RESOURCE, meta, Instance::FINALIZER).into());
    }
    let event = Event::normal("SuccessfulCreate", format!("Created virtual machine pod {}", pod::name(meta)));
    let create = Write::create(PodSummary::RESOURCE, &meta.namespace, pod::render(meta, &spec));
    actions.push(create.announcing(event).into());
    actions.extend(report(instance, status::observe(instance, Some(&PodSummary::default()), now)));
    actions
}

fn release(Instance { metadata, .. }: &Instance) -> Vec<Action> {
    let is_ours = |finalizer: &str| [Instance::FINALIZER, OLD_FINALIZER].contains(&finalizer);
    let others: Vec<_> = metadata.finalizers.iter().filter(|held| !is_ours(held)).collect();
    if others.len() == metadata.finalizers.len() {
        return Vec::new();
    }
    vec![Write::set_metadata(Instance::RESOURCE, metadata, "finalizers", others).into()]
}

/// Writes a status that has changed, with an Event for each piece of news in it.
fn report(instance: &Instance, new: Status) -> Vec<Action> {
    let old = &instance.status;
    if new == *old {
        return Vec::new();
    }
    let entered = |phase| new.entered(phase).is_some() && old.entered(phase).is_none();
    let trouble = new.conditions.get(SYNCHRONIZED).filter(|now| old.conditions.get(SYNCHRONIZED) != Some(now));
    let events = [
        entered(Phase::Running).then(|| Event::normal("Started", "VirtualMachineInstance started.")),
        entered(Phase::Succeeded).then(|| Event::normal("Stopped", "The VirtualMachineInstance was shut down.")),
        trouble.map(|trouble| {
            let reason = match &*trouble.reason {
                "FailedCreate" => "FailedCreate",
                "FailedPvcNotFound" => "FailedPvcNotFound",
                _ if new.phase == Phase::Failed => "Stopped",
                _ => "SyncFailed",
            };
            Event::warning(reason, &trouble.message)
        }),
    ];
    let mut patch = json!({"status": new});
    let pods = (!new.active_pods.is_empty()).then(|| map_patch(old.active_pods.iter(), new.active_pods.iter()));
    patch["status"]["activePods"] = json!(pods);
    let write = Write::merge(Instance::RESOURCE, &instance.metadata, patch);
    [write.into()].into_iter().chain(events.into_iter().flatten().map(Action::Record)).collect()
}
