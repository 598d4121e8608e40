//! `events.k8s.io`: the core Event under other names, and with stricter rules.

use serde_json::Value;
use skerry_schema::names;

use crate::toolkit::{Field, Json, OtherVersion};

/// Each field's name here, and in the stored form.
const RENAMED: [(&str, &str); 7] = [
    ("regarding", "involvedObject"),
    ("note", "message"),
    ("reportingController", "reportingComponent"),
    ("deprecatedSource", "source"),
    ("deprecatedFirstTimestamp", "firstTimestamp"),
    ("deprecatedLastTimestamp", "lastTimestamp"),
    ("deprecatedCount", "count"),
];

/// Those of the core Event but the last, `source`.
const SELECTABLE: &[&str] = &[
    "regarding.kind",
    "regarding.namespace",
    "regarding.name",
    "regarding.uid",
    "regarding.apiVersion",
    "regarding.resourceVersion",
    "regarding.fieldPath",
    "reason",
    "reportingController",
    "type",
];

pub const V1: OtherVersion = OtherVersion {
    default,
    to_stored,
    to_view,
    selectable_names: Some(SELECTABLE),
    ..OtherVersion::new("events.k8s.io/v1")
};

/// The stored form has these even when they are empty.
const REPORTER: [&str; 2] = ["reportingController", "reportingInstance"];

fn default(event: &mut Value) {
    REPORTER.into_iter().for_each(|name| event.set_default(name, ""));
}

fn to_stored(event: &mut Value) {
    RENAMED.into_iter().for_each(|(here, stored)| event.rename(here, stored));
    if *event.at("series.count") == 0 {
        event.unset("series.count");
    }
}

fn to_view(event: &mut Value) {
    RENAMED.into_iter().for_each(|(here, stored)| event.rename(stored, here));
    for name in REPORTER {
        if event.text(name).is_empty() {
            event.unset(name);
        }
    }
    event.edit("series", |series| series.set_default("count", 0));
}

/// The rules that this version adds. As upstream does, they name the fields of the stored form.
pub fn validate(event: Field) {
    let series = event.field("series");
    if series.is_set() && series.old() != Some(series.value) {
        if series.value.int("count") < 2 {
            series.field("count").invalid("should be at least 2");
        }
        series.field("lastObservedTime").required();
    }
    match event.old() {
        None => check_new(event),
        Some(_) => {
            let kept = ["reason", "type", "eventTime", "action", "related", "reportingInstance"];
            let renamed = RENAMED.into_iter().map(|(_, stored)| stored).filter(|name| *name != "reportingComponent");
            kept.into_iter().chain(renamed).for_each(|name| _ = event.field(name).immutable());
            if let Some(reporter) = event.get("reportingComponent").filter(Field::is_changed) {
                event.field("reportingController").invalid_value(reporter.value, "field is immutable");
            }
        }
    }
}

fn check_new(event: Field) {
    event.field("metadata.name").format(names::dns_subdomain);
    event.field("eventTime").required();
    let kind = event.field("type");
    if !matches!(kind.str(), "Normal" | "Warning") {
        kind.invalid("must be Normal or Warning");
    }
    for name in ["firstTimestamp", "lastTimestamp", "count", "source"] {
        if !event.field(name).is_empty() {
            event.field(name).invalid("needs to be unset");
        }
    }
}
