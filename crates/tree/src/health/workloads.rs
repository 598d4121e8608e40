//! The health of the kinds that keep pods running.

use serde_json::Value;
use skerry_kinds::toolkit::Json;

use super::{Health, HealthStatus::*, condition, holding};

fn is_stale(object: &Value) -> bool {
    object.int("metadata.generation") > object.int("status.observedGeneration")
}

fn rolling_out(detail: String) -> Health {
    Progressing.because(format!("Waiting for rollout to finish: {detail}"))
}

fn unobserved(noun: &str) -> Health {
    rolling_out(format!("observed {noun} generation less than desired generation"))
}

pub fn deployment(deployment: &Value) -> Health {
    let [wanted, all, updated, available] =
        ["spec.replicas", "status.replicas", "status.updatedReplicas", "status.availableReplicas"]
            .map(|path| deployment.int(path));
    if deployment.flag("spec.paused") {
        Suspended.because("Deployment is paused")
    } else if is_stale(deployment) {
        unobserved("deployment")
    } else if condition(deployment, "Progressing").is_some_and(|found| found["reason"] == "ProgressDeadlineExceeded") {
        Degraded.because(format!("Deployment {:?} exceeded its progress deadline", deployment.text("metadata.name")))
    } else if updated < wanted {
        rolling_out(format!("{updated} out of {wanted} new replicas have been updated..."))
    } else if all > updated {
        rolling_out(format!("{} old replicas are pending termination...", all.abs_diff(updated)))
    } else if available < updated {
        rolling_out(format!("{available} of {updated} updated replicas are available..."))
    } else {
        Healthy.into()
    }
}

pub fn replica_set(set: &Value) -> Health {
    let (wanted, available) = (set.int("spec.replicas"), set.int("status.availableReplicas"));
    if is_stale(set) {
        unobserved("replica set")
    } else if let Some(failure) = holding(set, "ReplicaFailure") {
        Degraded.because(failure.text("message"))
    } else if available < wanted {
        rolling_out(format!("{available} out of {wanted} new replicas are available..."))
    } else {
        Healthy.into()
    }
}

pub fn daemon_set(set: &Value) -> Health {
    let [wanted, updated, available] =
        ["desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable"].map(|name| set["status"].int(name));
    let name = set.text("metadata.name");
    let waiting = |detail| Progressing.because(format!("Waiting for daemon set {name:?} rollout to finish: {detail}"));
    if is_stale(set) {
        unobserved("daemon set")
    } else if set.text("spec.updateStrategy.type") == "OnDelete" {
        Healthy.because(format!("daemon set {updated} out of {wanted} new pods have been updated"))
    } else if updated < wanted {
        waiting(format!("{updated} out of {wanted} new pods have been updated..."))
    } else if available < wanted {
        waiting(format!("{available} of {wanted} updated pods are available..."))
    } else {
        Healthy.into()
    }
}

pub fn stateful_set(set: &Value) -> Health {
    let (wanted, ready) = (set.int("spec.replicas"), set.int("status.readyReplicas"));
    if set.int("status.observedGeneration") == 0 || is_stale(set) {
        return Progressing.because("Waiting for statefulset spec update to be observed...");
    }
    if ready < wanted {
        return Progressing.because(format!("Waiting for {} pods to be ready...", wanted.abs_diff(ready)));
    }
    match set.text("spec.updateStrategy.type") {
        "RollingUpdate" if set.has("spec.updateStrategy.rollingUpdate") => partitioned_update(set),
        "OnDelete" => Healthy.because(format!("statefulset has {ready} ready pods")),
        _ => whole_update(set),
    }
}

fn partitioned_update(set: &Value) -> Health {
    let updated = set.int("status.updatedReplicas");
    let partition = set.at("spec.updateStrategy.rollingUpdate.partition").as_i64();
    match partition.map(|partition| set.int("spec.replicas").saturating_sub(partition)) {
        Some(due) if updated < due => Progressing.because(format!(
            "Waiting for partitioned roll out to finish: {updated} out of {due} new pods have been updated..."
        )),
        _ => Healthy.because(format!("partitioned roll out complete: {updated} new pods have been updated...")),
    }
}

fn whole_update(set: &Value) -> Health {
    let revision = set.text("status.updateRevision");
    let pods = |count| format!("{} pods at revision {revision}...", set.int(count));
    if revision == set.text("status.currentRevision") {
        Healthy.because(format!("statefulset rolling update complete {}", pods("status.currentReplicas")))
    } else {
        let updated = pods("status.updatedReplicas");
        Progressing.because(format!("waiting for statefulset rolling update to complete {updated}"))
    }
}
