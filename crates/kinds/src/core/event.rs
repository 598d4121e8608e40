//! Event.

use serde_json::Value;
use skerry_schema::names;

use crate::events;
use crate::resource::{Resource, Traits};
use crate::toolkit::table::{NAME, or};
use crate::toolkit::{Column, Field, Json, Kind, Row};

const COLUMNS: &[Column] = &[
    Column::text("Last Seen", "How long ago it last happened.", |row| {
        age_of_first_set(row, &["series.lastObservedTime", "lastTimestamp", "firstTimestamp", "eventTime"])
    }),
    Column::text("Type", "Normal or Warning.", |row| row.text("type").into()),
    Column::text("Reason", "What happened, in one word.", |row| row.text("reason").into()),
    Column::text("Object", "What it happened to.", print_object),
    Column::text("Subobject", "The part of that object.", |row| row.text("involvedObject.fieldPath").into()).wide(),
    Column::text("Source", "Who reported it.", print_source).wide(),
    Column::text("Message", "What happened, in full.", |row| row.text("message").trim().into()),
    Column::text("First Seen", "How long ago it first happened.", |row| {
        age_of_first_set(row, &["firstTimestamp", "eventTime"])
    })
    .wide(),
    Column::count("Count", "How often it happened.", |row| {
        row.at("series.count").as_i64().or(row["count"].as_i64()).unwrap_or(1)
    })
    .wide(),
    NAME.wide(),
];

pub fn resource() -> Resource {
    Kind {
        short_names: &["ev"],
        // Events are named after their objects, and some of those have colons in their names.
        name_rule: names::path_segment,
        traits: Traits { creates_on_update: true, ..Traits::default() },
        validate,
        selectable: &[
            "involvedObject.kind",
            "involvedObject.namespace",
            "involvedObject.name",
            "involvedObject.uid",
            "involvedObject.apiVersion",
            "involvedObject.resourceVersion",
            "involvedObject.fieldPath",
            "reason",
            "reportingComponent",
            "type",
        ],
        computed_selectable: &[("source", component)],
        columns: COLUMNS,
        views: &[events::V1],
        ..Kind::namespaced("v1", "Event", "events")
    }
    .build()
}

fn validate(event: Field) {
    if event.change().api_version == events::V1.api_version {
        events::validate(event);
    }
    let namespace = event.value.text("metadata.namespace");
    let involved = event.field("involvedObject.namespace");
    // `eventTime` marks an event in the newer style.
    let is_new_style = event.value.has("eventTime");
    let misplaced = match involved.str() {
        "" => namespace != "default" && !(is_new_style && namespace == "kube-system"),
        involved => involved != namespace && !is_new_style,
    };
    if misplaced {
        involved.invalid("does not match event.namespace");
    }
    if is_new_style {
        let name = if event.change().api_version == "v1" { "reportingComponent" } else { "reportingController" };
        event
            .field(name)
            .holding(&event.value["reportingComponent"])
            .or_empty()
            .format(names::qualified_name)
            .required();
        for name in ["reportingInstance", "action", "reason"] {
            check_length(event.field(name).required(), 128);
        }
        check_length(event.field("message"), 1024);
    }
}

fn check_length(text: Field, max: usize) {
    if text.len() > max {
        text.invalid_value(&"".into(), &format!("can have at most {max} characters"));
    }
}

fn age_of_first_set(row: &Row, paths: &[&str]) -> String {
    row.age(paths.iter().map(|path| row.at(path)).find(|time| !time.is_null()).unwrap_or(&Value::Null))
}

fn component(event: &Value) -> String {
    or(event.text("source.component"), event.text("reportingComponent"))
}

fn print_source(row: &Row) -> String {
    match or(row.text("source.host"), row.text("reportingInstance")).as_str() {
        "" => component(row),
        instance => format!("{}, {instance}", component(row)),
    }
}

fn print_object(row: &Row) -> String {
    let kind = row.text("involvedObject.kind").to_lowercase();
    match row.text("involvedObject.name") {
        "" => kind,
        name => format!("{kind}/{name}"),
    }
}
