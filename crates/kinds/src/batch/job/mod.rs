//! Job, and the Job template that a CronJob holds.

mod indexes;
mod policies;
mod spec;
mod status;
mod validate;

use serde_json::Value;

pub use self::spec::check_spec;
use crate::apps::{CONTAINERS, IMAGES, SELECTOR};
use crate::core::pod;
use crate::resource::{Change, Propagation, Resource, Traits};
use crate::toolkit::table::{AGE, NAME};
use crate::toolkit::{Column, Json, Kind, Row, applicable};

const UID_LABEL: &str = "batch.kubernetes.io/controller-uid";

/// The labels that tie pods to their Job, with the field of the Job that each repeats.
const GENERATED_LABELS: [(&str, &str); 4] = [
    ("controller-uid", "metadata.uid"),
    ("job-name", "metadata.name"),
    (UID_LABEL, "metadata.uid"),
    ("batch.kubernetes.io/job-name", "metadata.name"),
];

const COLUMNS: &[Column] = &[
    NAME,
    Column::text("Status", "How far it has come.", |row| print_status(row).into()),
    Column::text("Completions", "How many of the wanted pods have succeeded.", |row| print_completions(row)),
    Column::text("Duration", "How long it has run.", print_duration),
    AGE,
    CONTAINERS,
    IMAGES,
    SELECTOR,
];

pub fn resource() -> Resource {
    Kind {
        categories: &["all"],
        traits: Traits { has_generation: true, ..Traits::default() },
        has_status: true,
        default_propagation: Propagation::Orphan,
        default,
        prepare_create,
        prepare_update: |new, _| prepare(new),
        validate: validate::check_job,
        validate_status: status::check_status,
        warnings: |change| spec_warnings(change, "spec"),
        computed_selectable: &[("status.successful", |job| job.int("status.succeeded").to_string())],
        columns: COLUMNS,
        ..Kind::namespaced("batch/v1", "Job", "jobs")
    }
    .build()
}

fn default(job: &mut Value) {
    let spec = job.place("spec");
    if !spec.has("parallelism") {
        spec.set("parallelism", 1);
        spec.set_default("completions", 1);
    }
    spec.set_default("backoffLimit", if spec.has("backoffLimitPerIndex") { i32::MAX } else { 6 });
    spec.set_default("completionMode", "NonIndexed");
    spec.set_default("suspend", false);
    spec.set_default("manualSelector", false);
    let replacement = if spec.has("podFailurePolicy") { "Failed" } else { "TerminatingOrFailed" };
    spec.set_default("podReplacementPolicy", replacement);
    default_template(spec);
}

/// The defaults that apply within a CronJob too.
pub fn default_template(spec: &mut Value) {
    spec.edit("template.spec", pod::default_spec);
    let patterns = spec.list_mut("podFailurePolicy.rules").iter_mut().flat_map(|rule| rule.list_mut("onPodConditions"));
    patterns.for_each(|pattern| pattern.set_if_empty("status", "True"));
}

fn prepare_create(job: &mut Value) {
    if !job.flag("spec.manualSelector") {
        for (label, source) in GENERATED_LABELS {
            add_label(job, "spec.template.metadata.labels", label, source);
        }
        add_label(job, "spec.selector.matchLabels", UID_LABEL, "metadata.uid");
    }
    prepare(job);
}

/// Leaves a label that the client set, for validation to judge.
fn add_label(job: &mut Value, labels: &str, label: &str, source: &str) {
    if job.at(labels).get(label).is_none() {
        job.set_entry(labels, label, job.text(source).to_owned());
    }
}

fn prepare(job: &mut Value) {
    // A default, but one that must include the generated labels.
    if let Some(labels) = job.at("spec.template.metadata").get("labels").cloned() {
        job.set_default("metadata.labels", labels);
    }
    job.edit("spec.template.spec", pod::drop_disabled_fields);
}

pub fn spec_warnings(change: Change, path: &str) -> Vec<String> {
    let spec = change.new.at(path);
    let is_huge = is_indexed(spec) && spec.int("completions") > 100_000 && spec.int("parallelism") > 10_000;
    let warning = format!("{path}: an Indexed Job this large may outgrow its status, and never finish");
    [pod::template_warnings(change, &format!("{path}.template")), applicable([(is_huge, &warning)])].concat()
}

fn is_indexed(spec: &Value) -> bool {
    spec["completionMode"] == "Indexed"
}

fn has_condition(status: &Value, kind: &str) -> bool {
    status.list("conditions").iter().any(|condition| condition["type"] == kind && condition["status"] == "True")
}

fn print_status(job: &Value) -> &'static str {
    let holds = |state: &&str| match *state {
        "Terminating" => job.has("metadata.deletionTimestamp"),
        condition => has_condition(&job["status"], condition),
    };
    let states = ["Complete", "Failed", "Terminating", "Suspended", "FailureTarget", "SuccessCriteriaMet"];
    states.into_iter().find(holds).unwrap_or("Running")
}

fn print_completions(job: &Value) -> String {
    let succeeded = job.int("status.succeeded");
    match (job.at("spec.completions").as_i64(), job.int("spec.parallelism")) {
        (Some(wanted), _) => format!("{succeeded}/{wanted}"),
        (None, parallelism @ 2..) => format!("{succeeded}/1 of {parallelism}"),
        (None, _) => format!("{succeeded}/1"),
    }
}

fn print_duration(row: &Row) -> String {
    if !row.has("status.startTime") {
        return String::new();
    }
    let end = row.text("status.completionTime").parse().unwrap_or(row.now);
    Row { now: end, ..*row }.age(row.at("status.startTime"))
}
