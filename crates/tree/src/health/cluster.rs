//! The health of the kinds that run no pods themselves.

use serde_json::Value;
use skerry_kinds::toolkit::Json;

use super::{Health, HealthStatus::*, condition, holding};

/// Where the versions of an autoscaler that have no `status.conditions` keep them.
const AUTOSCALER_CONDITIONS: &str = "autoscaling.alpha.kubernetes.io/conditions";

pub fn service(service: &Value) -> Health {
    if service.text("spec.type") == "LoadBalancer" { load_balanced(service) } else { Healthy.into() }
}

pub fn load_balanced(object: &Value) -> Health {
    if object.list("status.loadBalancer.ingress").is_empty() { Progressing.into() } else { Healthy.into() }
}

pub fn claim(claim: &Value) -> Health {
    Health::from(match claim.text("status.phase") {
        "Bound" => Healthy,
        "Pending" => Progressing,
        "Lost" => Degraded,
        _ => Unknown,
    })
}

pub fn api_service(service: &Value) -> Health {
    let Some(available) = condition(service, "Available") else {
        return Progressing.because("Waiting to be processed");
    };
    let status = if available["status"] == "True" { Healthy } else { Progressing };
    status.because(format!("{}: {}", available.text("reason"), available.text("message")))
}

pub fn autoscaler(autoscaler: &Value) -> Health {
    let annotation = autoscaler["metadata"]["annotations"][AUTOSCALER_CONDITIONS].as_str();
    let annotated: Option<Vec<Value>> = annotation.and_then(|json| serde_json::from_str(json).ok());
    let conditions = annotated.as_deref().unwrap_or(autoscaler.list("status.conditions"));
    let works =
        |found: &&Value| matches!(found.text("type"), "AbleToScale" | "ScalingLimited") && found["status"] == "True";
    match (conditions.iter().find(|found| stops_scaling(found)), conditions.iter().find(works)) {
        (Some(fault), _) => Degraded.because(fault.text("message")),
        (None, Some(working)) => Healthy.because(working.text("message")),
        (None, None) => Progressing.because("Waiting to Autoscale"),
    }
}

fn stops_scaling(condition: &Value) -> bool {
    match (condition.text("type"), condition.text("reason")) {
        ("AbleToScale", reason) => matches!(reason, "FailedGetScale" | "FailedUpdateScale"),
        ("ScalingActive", "InvalidSelector" | "FailedComputeMetricsReplicas") => true,
        ("ScalingActive", reason) => reason.starts_with("FailedGet") && reason.ends_with("Metric"),
        _ => false,
    }
}

pub fn disruption_budget(budget: &Value) -> Health {
    let conditions = budget.list("status.conditions");
    // A budget that allows no disruption may be just what its author wants.
    let fault = conditions.iter().find(|found| found["status"] == "False" && found["reason"] != "InsufficientPods");
    let Some(decisive) = fault.or(conditions.last()) else { return Progressing.because("Waiting for status") };
    let status = if fault.is_some() { Degraded } else { Healthy };
    status.because(format!("PodDisruptionBudget has {}", decisive.text("reason")))
}

pub fn definition(definition: &Value) -> Health {
    let conditions = definition.list("status.conditions");
    match conditions.iter().find_map(obstacle_to_definition) {
        Some(obstacle) => obstacle,
        None if conditions.is_empty() => Progressing.because("Status conditions not found"),
        None if holding(definition, "Established").is_some() => Healthy.because("CRD is healthy"),
        None => Degraded.because("CRD is not established"),
    }
}

fn obstacle_to_definition(condition: &Value) -> Option<Health> {
    let message = condition.text("message");
    Some(match (condition.text("type"), condition.text("status")) {
        ("Terminating", "True") => Progressing.because(format!("CRD is terminating: {message}")),
        ("NamesAccepted", "False") => Degraded.because(format!("CRD names have not been accepted: {message}")),
        ("NonStructuralSchema", "True") => Degraded.because(format!("Schema violations found: {message}")),
        ("Established", "False") if condition["reason"] == "Installing" => {
            Progressing.because("CRD is being installed")
        }
        _ => return None,
    })
}
