//! The columns of `kubectl get pods`.

use std::collections::HashSet;

use serde_json::Value;

use super::{has_finished, is_sidecar};
use crate::toolkit::table::{AGE, NAME, or, or_none};
use crate::toolkit::{Column, Json, Row, Seen};

pub const COLUMNS: &[Column] = &[
    NAME,
    Column::text("Ready", "How many of the containers are ready.", print_ready),
    Column::text("Status", "What the pod is doing, or what holds it up.", print_status),
    Column::text("Restarts", "How often containers have restarted, and when one last did.", print_restarts),
    AGE,
    Column::text("IP", "The pod's address.", |row| or_none(row.text("status.podIP"))).wide(),
    Column::text("Node", "The node that it is bound to.", |row| or_none(row.text("spec.nodeName"))).wide(),
    Column::text("Nominated Node", "The node that is making room for it.", |row| {
        or_none(row.text("status.nominatedNodeName"))
    })
    .wide(),
    Column::text("Readiness Gates", "How many of its extra readiness conditions hold.", print_gates).wide(),
];

/// How far a pod has come through its init containers.
struct Progress<'v> {
    pod: &'v Value,
    sidecars: Seen<&'v str>,
    /// The statuses of the init containers that have completed or, as sidecars, started.
    passed: &'v [Value],
    blocker: Option<&'v Value>,
}

impl<'v> Progress<'v> {
    fn of(pod: &'v Value) -> Self {
        let sidecars = pod.list("spec.initContainers").iter().filter(|container| is_sidecar(container));
        let sidecars: Seen<_> = sidecars.map(|container| container.text("name")).collect();
        let statuses = pod.list("status.initContainerStatuses");
        let has_passed = |status: &&Value| {
            status["state"]["terminated"]["exitCode"] == 0
                || sidecars.contains(status.text("name")) && status.flag("started")
        };
        let count = statuses.iter().take_while(has_passed).count();
        Self { pod, sidecars, passed: &statuses[..count], blocker: statuses.get(count) }
    }

    fn is_initialized(&self) -> bool {
        self.blocker.is_none() || holds(self.pod, "Initialized")
    }

    /// The statuses of the ordinary containers, once they count.
    fn main(&self) -> &'v [Value] {
        if self.is_initialized() { self.pod.list("status.containerStatuses") } else { &[] }
    }

    fn is_sidecar(&self, status: &'v Value) -> bool {
        self.sidecars.contains(status.text("name"))
    }

    fn describe_blocker(&self, status: &Value) -> String {
        match status.text("state.waiting.reason") {
            _ if status.has("state.terminated") => format!("Init:{}", describe_exit(status.at("state.terminated"))),
            "" | "PodInitializing" => {
                format!("Init:{}/{}", self.passed.len(), self.pod.list("spec.initContainers").len())
            }
            reason => format!("Init:{reason}"),
        }
    }
}

fn holds(pod: &Value, condition: &str) -> bool {
    pod.list("status.conditions").iter().any(|found| found["type"] == condition && found["status"] == "True")
}

fn is_serving(status: &Value) -> bool {
    status.flag("ready") && status.has("state.running")
}

fn print_ready(row: &Row) -> String {
    let progress = Progress::of(row);
    let sidecars = progress.passed.iter().filter(|status| progress.is_sidecar(status));
    let ready = sidecars.chain(progress.main()).filter(|status| is_serving(status)).count();
    let sidecar_count = row.list("spec.initContainers").iter().filter(|container| is_sidecar(container)).count();
    format!("{ready}/{}", row.list("spec.containers").len() + sidecar_count)
}

fn print_status(row: &Row) -> String {
    if row.has("metadata.deletionTimestamp") {
        if row.text("status.reason") == "NodeLost" {
            return "Unknown".into();
        }
        if !has_finished(row) {
            return "Terminating".into();
        }
    }
    let progress = Progress::of(row);
    let reason = (progress.main().iter().find_map(describe_container))
        .or_else(|| progress.blocker.map(|status| progress.describe_blocker(status)))
        .unwrap_or_else(|| describe_phase(row));
    if reason != "Completed" {
        return reason;
    }
    // One container has completed, which says little about the others.
    let is_running = progress.main().iter().any(is_serving);
    match progress.main().iter().find(|status| status.int("state.terminated.exitCode") != 0) {
        _ if is_running && holds(row, "Ready") => "Running".into(),
        Some(failed) => describe_exit(failed.at("state.terminated")),
        None if is_running => "NotReady".into(),
        None => reason,
    }
}

fn describe_phase(pod: &Value) -> String {
    let is_gated = |condition: &Value| condition["type"] == "PodScheduled" && condition["reason"] == "SchedulingGated";
    if pod.list("status.conditions").iter().any(is_gated) {
        return "SchedulingGated".into();
    }
    or(pod.text("status.reason"), pod.text("status.phase"))
}

fn describe_container(status: &Value) -> Option<String> {
    let waiting = status.at("state.waiting.reason").as_str().map(str::to_owned);
    waiting.or_else(|| status["state"].get("terminated").map(describe_exit))
}

fn describe_exit(terminated: &Value) -> String {
    match (terminated.text("reason"), terminated.int("signal")) {
        ("", 0) => format!("ExitCode:{}", terminated.int("exitCode")),
        ("", signal) => format!("Signal:{signal}"),
        (reason, _) => reason.into(),
    }
}

fn print_restarts(row: &Row) -> String {
    let progress = Progress::of(row);
    let reached = progress.passed.iter().chain(progress.blocker);
    let counted =
        reached.filter(|status| !progress.is_initialized() || progress.is_sidecar(status)).chain(progress.main());
    let restarts: i64 = counted.clone().map(|status| status.int("restartCount")).sum();
    // Normalized times sort as text.
    let last = counted.map(|status| status.at("lastState.terminated.finishedAt")).max_by_key(|time| time.as_str());
    match last.filter(|time| restarts != 0 && !time.is_null()) {
        Some(time) => format!("{restarts} ({} ago)", row.age(time)),
        None => restarts.to_string(),
    }
}

fn print_gates(row: &Row) -> String {
    let gates = row.list("spec.readinessGates");
    if gates.is_empty() {
        return or_none("");
    }
    let conditions = row.list("status.conditions").iter().filter(|condition| condition["status"] == "True");
    let holding: HashSet<_> = conditions.map(|condition| condition.text("type")).collect();
    let passed = gates.iter().filter(|gate| holding.contains(gate.text("conditionType"))).count();
    format!("{passed}/{}", gates.len())
}
