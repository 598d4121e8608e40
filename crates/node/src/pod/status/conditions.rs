use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use skerry_reconcile::kinds::migration::MIGRATION;

use super::super::lifecycle::{Lifecycle, Phase};
use super::super::spec::Role;
use super::super::state::{GuestState, SandboxState};
use super::Status;
use crate::vm::Halt;

const OURS: [&str; 5] = ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"];
const OF_GUEST: [&str; 2] = ["kubevirt.io/virtual-machine-unpaused", "kubevirt.io/hardware-accelerated"];
const DISRUPTED: &str = "DisruptionTarget";
const BY_NODE: &str = "TerminationByKubelet";

/// What is absent is written as null, so that a patch clears it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    pub r#type: String,
    pub status: String,
    pub reason: Option<String>,
    pub message: Option<String>,
    pub last_transition_time: Option<Timestamp>,
    pub observed_generation: i64,
}

impl Condition {
    pub fn is_true(&self) -> bool {
        self.status == "True"
    }

    pub fn is_ours(&self) -> bool {
        OURS.iter().chain(&OF_GUEST).chain(&[MIGRATION]).any(|kind| *kind == self.r#type) || self.is_eviction()
    }

    pub fn is_eviction(&self) -> bool {
        self.r#type == DISRUPTED && self.is_true() && self.reason.as_deref() == Some(BY_NODE)
    }
}

#[derive(Clone)]
struct Verdict {
    holds: bool,
    reason: Option<&'static str>,
    message: Option<String>,
}

impl Verdict {
    fn plain(holds: bool) -> Self {
        Self { holds, reason: None, message: None }
    }

    fn denied(reason: &'static str, message: Option<String>) -> Self {
        Self { holds: false, reason: Some(reason), message }
    }
}

pub fn update(status: &mut Status, life: Lifecycle<'_>, now: Timestamp) {
    // These come first, since one of them is a readiness gate.
    for (kind, verdict) in OF_GUEST.into_iter().zip(life.state.guest.iter().flat_map(of_guest)) {
        set(status, kind, verdict, now);
    }
    if let Some((id, stage)) = &life.state.migration {
        let (reason, message) = stage.describe(id);
        // Each stage has a time of its own.
        status
            .conditions
            .iter_mut()
            .filter(|old| old.r#type == MIGRATION && old.reason.as_deref() != Some(reason))
            .for_each(|old| old.last_transition_time = None);
        set(status, MIGRATION, Verdict { holds: true, reason: Some(reason), message: Some(message) }, now);
    }
    let sandbox = Verdict::plain(matches!(life.state.sandbox, SandboxState::Ready { .. }) && !status.phase.is_final());
    let containers = containers_ready(status, life);
    let ready = if containers.holds { gates_open(status, life) } else { containers.clone() };
    let verdicts = [sandbox, initialized(status, life), ready, containers, Verdict::plain(true)];
    let eviction = life.state.failure.iter().filter(|failure| failure.is_eviction).map(|failure| {
        (DISRUPTED, Verdict { holds: true, reason: Some(BY_NODE), message: Some(failure.message.clone()) })
    });
    for (kind, verdict) in OURS.into_iter().zip(verdicts).chain(eviction) {
        set(status, kind, verdict, now);
    }
}

fn set(status: &mut Status, kind: &str, verdict: Verdict, now: Timestamp) {
    let old = status.conditions.iter().position(|condition| condition.r#type == kind);
    let unchanged = old.map(|index| &status.conditions[index]).filter(|old| old.is_true() == verdict.holds);
    let new = Condition {
        r#type: kind.to_owned(),
        status: if verdict.holds { "True" } else { "False" }.to_owned(),
        reason: verdict.reason.map(String::from),
        message: verdict.message,
        last_transition_time: unchanged.and_then(|old| old.last_transition_time).or(Some(now)),
        observed_generation: status.observed_generation,
    };
    match old {
        Some(index) => status.conditions[index] = new,
        None => status.conditions.push(new),
    }
}

fn of_guest(guest: &GuestState) -> [Verdict; 2] {
    let halted = |reason, message: &str| Verdict::denied(reason, Some(message.into()));
    let unpaused = match &guest.halt {
        None => Verdict::plain(true),
        Some(Halt::Paused) => halted("PausedByUser", "VMI was paused by user"),
        Some(Halt::DiskError) => halted("PausedIOError", "QEMU paused the guest, since it cannot read or write a disk"),
        Some(Halt::Other(state)) => halted("PausedByQEMU", &format!("QEMU stopped the guest in the state {state:?}")),
    };
    let accelerated = match &guest.emulation {
        None => Verdict { reason: Some("KVM"), ..Verdict::plain(true) },
        Some(why) => Verdict::denied("Emulation", Some(why.clone())),
    };
    [unpaused, accelerated]
}

fn initialized(status: &Status, life: Lifecycle<'_>) -> Verdict {
    let Some(pending) = life.pending_init() else {
        return Verdict {
            reason: (status.phase == Phase::Succeeded).then_some("PodCompleted"),
            ..Verdict::plain(true)
        };
    };
    let incomplete = life.pod.spec.init_containers[pending..].iter().map(|container| &container.name).join(" ");
    Verdict::denied("ContainersNotInitialized", Some(format!("containers with incomplete status: [{incomplete}]")))
}

fn containers_ready(status: &Status, life: Lifecycle<'_>) -> Verdict {
    let serving = (0..life.pod.mains().end).filter(|index| life.pod.role(*index) != Role::Init);
    let is_ready = |name: &String| status.containers().any(|container| container.name == *name && container.ready);
    let unready = serving.map(|index| &life.pod.container(index).name).filter(|name| !is_ready(name)).join(" ");
    match (status.phase, unready) {
        (Phase::Succeeded, _) => Verdict::denied("PodCompleted", None),
        (Phase::Failed, _) => Verdict::denied("PodFailed", None),
        (_, names) if names.is_empty() => Verdict::plain(true),
        (_, names) => Verdict::denied("ContainersNotReady", Some(format!("containers with unready status: [{names}]"))),
    }
}

fn gates_open(status: &Status, life: Lifecycle<'_>) -> Verdict {
    let objection = |gate: &String| match status.conditions.iter().find(|found| found.r#type == *gate) {
        Some(found) if found.is_true() => None,
        Some(found) => Some(format!("the status of pod readiness gate {gate:?} is not \"True\", but {}", found.status)),
        None => Some(format!("corresponding condition of pod readiness gate {gate:?} does not exist.")),
    };
    match life.pod.spec.readiness_gates.iter().filter_map(|gate| objection(&gate.condition_type)).join(", ") {
        objections if objections.is_empty() => Verdict::plain(true),
        objections => Verdict::denied("ReadinessGatesNotReady", Some(objections)),
    }
}
