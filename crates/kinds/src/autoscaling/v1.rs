//! `autoscaling/v1`, which has fields for CPU utilization and annotations for everything else.

use serde_json::{Value, json};

use super::annotations::{BEHAVIOR, CONDITIONS, CURRENT_METRICS, Carried, METRICS};
use super::{cpu_target, v2beta1};
use crate::toolkit::{Json, OtherVersion};

pub const VIEW: OtherVersion =
    OtherVersion { to_stored, keep_inexpressible, to_view, ..OtherVersion::new("autoscaling/v1") };

const CARRIED: [Carried; 4] = [METRICS, CURRENT_METRICS, CONDITIONS, BEHAVIOR];
const TARGET: &str = "spec.targetCPUUtilizationPercentage";
const UTILIZATION: &str = "resource.target.averageUtilization";
const CURRENT: &str = "status.currentCPUUtilizationPercentage";

fn cpu_reading(utilization: &Value) -> Value {
    json!([{"type": "Resource", "resource": {"name": "cpu", "current": {"averageUtilization": utilization}}}])
}

/// The figure at `path` in a metric of CPU.
fn cpu_figure<'v>(metric: &'v Value, path: &str) -> Option<&'v Value> {
    (metric["type"] == "Resource" && metric.text("resource.name") == "cpu" && metric.has(path)).then(|| metric.at(path))
}

fn is_cpu_target(metric: &Value) -> bool {
    cpu_figure(metric, UTILIZATION).is_some()
}

fn to_stored(autoscaler: &mut Value) {
    CARRIED.iter().for_each(|carried| carried.unpack(autoscaler));
    v2beta1::nest_metrics(autoscaler);
    if let Some(target) = autoscaler.unset(TARGET) {
        autoscaler.set("spec.metrics", [autoscaler.list("spec.metrics"), &[cpu_target(target)]].concat());
    }
    if let Some(current) = autoscaler.unset(CURRENT) {
        autoscaler.set_default("status.currentMetrics", cpu_reading(&current));
    }
    super::store_current_replicas(autoscaler);
}

fn keep_inexpressible(new: &mut Value, old: &Value) {
    super::keep_untouched(new, old, to_view, to_stored);
    if !new.has("status.conditions") {
        new.copy_from(old, "status.conditions");
    }
    // Without the annotation, a client speaks only of the CPU target.
    let sent = new.list("spec.metrics");
    if sent.len() <= 1 && sent.iter().all(is_cpu_target) {
        let mut metrics = old.list("spec.metrics").to_vec();
        let place = metrics.iter().position(is_cpu_target).map_or(metrics.len()..metrics.len(), |at| at..at + 1);
        metrics.splice(place, sent.iter().cloned());
        if !metrics.is_empty() {
            new.set("spec.metrics", metrics);
        }
    }
}

fn to_view(autoscaler: &mut Value) {
    show_target(autoscaler);
    show_reading(autoscaler);
    v2beta1::flatten_metrics(autoscaler);
    CARRIED.iter().for_each(|carried| carried.pack(autoscaler));
    super::show_current_replicas(autoscaler);
}

fn show_target(autoscaler: &mut Value) {
    let Some(Value::Array(mut metrics)) = autoscaler.unset("spec.metrics") else { return };
    if let Some(index) = metrics.iter().position(is_cpu_target) {
        autoscaler.set(TARGET, metrics.remove(index).at(UTILIZATION).clone());
    }
    if !metrics.is_empty() {
        autoscaler.set("spec.metrics", metrics);
    }
}

fn show_reading(autoscaler: &mut Value) {
    let readings = autoscaler.list("status.currentMetrics").iter();
    let mut figures = readings.filter_map(|metric| cpu_figure(metric, "resource.current.averageUtilization"));
    let Some(current) = figures.next_back().cloned() else { return };
    if *autoscaler.at("status.currentMetrics") == cpu_reading(&current) {
        autoscaler.unset("status.currentMetrics");
    }
    autoscaler.set(CURRENT, current);
}
