//! The health of virtual machines and their disks.

use serde_json::Value;
use skerry_kinds::toolkit::Json;

use super::{Health, HealthStatus::*, condition, holding};

const NO_STATUS: &str = "No status available";

pub fn machine(machine: &Value) -> Health {
    if holding(machine, "Paused").is_some() {
        return Suspended.because("Paused");
    }
    let (status, fallback) = match condition(machine, "Ready") {
        None => (Progressing, NO_STATUS),
        Some(ready) if ready["status"] == "True" => (Healthy, "Running"),
        Some(_) if machine.flag("status.created") => (Progressing, "Starting"),
        Some(_) => (Suspended, "Stopped"),
    };
    status.because(machine.at("status.printableStatus").as_str().unwrap_or(fallback))
}

pub fn instance(instance: &Value) -> Health {
    let phase = phase(instance);
    match (phase, holding(instance, "Paused"), condition(instance, "Ready")) {
        ("Failed", ..) => Degraded.because(phase),
        ("Succeeded", ..) => Suspended.because(phase),
        ("Unknown", ..) => Unknown.because(phase),
        ("Pending" | "Scheduling" | "Scheduled", ..) | (_, None, None) => Progressing.because(phase),
        (_, Some(paused), _) => Suspended.because(paused.text("message")),
        (_, None, Some(ready)) if ready["status"] == "True" => Healthy.because("Running"),
        (_, None, Some(ready)) => Degraded.because(ready.text("message")),
    }
}

pub fn data_volume(volume: &Value) -> Health {
    let phase = phase(volume);
    let error = condition(volume, "Running").filter(|found| found["status"] == "False" && found["reason"] == "Error");
    match (phase, error) {
        ("Succeeded", _) => Healthy.because(phase),
        ("Paused", _) => Suspended.because(phase),
        (_, Some(error)) => Degraded.because(error.text("message")),
        ("Failed" | "Unknown", None) => Degraded.because(phase),
        _ => Progressing.because(phase),
    }
}

fn phase(object: &Value) -> &str {
    object.at("status.phase").as_str().unwrap_or(NO_STATUS)
}
