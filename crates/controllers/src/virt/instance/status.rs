//! An instance's status, as its pod implies it.

use jiff::Timestamp;
use serde_json::Value;
use skerry_reconcile::kinds::{self, Cause, Launch, PodCondition, PodSummary, guest_mac, migration::Order};

use super::{
    object::{Instance, Interface, Phase, Status, Transition},
    pod::{UNPAUSED, claim_name},
};
use crate::{
    condition::{Condition, whole_seconds},
    virt::items,
};

/// Present, and false, only while something is wrong.
pub const SYNCHRONIZED: &str = "Synchronized";
const ACCELERATED: &str = "kubevirt.io/hardware-accelerated";

/// Of an instance that cannot have its pod yet.
pub fn held(instance: &Instance, reason: &str, message: String, now: Timestamp) -> Status {
    let mut status = instance.status.clone();
    advance(&mut status, Phase::Pending, now);
    status.conditions.put("Ready", Some(readiness(&status, None, now)));
    status.conditions.put(SYNCHRONIZED, Some(Condition::new(SYNCHRONIZED, "False", reason, message, now)));
    status
}

/// Of an instance that has, or once had, a pod.
pub fn observe(instance: &Instance, pod: Option<&PodSummary>, now: Timestamp) -> Status {
    let mut status = instance.status.clone();
    let unreported = Launch::default();
    let launch = pod.and_then(|pod| pod.launch.as_deref()).unwrap_or(&unreported);
    if !instance.has_ended() {
        follow(&mut status, instance, pod, launch, now);
    }
    let placed = pod.and_then(|pod| Some((&*pod.metadata.uid, pod.node_name.as_deref()?)));
    status.active_pods = placed.into_iter().collect();
    status.node_name = pod.and_then(|pod| pod.node_name.clone()).or(status.node_name);
    let running = status.phase == Phase::Running;
    status.interfaces = pod.filter(|_| running).map(|pod| interfaces(instance, pod)).unwrap_or_default();

    let copy = |r#type, from: &PodCondition| Condition::new(r#type, &from.status, &from.reason, &*from.message, now);
    let is_false = |condition: &&PodCondition| &*condition.status == "False";
    status.conditions.put("Ready", Some(readiness(&status, pod, now)));
    let unscheduled = launch.condition("PodScheduled").filter(is_false);
    status.conditions.put("PodScheduled", unscheduled.map(|from| copy("PodScheduled", from)));
    let is_in_transit = pod.is_some_and(|pod| Order::of(&pod.metadata).is_some());
    let paused = launch.condition(UNPAUSED).filter(is_false).filter(|_| running && !is_in_transit);
    status.conditions.put("Paused", paused.map(|from| Condition { status: "True".into(), ..copy("Paused", from) }));
    if let Some(from) = launch.condition(ACCELERATED) {
        status.conditions.set(copy("HardwareAccelerated", from));
    }
    if running {
        status.conditions.set(migratability(&instance.spec(), now));
    }
    status
}

/// Sets the phase, and says what is wrong if something is.
fn follow(status: &mut Status, instance: &Instance, pod: Option<&PodSummary>, launch: &Launch, now: Timestamp) {
    let reached = match pod {
        _ if launch.condition(UNPAUSED).is_some() => Phase::Running,
        Some(pod) if pod.phase == kinds::Phase::Running => Phase::Scheduled,
        _ => Phase::Scheduling,
    };
    advance(status, reached, now);
    let failure = failure(instance, pod, launch);
    if let Some((reason, _)) = failure {
        status.reason = Some(reason.into());
        enter(status, Phase::Failed, now);
    } else if pod.is_some_and(PodSummary::is_finished) {
        enter(status, Phase::Succeeded, now);
    }
    let obstacle = launch.waiting.as_ref().filter(|waiting| !matches!(&*waiting.reason, "" | "ContainerCreating"));
    let trouble = failure.or_else(|| obstacle.map(|waiting| (&*waiting.reason, waiting.message.to_string())));
    let trouble = trouble.map(|(reason, message)| Condition::new(SYNCHRONIZED, "False", reason, message, now));
    status.conditions.put(SYNCHRONIZED, trouble);
}

