//! What a plan can ask for.

use std::{sync::Arc, time::Duration};

use serde::Serialize;
use serde_json::{Value, json};
use skerry_reconcile::{Event, Key, Meta, Patch, Resource};

/// Actions run in order, and the first that fails ends the plan.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Write(Write),
    /// Writes that do not depend on each other.
    Concurrently(Vec<Write>),
    /// Fails unless a live read shows that the reconciled object still exists and is not being deleted.
    ConfirmAlive,
    Record(Event),
    RecheckAfter(Duration),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Write {
    pub resource: Resource,
    /// The name is empty where the server chooses it, and for a collection.
    pub key: Key,
    pub verb: Verb,
    /// Recorded once the write has succeeded. A name that the server chose is appended to its message.
    pub event: Option<Event>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verb {
    Create(Arc<Value>),
    Patch(Patch),
    PatchStatus(Patch),
    Replace {
        subresource: &'static str,
        body: Value,
    },
    /// Succeeds if the object is already gone.
    Delete {
        uid: Arc<str>,
        options: Value,
    },
    DeleteCollection,
}

impl Write {
    pub fn new(resource: Resource, key: Key, verb: Verb) -> Self {
        Self { resource, key, verb, event: None }
    }

    pub fn create(resource: Resource, namespace: &str, mut object: Value) -> Self {
        object["apiVersion"] = json!(resource.api_version);
        object["kind"] = json!(resource.kind);
        let key = Key::new(namespace, object["metadata"]["name"].as_str().unwrap_or_default());
        Self::new(resource, key, Verb::Create(Arc::new(object)))
    }

    /// For fields that only this controller writes: applies to any revision of the object, but not to a namesake.
    pub fn merge(resource: Resource, object: &Meta, mut patch: Value) -> Self {
        patch["metadata"]["uid"] = json!(object.uid);
        Self::new(resource, object.key(), Verb::Patch(Patch::Merge(patch)))
    }

    /// Like [`Write::merge`], for the status subresource.
    pub fn merge_status(resource: Resource, object: &Meta, mut patch: Value) -> Self {
        patch["metadata"]["uid"] = json!(object.uid);
        Self::new(resource, object.key(), Verb::PatchStatus(Patch::Merge(patch)))
    }

    /// Sets a metadata field that others write too, so only on the revision that was observed.
    pub fn set_metadata(resource: Resource, object: &Meta, field: &str, value: impl Serialize) -> Self {
        let patch = json!({"metadata": {field: value, "resourceVersion": object.resource_version.to_string()}});
        Self::new(resource, object.key(), Verb::Patch(Patch::Merge(patch)))
    }

    pub fn add_finalizer(resource: Resource, object: &Meta, finalizer: &str) -> Self {
        let all: Vec<_> = object.finalizers.iter().map(|held| &**held).chain([finalizer]).collect();
        Self::set_metadata(resource, object, "finalizers", all)
    }

    pub fn remove_finalizer(resource: Resource, object: &Meta, finalizer: &str) -> Self {
        let others: Vec<_> = object.finalizers.iter().filter(|held| &***held != finalizer).collect();
        Self::set_metadata(resource, object, "finalizers", others)
    }

    pub fn delete(resource: Resource, object: &Meta) -> Self {
        Self::delete_with(resource, object, json!({}))
    }

    pub fn delete_with(resource: Resource, object: &Meta, mut options: Value) -> Self {
        options["preconditions"]["uid"] = json!(object.uid);
        Self::new(resource, object.key(), Verb::Delete { uid: object.uid.clone(), options })
    }

    pub fn announcing(self, event: Event) -> Self {
        Self { event: Some(event), ..self }
    }
}

impl From<Write> for Action {
    fn from(write: Write) -> Self {
        Self::Write(write)
    }
}

/// The merge patch that turns one string map into another.
pub fn map_patch<'a>(
    from: impl Iterator<Item = (&'a str, &'a str)>,
    to: impl Iterator<Item = (&'a str, &'a str)>,
) -> serde_json::Map<String, Value> {
    let mut patch: serde_json::Map<_, _> = to.map(|(key, value)| (key.into(), value.into())).collect();
    for (key, value) in from {
        match patch.get(key) {
            Some(wanted) if wanted == value => patch.remove(key),
            Some(_) => continue,
            None => patch.insert(key.into(), Value::Null),
        };
    }
    patch
}
