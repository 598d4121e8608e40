use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use serde_json::json;
use skerry_reconcile::{
    Key, Object, Projection,
    kinds::{Namespace, NamespaceCondition, PodSummary},
};

use crate::{
    action::{Action, Verb, Write},
    condition::whole_seconds,
    inventory::Served,
};

const FINALIZER: &str = "kubernetes";
/// For objects that linger where no watch would report their end.
const UNWATCHED_RECHECK: Duration = Duration::from_secs(10);

/// The objects of one kind that are still in the namespace; never none.
pub struct Content {
    pub kind: Served,
    pub watched: bool,
    pub objects: Vec<Arc<dyn Object>>,
}

/// What went wrong in the last attempt.
#[derive(Default)]
pub struct Failures {
    pub discovery: Option<String>,
    pub deletion: Option<String>,
}

pub fn is_due(namespace: &Namespace) -> bool {
    namespace.metadata.is_deleting() && namespace.spec.finalizers.iter().any(|finalizer| finalizer == FINALIZER)
}

/// Pods go first, so that none outlives the policies and credentials that it ran under.
pub fn plan(namespace: &Namespace, contents: &[Content], now: Timestamp) -> Vec<Action> {
    let pods = contents.iter().position(|content| content.kind.resource == PodSummary::RESOURCE);
    let turn = pods.map_or(contents, |at| &contents[at..=at]);
    let deletions: Vec<_> = turn.iter().flat_map(|content| delete(namespace, content)).collect();
    let unwatched = turn.iter().any(|content| !content.watched);
    if !deletions.is_empty() {
        let recheck = unwatched.then_some(Action::RecheckAfter(Duration::ZERO));
        return [Action::Concurrently(deletions)].into_iter().chain(recheck).collect();
    }
    let mut actions = Vec::new();
    // A namespace that is about to vanish needs no conditions.
    let stays =
        !contents.is_empty() || namespace.spec.finalizers.len() > 1 || !namespace.metadata.finalizers.is_empty();
    actions.extend(stays.then(|| report(namespace, contents, &Failures::default(), now)).flatten());
    actions.extend(unwatched.then_some(Action::RecheckAfter(UNWATCHED_RECHECK)));
    if contents.is_empty() && actions.is_empty() {
        actions.push(finalize(namespace));
    }
    actions
}

fn delete(namespace: &Namespace, Content { kind, objects, .. }: &Content) -> Vec<Write> {
    let mut standing = objects.iter().map(|object| object.meta()).filter(|object| !object.is_deleting());
    if kind.deletes_collections {
        let all = || Write::new(kind.resource.clone(), Key::new(&namespace.metadata.name, ""), Verb::DeleteCollection);
        return standing.next().map(|_| all()).into_iter().collect();
    }
    let options = json!({"propagationPolicy": "Background"});
    standing.map(|object| Write::delete_with(kind.resource.clone(), object, options.clone())).collect()
}

fn finalize(namespace: &Namespace) -> Action {
    let meta = &namespace.metadata;
    let others: Vec<_> = namespace.spec.finalizers.iter().filter(|finalizer| *finalizer != FINALIZER).collect();
    // This subresource takes the metadata along with the finalizers.
    let body = json!({
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {
            "name": meta.name,
            "uid": meta.uid,
            "resourceVersion": meta.resource_version.to_string(),
            "labels": meta.labels,
            "annotations": meta.annotations,
            "ownerReferences": meta.owner_references,
            "finalizers": meta.finalizers,
        },
        "spec": {"finalizers": others},
    });
    Write::new(Namespace::RESOURCE, meta.key(), Verb::Replace { subresource: "finalize", body }).into()
}

/// The conditions that say what a deletion is waiting for.
pub fn report(namespace: &Namespace, contents: &[Content], failures: &Failures, now: Timestamp) -> Option<Action> {
    let findings = [
        (
            "NamespaceDeletionDiscoveryFailure",
            ("ResourcesDiscovered", "All resources successfully discovered"),
            ("DiscoveryFailed", failures.discovery.clone()),
        ),
        (
            "NamespaceDeletionContentFailure",
            ("ContentDeleted", "All content successfully deleted, may be waiting on finalization"),
            ("ContentDeletionFailed", failures.deletion.clone()),
        ),
        (
            "NamespaceContentRemaining",
            ("ContentRemoved", "All content successfully removed"),
            ("SomeResourcesRemain", remaining_objects(contents)),
        ),
        (
            "NamespaceFinalizersRemaining",
            ("ContentHasNoFinalizers", "All content-preserving finalizers finished"),
            ("SomeFinalizersRemain", remaining_finalizers(contents)),
        ),
    ];
    let mut conditions = namespace.status.conditions.clone();
    for (r#type, (fine, reassurance), (wrong, finding)) in findings {
        let (status, reason) = if finding.is_some() { ("True", wrong) } else { ("False", fine) };
        let message = finding.unwrap_or_else(|| reassurance.into());
        let last_transition_time = Some(whole_seconds(now));
        let (r#type, status, reason) = (r#type.into(), status.into(), reason.into());
        set(&mut conditions, NamespaceCondition { r#type, status, reason, message, last_transition_time });
    }
    (conditions != namespace.status.conditions).then(|| {
        Write::merge_status(Namespace::RESOURCE, &namespace.metadata, json!({"status": {"conditions": conditions}}))
            .into()
    })
}

fn set(conditions: &mut Vec<NamespaceCondition>, new: NamespaceCondition) {
    match conditions.iter_mut().find(|old| old.r#type == new.r#type) {
        Some(old) if old.status == new.status => old.message = new.message,
        Some(old) => *old = new,
        None => conditions.push(new),
    }
}

fn remaining_objects(contents: &[Content]) -> Option<String> {
    let describe = |Content { kind: Served { resource, .. }, objects, .. }: &Content| {
        format!("{}.{} has {} resource instances", resource.plural, resource.group(), objects.len())
    };
    listing("Some resources are remaining", contents.iter().map(describe).collect())
}

fn remaining_finalizers(contents: &[Content]) -> Option<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    for object in contents.iter().flat_map(|content| &content.objects) {
        object.meta().finalizers.iter().for_each(|finalizer| *counts.entry(finalizer).or_default() += 1);
    }
    let items = counts.iter().map(|(finalizer, count)| format!("{finalizer} in {count} resource instances"));
    listing("Some content in the namespace has finalizers remaining", items.collect())
}

fn listing(heading: &str, mut items: Vec<String>) -> Option<String> {
    items.sort();
    (!items.is_empty()).then(|| format!("{heading}: {}", items.join(", ")))
}
