//! What a tree says of a pod.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::Value;
use skerry_kinds::toolkit::Json;

use super::Amounts;
use crate::{InfoItem, health::holding};

pub const STATUS_REASON: &str = "Status Reason";
pub const CONTAINERS: &str = "Containers";
pub const RESTART_COUNT: &str = "Restart Count";

/// What a pod asks of the node that it is bound to.
#[derive(Debug, PartialEq)]
pub struct Placement {
    pub node: Arc<str>,
    pub requests: Amounts,
    pub finished: bool,
}

impl Placement {
    /// The requests that still take up room.
    pub fn held(&self) -> Amounts {
        if self.finished { Amounts::default() } else { self.requests }
    }
}

pub fn placement(pod: &Value) -> Option<Placement> {
    let node = Some(pod.text("spec.nodeName")).filter(|node| !node.is_empty())?;
    Some(Placement { node: node.into(), requests: requests(pod), finished: has_finished(pod) })
}

pub fn images(pod: &Value) -> Box<[String]> {
    let containers = pod.list("spec.initContainers").iter().chain(pod.list("spec.containers"));
    containers.map(|container| container.text("image")).sorted().dedup().map(String::from).collect()
}

pub fn info(pod: &Value) -> Vec<InfoItem> {
    let progress = Progress::of(pod);
    let (reason, restarts) = (progress.reason(), progress.restarts());
    let mut info = Vec::from_iter((!reason.is_empty()).then(|| InfoItem::new(STATUS_REASON, reason)));
    info.push(InfoItem::new("Node", pod.text("spec.nodeName")));
    info.push(InfoItem::new(CONTAINERS, progress.readiness()));
    info.extend((restarts > 0).then(|| InfoItem::new(RESTART_COUNT, restarts)));
    if !has_finished(pod) {
        let [cpu, memory, _] = requests(pod).to_array();
        info.extend([InfoItem::new("cpu", cpu), InfoItem::new("memory", memory)]);
    }
    info
}

fn has_finished(pod: &Value) -> bool {
    matches!(pod.text("status.phase"), "Succeeded" | "Failed")
}

fn is_sidecar(container: &Value) -> bool {
    container["restartPolicy"] == "Always"
}

/// The most that the pod asks for at any time of its life.
fn requests(pod: &Value) -> Amounts {
    let of = |holder: &Value| Amounts::of(holder.at("resources.requests"));
    let (mut sidecars, mut peak) = (Amounts::default(), Amounts::default());
    for container in pod.list("spec.initContainers") {
        let during = sidecars.plus(of(container));
        if is_sidecar(container) { sidecars = during } else { peak = peak.at_least(during) }
    }
    let running = pod.list("spec.containers").iter().map(of).fold(sidecars, Amounts::plus);
    peak.at_least(running).overridden_by(of(&pod["spec"])).plus(Amounts::of(pod.at("spec.overhead")))
}

/// The container statuses that count. Argo CD reads them nearly, but not quite, as kubectl does.
struct Progress<'v> {
    pod: &'v Value,
    /// The init containers that have completed or, as sidecars, started.
    passed: &'v [Value],
    blocker: Option<&'v Value>,
    /// Empty until the pod is initialized.
    main: &'v [Value],
}

impl<'v> Progress<'v> {
    fn of(pod: &'v Value) -> Self {
        let (specs, statuses) = (pod.list("spec.initContainers"), pod.list("status.initContainerStatuses"));
        let has_passed = |status: &&Value| {
            has_completed(status)
                || status.flag("started") && specs.iter().any(|spec| spec["name"] == status["name"] && is_sidecar(spec))
        };
        let (passed, rest) = statuses.split_at(statuses.iter().take_while(has_passed).count());
        let is_initialized = rest.is_empty() || holding(pod, "Initialized").is_some();
        let main = if is_initialized { pod.list("status.containerStatuses") } else { &[] };
        Self { pod, passed, blocker: rest.first(), main }
    }

    fn restarts(&self) -> i64 {
        let counted = self.passed.iter().chain(self.blocker).chain(self.main);
        counted.map(|status| status.int("restartCount")).fold(0, i64::saturating_add)
    }

    fn readiness(&self) -> String {
        let sidecars = self.passed.iter().filter(|status| !has_completed(status) && status.flag("ready"));
        let ready = sidecars.count() + self.main.iter().filter(|status| is_serving(status)).count();
        let lasting = self.pod.list("spec.initContainers").iter().filter(|container| is_sidecar(container));
        format!("{ready}/{}", lasting.count() + self.pod.list("spec.containers").len())
    }

    fn reason(&self) -> String {
        let is_deleting = self.pod.has("metadata.deletionTimestamp");
        if is_deleting && self.pod.text("status.reason") == "NodeLost" {
            return "Unknown".into();
        }
        if is_deleting && !has_finished(self.pod) {
            return "Terminating".into();
        }
        let reason = (self.main.iter().find_map(holdup))
            .or_else(|| self.blocker.map(|status| self.init_holdup(status)))
            .unwrap_or_else(|| self.phase().into());
        if reason == "Completed" && self.main.iter().any(is_serving) { "Running".into() } else { reason }
    }

    fn init_holdup(&self, status: &Value) -> String {
        match holdup(status).filter(|reason| reason != "PodInitializing") {
            Some(reason) => format!("Init:{reason}"),
            None => format!("Init:{}/{}", self.passed.len(), self.pod.list("spec.initContainers").len()),
        }
    }

    fn phase(&self) -> &str {
        let is_gated = |found: &Value| found["type"] == "PodScheduled" && found["reason"] == "SchedulingGated";
        match self.pod.text("status.reason") {
            _ if self.pod.list("status.conditions").iter().any(is_gated) => "SchedulingGated",
            "" => self.pod.text("status.phase"),
            reason => reason,
        }
    }
}

fn has_completed(status: &Value) -> bool {
    *status.at("state.terminated.exitCode") == 0
}

fn is_serving(status: &Value) -> bool {
    status.flag("ready") && status.has("state.running")
}

/// Why a container is not running.
fn holdup(status: &Value) -> Option<String> {
    let end = status.at("state.terminated");
    match (status.text("state.waiting.reason"), end.text("reason"), end.int("signal")) {
        ("", ..) if end.is_null() => None,
        ("", "", 0) => Some(format!("ExitCode:{}", end.int("exitCode"))),
        ("", "", signal) => Some(format!("Signal:{signal}")),
        ("", reason, _) | (reason, ..) => Some(reason.into()),
    }
}
