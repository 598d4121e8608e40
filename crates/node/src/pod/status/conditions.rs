use itertools::Itertools;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ContainerStatus;
use serde::{Deserialize, Serialize};

use super::super::lifecycle::{Lifecycle, Phase};
use super::super::state::SandboxState;
use super::Status;

const OURS: [&str; 5] = ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"];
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
        OURS.contains(&self.r#type.as_str()) || self.is_eviction()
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
    let sandbox = Verdict::plain(matches!(life.state.sandbox, SandboxState::Ready { .. }) && !status.phase.is_final());
    let containers = containers_ready(status);
    let ready = if containers.holds { gates_open(life) } else { containers.clone() };
    let verdicts = [sandbox, initialized(status, life), ready, containers, Verdict::plain(true)];
    let eviction = life.state.failure.iter().filter(|failure| failure.is_eviction).map(|failure| {
        (DISRUPTED, Verdict { holds: true, reason: Some(BY_NODE), message: Some(failure.message.clone()) })
    });
    for (kind, verdict) in OURS.into_iter().zip(verdicts).chain(eviction) {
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
}

fn initialized(status: &Status, life: Lifecycle<'_>) -> Verdict {
    if life.pending_init().is_none() {
        return Verdict {
            reason: (status.phase == Phase::Succeeded).then_some("PodCompleted"),
            ..Verdict::plain(true)
        };
    }
    let message = format!("containers with incomplete status: [{}]", unready(&status.init_container_statuses));
    Verdict::denied("ContainersNotInitialized", Some(message))
}

fn containers_ready(status: &Status) -> Verdict {
    match (status.phase, unready(&status.container_statuses)) {
        (Phase::Succeeded, _) => Verdict::denied("PodCompleted", None),
        (Phase::Failed, _) => Verdict::denied("PodFailed", None),
        (_, names) if names.is_empty() => Verdict::plain(true),
        (_, names) => Verdict::denied("ContainersNotReady", Some(format!("containers with unready status: [{names}]"))),
    }
}

fn unready(containers: &[ContainerStatus]) -> String {
    containers.iter().filter(|container| !container.ready).map(|container| &container.name).join(" ")
}

fn gates_open(life: Lifecycle<'_>) -> Verdict {
    let conditions = life.pod.status.conditions.iter().filter(|condition| condition.is_true());
    let open: std::collections::HashSet<_> = conditions.map(|condition| &condition.r#type).collect();
    let mut gates = life.pod.spec.readiness_gates.iter().map(|gate| &gate.condition_type);
    gates.find(|gate| !open.contains(gate)).map_or(Verdict::plain(true), |gate| {
        Verdict::denied("ReadinessGatesNotReady", Some(format!("the readiness gate {gate:?} is not True")))
    })
}
