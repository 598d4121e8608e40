//! The rules of a Job's `spec` that hold in a CronJob's template too.

use super::{is_indexed, policies};
use crate::core::pod;
use crate::networking::domain_prefixed_path;
use crate::toolkit::{Field, Json};

const COUNTS: [&str; 7] = [
    "parallelism",
    "completions",
    "activeDeadlineSeconds",
    "backoffLimit",
    "ttlSecondsAfterFinished",
    "backoffLimitPerIndex",
    "maxFailedIndexes",
];

/// Bounds that keep the lists of indexes in the status small.
const MAX_INDEXES: i64 = 100_000;
const MAX_INDEXES_OF_HUGE_JOB: i64 = 10_000;

pub fn check_spec(spec: Field) {
    for count in COUNTS {
        spec.field(count).non_negative();
    }
    if spec.value.has("maxFailedIndexes") && !spec.value.has("backoffLimitPerIndex") {
        spec.field("backoffLimitPerIndex").missing("when maxFailedIndexes is specified");
    }
    spec.with("managedBy", |name| _ = name.required().format(domain_prefixed_path).max_bytes(63));
    if spec.field("completionMode").one_of(&["NonIndexed", "Indexed"]).is_set() {
        check_indexing(spec);
    }
    policies::check_failure_policy(spec);
    policies::check_success_policy(spec);
    let has_policy = spec.value.has("podFailurePolicy");
    spec.field("podReplacementPolicy").one_of(if has_policy {
        &["Failed"]
    } else {
        &["Failed", "TerminatingOrFailed"]
    });
    pod::check_template(spec.field("template"));
    let restart = spec.field("template.spec.restartPolicy");
    match restart.str() {
        "Always" => restart.missing(r#"valid values: "OnFailure", "Never""#),
        "OnFailure" if has_policy => restart.invalid(r#"only "Never" is supported when podFailurePolicy is specified"#),
        _ => _ = restart.one_of(&["OnFailure", "Never"]),
    }
}

fn check_indexing(spec: Field) {
    if !is_indexed(spec.value) {
        for name in ["backoffLimitPerIndex", "maxFailedIndexes"] {
            spec.with(name, |field| field.invalid("requires indexed completion mode"));
        }
        return;
    }
    let (completions, max_failed) = (spec.value.int("completions"), spec.field("maxFailedIndexes"));
    if !spec.value.has("completions") {
        spec.field("completions").missing("when completion mode is Indexed");
    } else if max_failed.value.as_i64().is_some_and(|failed| failed > completions) {
        max_failed.invalid("must be less than or equal to completions");
    }
    let is_huge = completions > MAX_INDEXES && spec.value.has("backoffLimitPerIndex");
    if is_huge && !max_failed.is_set() {
        max_failed.missing(&format!("must be specified when completions is above {MAX_INDEXES}"));
    }
    let max = if is_huge { MAX_INDEXES_OF_HUGE_JOB } else { MAX_INDEXES };
    for name in ["parallelism", "maxFailedIndexes"].into_iter().filter(|name| spec.value.int(name) > max) {
        spec.field(name).invalid(&format!("must be less than or equal to {max} in this Indexed Job"));
    }
}
