//! The status of a definition: which of its names it may use, and whether it is served.

use std::collections::HashSet;

use serde_json::{Value, json};
use skerry_kinds::toolkit::Json;

use super::approval::{self, Approval};

/// Holds a deleted definition until its objects are gone.
pub const CLEANUP_FINALIZER: &str = "customresourcecleanup.apiextensions.k8s.io";

const RESOURCE_NAMES: &[&str] = &["plural", "singular", "shortNames"];
const KIND_NAMES: &[&str] = &["kind", "listKind"];

/// The status that `definition` should have beside the `others` of its group, or `None` if it has it already.
pub fn settle(definition: &Value, others: &[Value], now: &str) -> Option<Value> {
    let mut status = definition["status"].clone();
    let conflict = accept_names(definition, others, &mut status);
    match &conflict {
        Some((reason, message)) => set_condition(&mut status, ["NamesAccepted", "False", reason, message], now),
        None => set_condition(&mut status, ["NamesAccepted", "True", "NoConflicts", "no conflicts found"], now),
    }
    let was_established =
        status.list("conditions").iter().any(|it| it["type"] == "Established" && it["status"] == "True");
    let established = match conflict {
        Some(_) if !was_established => ["Established", "False", "NotAccepted", "not all names are accepted"],
        _ => ["Established", "True", "InitialNamesAccepted", "the initial names have been accepted"],
    };
    set_condition(&mut status, established, now);
    if approval::is_protected(definition.text("spec.group")) {
        let annotation = approval::annotation(definition);
        let (state, reason) = match Approval::of(annotation) {
            Approval::Approved => ("True", "ApprovedAnnotation"),
            Approval::Bypassed => ("False", "UnapprovedAnnotation"),
            Approval::Missing => ("False", "MissingAnnotation"),
            Approval::Invalid => ("False", "InvalidAnnotation"),
        };
        let message = format!("{} is {annotation:?}", approval::ANNOTATION);
        set_condition(&mut status, ["KubernetesAPIApprovalPolicyConformant", state, reason, &message], now);
    }
    (status != definition["status"]).then_some(status)
}

/// Notes in a definition that is being deleted that its objects must go first.
pub fn mark_terminating(definition: &mut Value, now: &str) {
    if !definition.texts("metadata.finalizers").any(|name| name == CLEANUP_FINALIZER) {
        let finalizers: Value = definition.texts("metadata.finalizers").chain([CLEANUP_FINALIZER]).collect();
        definition.set("metadata.finalizers", finalizers);
    }
    let message = "the definition is being deleted, after its objects";
    set_condition(definition.place("status"), ["Terminating", "True", "InstanceDeletionPending", message], now);
}

/// Accepts each requested name that is free, and gives the reason and message of the last conflict.
fn accept_names(definition: &Value, others: &[Value], status: &mut Value) -> Option<(&'static str, String)> {
    let others = others.iter().filter(|other| other.text("metadata.name") != definition.text("metadata.name"));
    let taken = |fields: &[&str]| -> HashSet<&str> {
        let accepted = others.clone().map(|other| other.at("status.acceptedNames"));
        accepted.flat_map(|accepted| fields.iter().flat_map(|field| names(&accepted[*field]))).collect()
    };
    let (resources, kinds, requested) = (taken(RESOURCE_NAMES), taken(KIND_NAMES), definition.at("spec.names"));
    let (accepted, mut conflict) = (status.place("acceptedNames"), None);
    for (field, taken, reason) in [
        ("plural", &resources, "PluralConflict"),
        ("singular", &resources, "SingularConflict"),
        ("shortNames", &resources, "ShortNamesConflict"),
        ("kind", &kinds, "KindConflict"),
        ("listKind", &kinds, "ListKindConflict"),
    ] {
        let held: HashSet<_> = names(&accepted[field]).collect();
        match names(&requested[field]).find(|name| taken.contains(name) && !held.contains(name)) {
            Some(name) => conflict = Some((reason, format!("{name:?} is already in use"))),
            None => accepted.copy_from(requested, field),
        }
    }
    accepted.copy_from(requested, "categories");
    accepted.set_default("plural", "");
    accepted.set_default("kind", "");
    conflict
}

/// The one name or the several that a field holds.
fn names(field: &Value) -> impl Iterator<Item = &str> {
    field.as_array().map_or(std::slice::from_ref(field), Vec::as_slice).iter().filter_map(Value::as_str)
}

fn set_condition(status: &mut Value, [kind, state, reason, message]: [&str; 4], now: &str) {
    let mut conditions = status.list("conditions").to_vec();
    let position = conditions.iter().position(|it| it["type"] == kind);
    let unchanged = position.map(|position| &conditions[position]).filter(|old| old["status"] == state);
    let since = unchanged.and_then(|old| old["lastTransitionTime"].as_str()).unwrap_or(now);
    let condition =
        json!({"type": kind, "status": state, "reason": reason, "message": message, "lastTransitionTime": since});
    match position {
        Some(position) => conditions[position] = condition,
        None => conditions.push(condition),
    }
    status.set("conditions", conditions);
}