/// The reason and the message, if the instance has failed.
fn failure<'a>(instance: &Instance, pod: Option<&PodSummary>, launch: &'a Launch) -> Option<(&'a str, String)> {
    // A guest that is shut down because its pod is taken away has not chosen to stop, however cleanly it did.
    let taken = |pod: &PodSummary| pod.is_finished() && pod.metadata.is_deleting() && !instance.metadata.is_deleting();
    if pod.is_none_or(taken) {
        return Some(("PodTerminating", "The pod of the VirtualMachineInstance was deleted.".into()));
    }
    if pod?.phase != kinds::Phase::Failed {
        return None;
    }
    Some(match (&launch.verdict, &launch.terminated) {
        (Cause { reason, message, .. }, _) if !reason.is_empty() => (reason, message.to_string()),
        (_, Some(Cause { reason, message, exit_code })) => {
            let end = if message.trim().is_empty() { "." } else { ": " };
            (reason, format!("The VirtualMachineInstance crashed with exit code {exit_code}{end}{}", message.trim()))
        }
        _ => ("Error", "The VirtualMachineInstance crashed.".into()),
    })
}

/// Passes through every phase up to `target`, since a quick start is seen only once it is over.
fn advance(status: &mut Status, target: Phase, now: Timestamp) {
    for phase in [Phase::Pending, Phase::Scheduling, Phase::Scheduled, Phase::Running] {
        if status.phase < phase && phase <= target {
            enter(status, phase, now);
        }
    }
}

fn enter(status: &mut Status, phase: Phase, now: Timestamp) {
    status.phase = phase;
    status.phase_transition_timestamps.push(Transition { phase, phase_transition_timestamp: whole_seconds(now) });
}

fn readiness(status: &Status, pod: Option<&PodSummary>, now: Timestamp) -> Condition {
    let (reason, message) = match pod {
        None => ("PodNotExists", "The instance has no pod"),
        Some(pod) if pod.metadata.is_deleting() => ("PodTerminating", "The instance's pod is terminating"),
        Some(_) if status.phase != Phase::Running => ("GuestNotRunning", "The guest is not running"),
        Some(pod) if pod.ready => return Condition::new("Ready", "True", "", "", now),
        Some(pod) => match pod.launch.as_ref().and_then(|launch| launch.condition("Ready")) {
            Some(unready) => (&*unready.reason, &*unready.message),
            None => ("PodConditionMissing", "The instance's pod has no Ready condition"),
        },
    };
    Condition::new("Ready", "False", reason, message, now)
}

fn migratability(spec: &Value, now: Timestamp) -> Condition {
    let is_bridged = |interface: &Value| interface["masquerade"].is_null();
    let (status, reason, message) = if let Some(claim) = items(&spec["volumes"]).iter().find_map(claim_name) {
        ("False", "DisksNotLiveMigratable", format!("the claim {claim} is a folder on one node"))
    } else if items(&spec["domain"]["devices"]["interfaces"]).iter().any(is_bridged) {
        (
            "False",
            "InterfaceNotLiveMigratable",
            "the guest has its pod's address; give its interface `masquerade`".into(),
        )
    } else {
        ("True", "", String::new())
    };
    Condition::new("LiveMigratable", status, reason, message, now)
}

fn interfaces(instance: &Instance, pod: &PodSummary) -> Vec<Interface> {
    let derived = || guest_mac(&instance.metadata.uid).map(|byte| format!("{byte:02x}")).join(":");
    let describe = |interface: &Value| Interface {
        name: interface["name"].as_str().unwrap_or_default().into(),
        mac: interface["macAddress"].as_str().map_or_else(derived, |mac| mac.to_lowercase().replace('-', ":")),
        ip_address: pod.ips.first().copied(),
        ip_addresses: pod.ips.to_vec(),
    };
    items(&instance.spec()["domain"]["devices"]["interfaces"]).iter().map(describe).collect()
}
