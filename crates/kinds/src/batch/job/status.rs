//! The rules of a Job's status, which any controller named in `managedBy` must keep.

use serde_json::Value;

use super::{has_condition, indexes, is_indexed};
use crate::toolkit::{Field, Json, Seen};

pub fn check_status(status: Field) {
    for count in ["active", "succeeded", "failed", "ready", "terminating"] {
        status.field(count).non_negative();
    }
    let mut uids = Seen::new();
    for list in ["uncountedTerminatedPods.succeeded", "uncountedTerminatedPods.failed"] {
        status.each(
            list,
            |uid| if uid.is_empty() { uid.invalid("must not be empty") } else { _ = uid.unique(&mut uids) },
        );
    }
    if status.value.int("ready") > status.value.int("active") {
        status.field("ready").invalid("cannot set more ready pods than active");
    }
    let (spec, old) = (&status.change().new["spec"], status.old().unwrap_or(&Value::Null));
    check_conditions(status, old);
    check_times(status, spec, old);
    check_indexes(status, spec);
    if is_finished(status.value) {
        check_nothing_runs(status);
    }
    // Scaling an Indexed Job down forgets the successes beyond its new end.
    let is_elastic = is_indexed(spec) && spec["completions"] == spec["parallelism"];
    for count in ["failed", "succeeded"].into_iter().filter(|count| status.value.int(count) < old.int(count)) {
        if count == "failed" || !is_elastic {
            status.field(count).invalid(&format!("cannot decrease the {count} counter"));
        }
    }
}

fn is_finished(status: &Value) -> bool {
    has_condition(status, "Complete") || has_condition(status, "Failed")
}

fn check_conditions(status: Field, old: &Value) {
    let (conditions, holds) = (status.field("conditions"), |kind| has_condition(status.value, kind));
    for kind in ["Complete", "Failed", "FailureTarget", "SuccessCriteriaMet"] {
        if has_condition(old, kind) && !holds(kind) {
            conditions.invalid(&format!("cannot disable the terminal {kind}=True condition"));
        }
    }
    for (end, decision) in [("Complete", "SuccessCriteriaMet"), ("Failed", "FailureTarget")] {
        if holds(end) && !holds(decision) {
            conditions.invalid(&format!("cannot set {end}=True condition without the {decision}=true condition"));
        }
    }
    if holds("SuccessCriteriaMet") && holds("FailureTarget") {
        conditions.invalid("cannot set SuccessCriteriaMet=True and FailureTarget=true conditions");
    }
}

fn check_times(status: Field, spec: &Value, old: &Value) {
    let (start, end) = (status.field("startTime"), status.field("completionTime"));
    match (end.is_set(), has_condition(status.value, "Complete")) {
        (true, false) => end.invalid("cannot set completionTime when there is no Complete=True condition"),
        (false, true) => end.missing("completionTime is required for Complete jobs"),
        _ => {}
    }
    // Times are stored in UTC, and so sort as text.
    if end.is_set() && end.str() < start.str() {
        end.invalid("must be equal to or after `startTime`");
    }
    if old.has("completionTime") {
        end.immutable();
    }
    let never_starts = spec.flag("suspend") && spec["completions"] == 0;
    if is_finished(status.value) && !start.is_set() && !never_starts {
        start.missing("startTime is required for finished job");
    }
    let is_resuming = has_condition(old, "Suspended") && !has_condition(status.value, "Suspended");
    if old.has("startTime") && start.is_changed() && !spec.flag("suspend") && !is_resuming {
        start.missing("startTime cannot be removed for unsuspended job");
    }
}

fn check_indexes(status: Field, spec: &Value) {
    let (completed, failed) = (status.field("completedIndexes"), status.field("failedIndexes"));
    if completed.is_changed() && completed.is_set() && !is_indexed(spec) {
        completed.invalid("cannot set non-empty completedIndexes when non-indexed completion mode");
    }
    if failed.is_changed() && failed.is_set() && !spec.has("backoffLimitPerIndex") {
        failed.invalid("cannot set non-null failedIndexes when backoffLimitPerIndex is null");
    }
    let Some(completions) = spec["completions"].as_i64() else { return };
    // An unchanged list may predate a lower `completions`.
    let read = |list: Field| {
        indexes::parse(list.str(), completions).unwrap_or_else(|error| {
            if list.is_changed() {
                list.invalid(&format!("error parsing indexes: {error}"));
            }
            Vec::new()
        })
    };
    if indexes::overlap(&read(completed), &read(failed)) {
        failed.invalid("failedIndexes and completedIndexes overlap");
    }
}

fn check_nothing_runs(status: Field) {
    for count in ["active", "terminating"].into_iter().filter(|count| status.value.int(count) > 0) {
        status.field(count).invalid(&format!("{count}>0 is invalid for finished job"));
    }
    let uncounted = status.field("uncountedTerminatedPods");
    if !uncounted.is_empty() {
        uncounted.invalid("must be empty for finished job");
    }
}
