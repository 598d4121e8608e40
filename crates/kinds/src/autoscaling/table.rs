//! What `kubectl get` shows of a HorizontalPodAutoscaler.

use itertools::Itertools;
use serde_json::Value;

use super::SOURCES;
use crate::toolkit::table::{AGE, NAME, or_none};
use crate::toolkit::{Column, Json};

const MAX_TARGETS: usize = 2;

pub const COLUMNS: &[Column] = &[
    NAME,
    Column::text("Reference", "What it scales.", |row| {
        format!("{}/{}", row.text("spec.scaleTargetRef.kind"), row.text("spec.scaleTargetRef.name"))
    }),
    Column::text("Targets", "Each metric's reading and target.", |row| print_targets(row)),
    Column::text("MinPods", "The fewest replicas that it asks for.", |row| row.int("spec.minReplicas").to_string()),
    Column::count("MaxPods", "The most replicas that it asks for.", |row| row.int("spec.maxReplicas")),
    Column::count("Replicas", "How many replicas it last saw.", |row| row.int("status.currentReplicas")),
    AGE,
];

fn print_targets(autoscaler: &Value) -> String {
    let (metrics, readings) = (autoscaler.list("spec.metrics"), autoscaler.at("status.currentMetrics"));
    let mut pairs =
        metrics.iter().take(MAX_TARGETS).enumerate().map(|(index, one)| print_target(one, &readings[index]));
    match metrics.len().saturating_sub(MAX_TARGETS) {
        0 => or_none(pairs.join(", ")),
        more => format!("{} + {more} more...", pairs.join(", ")),
    }
}

fn print_target(metric: &Value, reading: &Value) -> String {
    let Some((_, name)) = SOURCES.iter().find(|(kind, _)| metric["type"] == *kind) else {
        return "<unknown type>".into();
    };
    let (source, current) = (&metric[name], &reading[name]["current"]);
    let pair = |figure| format!("{}/{}", print_figure(&current[figure]), print_figure(&source["target"][figure]));
    match (*name, source.has("target.averageValue")) {
        ("pods", _) => pair("averageValue"),
        ("object" | "external", true) => format!("{} (avg)", pair("averageValue")),
        ("object" | "external", false) => pair("value"),
        (_, true) => format!("{}: {}", source.text("name"), pair("averageValue")),
        (_, false) => format!("{}: {}", source.text("name"), pair("averageUtilization")),
    }
}

fn print_figure(figure: &Value) -> String {
    match figure {
        Value::String(quantity) => quantity.clone(),
        Value::Number(percentage) => format!("{percentage}%"),
        _ => "<unknown>".into(),
    }
}
