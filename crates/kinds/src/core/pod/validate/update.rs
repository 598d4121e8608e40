//! The few changes that the spec of an existing pod allows.

use std::collections::HashSet;

use serde_json::Value;

use super::scheduling::REQUIRED;
use crate::toolkit::{Field, Json, Seen};

const REFUSAL: &str = "pod updates may not change fields other than `spec.containers[*].image`,\
    `spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing \
    tolerations),`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)";

pub fn check(spec: Field, old: &Value) {
    for name in ["containers", "initContainers"] {
        if spec.field(name).len() != old.list(name).len() {
            return spec.field(name).forbidden("pod updates may not add or remove containers");
        }
    }
    check_deadline(spec.field("activeDeadlineSeconds"), old["activeDeadlineSeconds"].as_i64());
    check_tolerations(spec.field("tolerations"), old.list("tolerations"));
    let gates: Seen<_> = old.list("schedulingGates").iter().map(|gate| gate.text("name")).collect();
    for gate in spec.field("schedulingGates").items().filter(|gate| !gates.contains(gate.value.text("name"))) {
        gate.field("name").forbidden("only deletion is allowed, but found a new scheduling gate");
    }
    let is_gated = old.has("schedulingGates");
    if is_gated {
        check_narrowing(spec, old);
    }
    if frozen_part(spec.value, is_gated) != frozen_part(old, is_gated) {
        spec.forbidden(REFUSAL);
    }
}

fn frozen_part(spec: &Value, is_gated: bool) -> Value {
    let mut spec = spec.clone();
    for name in ["activeDeadlineSeconds", "tolerations", "schedulingGates"] {
        spec.unset(name);
    }
    for list in ["containers", "initContainers"] {
        spec.list_mut(list).iter_mut().for_each(|container| drop(container.unset("image")));
    }
    if is_gated {
        spec.unset("nodeSelector");
        spec.set("affinity.nodeAffinity", Value::Null);
    }
    spec
}

fn check_deadline(deadline: Field, old: Option<i64>) {
    match (deadline.value.as_i64(), old) {
        (None, Some(_)) => deadline.invalid("must not update from a positive integer to nil value"),
        (Some(new), Some(old)) if new > old => deadline.invalid("must be less than or equal to previous value"),
        _ => {}
    }
}

fn check_tolerations(tolerations: Field, old: &[Value]) {
    fn identity(toleration: &Value) -> [&str; 4] {
        ["key", "operator", "value", "effect"].map(|name| toleration.text(name))
    }
    let kept: HashSet<_> = tolerations.items().map(|toleration| identity(toleration.value)).collect();
    if !old.iter().all(|toleration| kept.contains(&identity(toleration))) {
        tolerations.forbidden("existing toleration can not be modified except its tolerationSeconds");
    }
}

/// While it is gated, a pod may narrow the set of nodes that suit it.
fn check_narrowing(spec: Field, old: &Value) {
    let selector = spec.field("nodeSelector");
    if old.entries("nodeSelector").any(|(key, value)| selector.value[key] != *value) {
        selector.invalid("only additions to spec.nodeSelector are allowed (no mutations or deletions)");
    }
    let affinity = spec.field("affinity.nodeAffinity");
    let required = affinity.field(REQUIRED);
    let terms = required.field("nodeSelectorTerms");
    let old_terms = old.at("affinity.nodeAffinity")[REQUIRED].list("nodeSelectorTerms");
    if !old_terms.is_empty() && terms.len() != old_terms.len() {
        return terms.invalid("no additions/deletions to non-empty NodeSelectorTerms list are allowed");
    }
    for (term, old) in terms.items().zip(old_terms) {
        if !["matchExpressions", "matchFields"].iter().all(|list| term.value.list(list).starts_with(old.list(list))) {
            term.invalid("only additions are allowed (no mutations or deletions)");
        }
    }
}
