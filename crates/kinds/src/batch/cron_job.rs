//! CronJob.

use itertools::Itertools;
use serde_json::Value;

use super::job;
use super::schedule::{self, Schedule};
use crate::core::pod;
use crate::labels;
use crate::resource::{Change, Propagation, Resource, Traits};
use crate::toolkit::table::{AGE, NAME, or_none};
use crate::toolkit::{Column, Field, Json, Kind, Retired, applicable};

const API_VERSION: &str = "batch/v1";
const JOB_SPEC: &str = "spec.jobTemplate.spec";

/// A Job's name adds eleven bytes, and must fit in a label.
const MAX_NAME_BYTES: usize = 52;

const COLUMNS: &[Column] = &[
    NAME,
    Column::text("Schedule", "When it starts Jobs.", |row| row.text("spec.schedule").into()),
    Column::text("Timezone", "The time zone of the schedule.", |row| or_none(row.text("spec.timeZone"))),
    Column::text("Suspend", "Whether it is paused.", |row| {
        if row.flag("spec.suspend") { "True" } else { "False" }.into()
    })
    .declared("boolean", ""),
    Column::integer("Active", "How many of its Jobs are running.", |row| row.list("status.active").len() as i64),
    Column::text("Last Schedule", "How long ago it started a Job.", |row| match row.at("status.lastScheduleTime") {
        Value::Null => "<none>".into(),
        time => row.age(time),
    }),
    AGE,
    Column::text("Containers", "The names of the template's containers.", |row| print_containers(row, "name")).wide(),
    Column::text("Images", "The images of the template's containers.", |row| print_containers(row, "image")).wide(),
    Column::text("Selector", "The labels of its pods.", |row| match row.at("spec.jobTemplate.spec.selector") {
        Value::Null => "<none>".into(),
        selector => labels::print_selector(selector),
    })
    .wide(),
];

const V1BETA1: Retired = Retired { default_propagation: Propagation::Orphan, ..Retired::new("batch/v1beta1") };

pub fn resource() -> Resource {
    Kind {
        short_names: &["cj"],
        categories: &["all"],
        traits: Traits { has_generation: true, ..Traits::default() },
        has_status: true,
        default,
        prepare_create: drop_disabled_fields,
        prepare_update: |new, _| drop_disabled_fields(new),
        validate,
        warnings,
        columns: COLUMNS,
        retired: &[V1BETA1],
        ..Kind::namespaced(API_VERSION, "CronJob", "cronjobs")
    }
    .build()
}

fn print_containers(cron_job: &Value, name: &str) -> String {
    cron_job.at(JOB_SPEC).list("template.spec.containers").iter().map(|container| container.text(name)).join(",")
}

fn default(cron_job: &mut Value) {
    cron_job.set_default("spec.concurrencyPolicy", "Allow");
    cron_job.set_default("spec.suspend", false);
    cron_job.set_default("spec.successfulJobsHistoryLimit", 3);
    cron_job.set_default("spec.failedJobsHistoryLimit", 1);
    cron_job.edit(JOB_SPEC, job::default_template);
}

fn drop_disabled_fields(cron_job: &mut Value) {
    cron_job.edit("spec.jobTemplate.spec.template.spec", pod::drop_disabled_fields);
}

fn validate(cron_job: Field) {
    let (name, spec) = (cron_job.field("metadata.name"), cron_job.field("spec"));
    if name.len() > MAX_NAME_BYTES {
        name.invalid(&format!("must be no more than {MAX_NAME_BYTES} characters"));
    }
    check_schedule(spec);
    spec.field("concurrencyPolicy").one_of(&["Allow", "Forbid", "Replace"]);
    for count in ["startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit"] {
        spec.field(count).non_negative();
    }
    let template = cron_job.field(JOB_SPEC);
    job::check_spec(template);
    template.with("selector", |selector| selector.invalid("`selector` will be auto-generated"));
    if template.value.flag("manualSelector") {
        template.field("manualSelector").unsupported(&["nil", "false"]);
    }
}

fn check_schedule(spec: Field) {
    let (text, zone) = (spec.field("schedule"), spec.field("timeZone"));
    text.required().format(|text| text.parse::<Schedule>().map(drop).map_err(|error| error.to_string()));
    let had_zone = text.old().and_then(Value::as_str).is_some_and(names_a_zone);
    let may_name_zone = !zone.is_set() && (had_zone || spec.change().api_version != API_VERSION);
    if names_a_zone(text.str()) && !may_name_zone {
        text.invalid("cannot use TZ or CRON_TZ in schedule, use timeZone field instead");
    }
    // A zone that the host has since lost must not block other changes.
    if zone.old() != Some(zone.value) {
        zone.format(|name| schedule::time_zone(name).map(drop).map_err(|error| error.to_string()));
    }
}

fn names_a_zone(schedule: &str) -> bool {
    schedule.contains("TZ")
}

fn warnings(change: Change) -> Vec<String> {
    let zone = applicable([(
        names_a_zone(change.new.text("spec.schedule")),
        "spec.schedule: TZ and CRON_TZ are deprecated here; use spec.timeZone",
    )]);
    [job::spec_warnings(change, JOB_SPEC), zone].concat()
}
