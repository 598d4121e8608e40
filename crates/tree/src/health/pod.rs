//! The health of a pod.

use itertools::Itertools;
use serde_json::Value;
use skerry_kinds::toolkit::Json;

use super::{Health, HealthStatus::*, holding};

pub fn pod(pod: &Value) -> Health {
    let containers = pod.list("status.containerStatuses");
    let is_service = is_meant_to_keep_running(pod);
    let mut stuck = containers.iter().map(|status| status.at("state.waiting")).filter(|wait| is_fault(wait)).peekable();
    if is_service && stuck.peek().is_some() {
        return Degraded.because(stuck.map(|wait| wait.text("message")).join(", "));
    }
    let message = pod.text("status.message");
    let status = match pod.text("status.phase") {
        "Succeeded" => Healthy,
        "Failed" if message.is_empty() => return Degraded.because(first_failure(pod).unwrap_or_default()),
        "Failed" => Degraded,
        "Running" if is_service && holding(pod, "Ready").is_some() => Healthy,
        "Running" if is_service && containers.iter().any(|status| status.has("lastState.terminated")) => Degraded,
        "Pending" | "Running" => Progressing,
        _ => Unknown,
    };
    status.because(message)
}

/// Any other pod is a task, which is healthy only once it has succeeded.
fn is_meant_to_keep_running(pod: &Value) -> bool {
    let annotations = pod.at("metadata.annotations");
    let is_hook = ["argocd.argoproj.io/hook", "helm.sh/hook"].iter().any(|key| annotations.get(key).is_some());
    pod.text("spec.restartPolicy") == "Always"
        || annotations["argocd.argoproj.io/ignore-restart-policy"] == "true" && !is_hook
}

fn is_fault(waiting: &Value) -> bool {
    let reason = waiting.text("reason");
    reason.starts_with("Err") || reason.ends_with("Error") || reason.ends_with("BackOff")
}

fn first_failure(pod: &Value) -> Option<String> {
    let mut statuses = pod.list("status.initContainerStatuses").iter().chain(pod.list("status.containerStatuses"));
    statuses.find_map(|status| {
        let end = status.at("state.terminated");
        match (end.text("message"), end.text("reason"), end.int("exitCode")) {
            ("", "OOMKilled", _) => Some("OOMKilled".into()),
            ("", _, 0) => None,
            ("", _, code) => Some(format!("container {:?} failed with exit code {code}", status.text("name"))),
            (message, ..) => Some(message.into()),
        }
    })
}
