//! A Job's policies for failed pods and for early success.

use skerry_schema::names;

use super::{indexes, is_indexed};
use crate::toolkit::{Field, Json, Seen};

const MAX_RULES: usize = 20;

pub fn check_failure_policy(spec: Field) {
    spec.field("podFailurePolicy.rules").max_items(MAX_RULES);
    let lists = ["template.spec.containers", "template.spec.initContainers"];
    let containers: Seen<_> = lists.iter().flat_map(|list| spec.value.list(list)).map(|one| one.text("name")).collect();
    spec.each("podFailurePolicy.rules", |rule| {
        let action = rule.field("action").required().one_of(&["Count", "FailIndex", "FailJob", "Ignore"]);
        if action.str() == "FailIndex" && !spec.value.has("backoffLimitPerIndex") {
            action.invalid("requires the backoffLimitPerIndex to be set");
        }
        rule.with("onExitCodes", |codes| check_exit_codes(codes, &containers));
        rule.field("onPodConditions").max_items(MAX_RULES).items().for_each(|pattern| {
            pattern.field("type").format(names::qualified_name);
            pattern.field("status").one_of(&["False", "True", "Unknown"]);
        });
        match rule.count_set(&["onExitCodes", "onPodConditions"]) {
            0 => rule.invalid("specifying one of OnExitCodes and OnPodConditions is required"),
            1 => {}
            _ => rule.invalid("specifying both OnExitCodes and OnPodConditions is not supported"),
        }
    });
}

fn check_exit_codes<'v>(requirement: Field<'v, '_>, containers: &Seen<&'v str>) {
    let operator = requirement.field("operator").required().one_of(&["In", "NotIn"]);
    if let Some(name) = requirement.get("containerName").filter(|name| !containers.contains(name.str())) {
        name.invalid("must be one of the container or initContainer names in the pod template");
    }
    let codes = requirement.field("values").max_items(255);
    if codes.is_empty() {
        codes.invalid("at least one value is required");
    }
    let mut seen = Seen::new();
    for code in codes.items() {
        if code.unique_by(&mut seen, code.value.as_i64()).value == 0 && operator.str() == "In" {
            code.invalid("must not be 0 for the In operator");
        }
    }
    if !codes.items().map(|code| code.value.as_i64()).is_sorted() {
        codes.invalid("must be ordered");
    }
}

pub fn check_success_policy(spec: Field) {
    let Some(policy) = spec.get("successPolicy") else { return };
    if !is_indexed(spec.value) {
        return policy.invalid("requires indexed completion mode");
    }
    let rules = policy.field("rules").required().max_items(MAX_RULES);
    rules.items().for_each(|rule| check_success_rule(rule, spec.value.int("completions")));
}

fn check_success_rule(rule: Field, completions: i64) {
    if rule.is_empty() {
        rule.missing("at least one of succeededCount or succeededIndexes must be specified");
    }
    let listed = rule.field("succeededIndexes").max_bytes(64 * 1024);
    let intervals = indexes::parse(listed.str(), completions).unwrap_or_else(|error| {
        listed.invalid(&format!("error parsing succeededIndexes: {error}"));
        Vec::new()
    });
    let count = rule.field("succeededCount").non_negative();
    if rule.value.int("succeededCount") > completions.max(0) {
        count.invalid(&format!("must be less than or equal to {completions} (the number of specified completions)"));
    } else if listed.is_set() && rule.value.int("succeededCount") > indexes::count(&intervals) {
        count.invalid("must be less than or equal to the number of indexes in succeededIndexes");
    }
}
