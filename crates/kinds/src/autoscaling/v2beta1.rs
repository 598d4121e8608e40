//! `autoscaling/v2beta1`, whose metrics are flat and have no type of target.

use serde_json::{Map, Value};

use super::SOURCES;
use super::annotations::BEHAVIOR;
use crate::toolkit::{Json, Retired};

pub const VIEW: Retired = Retired {
    to_stored,
    keep_inexpressible: |new, old| super::keep_untouched(new, old, to_view, to_stored),
    to_view,
    ..Retired::new("autoscaling/v2beta1")
};

/// Fields of a source, by their names here and in `v2`. Those with `true` are quantities that this version always
/// shows, as zero where `v2` has none.
type Names = &'static [(&'static str, &'static str, bool)];

fn identity_names(source: &str) -> Names {
    match source {
        "object" => &[
            ("target", "describedObject", false),
            ("metricName", "metric.name", false),
            ("selector", "metric.selector", false),
        ],
        "pods" => &[("metricName", "metric.name", false), ("selector", "metric.selector", false)],
        "external" => &[("metricName", "metric.name", false), ("metricSelector", "metric.selector", false)],
        _ => &[],
    }
}

fn target_names(source: &str) -> Names {
    match source {
        "object" => &[("targetValue", "target.value", true), ("averageValue", "target.averageValue", false)],
        "pods" => &[("targetAverageValue", "target.averageValue", true)],
        "external" => &[("targetValue", "target.value", false), ("targetAverageValue", "target.averageValue", false)],
        _ => &[
            ("targetAverageUtilization", "target.averageUtilization", false),
            ("targetAverageValue", "target.averageValue", false),
        ],
    }
}

fn current_names(source: &str) -> Names {
    match source {
        "object" => &[("currentValue", "current.value", true), ("averageValue", "current.averageValue", false)],
        "pods" => &[("currentAverageValue", "current.averageValue", true)],
        "external" => {
            &[("currentValue", "current.value", true), ("currentAverageValue", "current.averageValue", false)]
        }
        _ => &[
            ("currentAverageUtilization", "current.averageUtilization", false),
            ("currentAverageValue", "current.averageValue", true),
        ],
    }
}

fn to_stored(autoscaler: &mut Value) {
    nest_metrics(autoscaler);
    BEHAVIOR.unpack(autoscaler);
    super::store_beta_status(autoscaler);
}

fn to_view(autoscaler: &mut Value) {
    flatten_metrics(autoscaler);
    BEHAVIOR.pack(autoscaler);
    super::show_beta_status(autoscaler);
}

pub fn nest_metrics(autoscaler: &mut Value) {
    edit_sources(autoscaler, "spec.metrics", |name, source| {
        nest(source, identity_names(name), target_names(name));
        let kind = match name {
            "external" if source.has("target.value") => "Value",
            "object" if !source.has("target.averageValue") => "Value",
            _ if source.has("target.averageUtilization") => "Utilization",
            _ => "AverageValue",
        };
        source.set("target.type", kind);
        if name == "object" && kind == "AverageValue" && source.text("target.value") == "0" {
            source.unset("target.value");
        }
    });
    edit_sources(autoscaler, "status.currentMetrics", |name, source| {
        nest(source, identity_names(name), current_names(name));
        source.set_default("current", Map::new());
    });
}

pub fn flatten_metrics(autoscaler: &mut Value) {
    edit_sources(autoscaler, "spec.metrics", |name, source| flatten(source, identity_names(name), target_names(name)));
    edit_sources(autoscaler, "status.currentMetrics", |name, source| {
        flatten(source, identity_names(name), current_names(name));
    });
}

fn edit_sources(autoscaler: &mut Value, list: &str, edit: fn(&str, &mut Value)) {
    for metric in autoscaler.list_mut(list) {
        for (_, name) in SOURCES {
            metric.edit(name, |source| edit(name, source));
        }
    }
}

fn nest(source: &mut Value, identity: Names, figures: Names) {
    identity.iter().chain(figures).for_each(|(flat, nested, _)| source.rename(flat, nested));
}

fn flatten(source: &mut Value, identity: Names, figures: Names) {
    let mut nested_source = source.clone();
    for holder in ["target", "current", "metric", "describedObject"] {
        source.unset(holder);
    }
    for (flat, nested, is_always_shown) in identity.iter().chain(figures) {
        if let Some(value) = nested_source.unset(nested).or_else(|| is_always_shown.then(|| "0".into())) {
            source.set(flat, value);
        }
    }
}
