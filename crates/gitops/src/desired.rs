//! Manifests placed in the cluster: each with its identity, its namespace and its application's mark.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::Value;
use skerry_kinds::toolkit::Json;
use skerry_reconcile::Resource;
use skerry_tree::{Live, ObjectId, TRACKING_ID, tracking_id};

use crate::Application;
use crate::annotations::Annotations;
use crate::manifest::Manifest;
use crate::model::Condition;

#[derive(Clone, Debug)]
pub struct Desired {
    pub id: ObjectId,
    pub manifest: Arc<Manifest>,
    /// In the manifest's version. `None` while the server lacks the kind.
    pub resource: Option<Resource>,
    /// Whether the application also holds the definition of the kind.
    pub brings_definition: bool,
    /// The application that tracks it, if any does.
    pub instance: Option<Arc<str>>,
}

impl Desired {
    pub fn annotations(&self) -> Annotations<'_> {
        self.manifest.annotations()
    }

    pub fn version(&self) -> &str {
        self.manifest.group_version().1
    }

    pub fn to_value(&self) -> Value {
        let mut object = self.manifest.to_value();
        object.unset("metadata.namespace");
        for (path, text) in [("metadata.namespace", &self.id.namespace), ("metadata.name", &self.id.name)] {
            if !text.is_empty() {
                object.set(path, &**text);
            }
        }
        if let Some(instance) = &self.instance {
            object["metadata"]["annotations"][TRACKING_ID] = tracking_id(instance, &self.id).into();
        }
        object
    }
}

#[derive(Default)]
pub struct Placed {
    /// Sorted by identity.
    pub objects: Vec<Desired>,
    pub hooks: Vec<Desired>,
    pub conditions: Vec<Condition>,
}

impl Placed {
    pub fn new(app: &Application, manifests: &[Arc<Manifest>], live: &Live) -> Self {
        let defined: BTreeMap<_, _> = (manifests.iter().filter_map(|manifest| manifest.defines.as_deref()))
            .map(|defined| ((defined.group.as_str(), defined.kind.as_str()), defined.namespaced))
            .collect();
        let (mut placed, mut named) = (Self::default(), BTreeMap::new());
        for manifest in manifests {
            let definition = defined.get(&(manifest.group_version().0, &*manifest.kind)).copied();
            let desired = place(app, manifest, definition, live);
            let (id, file) = (desired.id.clone(), &manifest.file);
            if id.name.is_empty() {
                placed.hooks.push(desired);
            } else if desired.resource.is_some() && !live.is_watched(&id) {
                let message = format!("Resource {id} in {file} is of a kind that applications do not manage");
                placed.conditions.push(Condition::new("ExcludedResourceWarning", message));
            } else if let Some(earlier) = named.insert(id.clone(), desired) {
                let message =
                    format!("Resource {id} appears in {} and in {file}; the last counts", earlier.manifest.file);
                placed.conditions.push(Condition::new("RepeatedResourceWarning", message));
            }
        }
        for desired in named.into_values() {
            if desired.annotations().is_hook() { &mut placed.hooks } else { &mut placed.objects }.push(desired);
        }
        placed
    }

    pub fn contains(&self, id: &ObjectId) -> bool {
        self.objects.binary_search_by(|desired| desired.id.cmp(id)).is_ok()
    }
}

/// `definition` says whether the kind is namespaced, if the application defines it.
fn place(app: &Application, manifest: &Arc<Manifest>, definition: Option<bool>, live: &Live) -> Desired {
    let known = live.kind(&manifest.api_version, &manifest.kind);
    let namespaced = known.as_ref().map(|kind| kind.namespaced).or(definition).unwrap_or(true);
    let choices = [&*manifest.namespace, &app.spec.destination.namespace, "default"];
    let namespace = choices.into_iter().find(|choice| namespaced && !choice.is_empty()).unwrap_or_default();
    let group = known.as_ref().map_or_else(|| manifest.group_version().0.into(), |kind| kind.stored_group.clone());
    Desired {
        id: ObjectId { group, kind: manifest.kind.clone(), namespace: namespace.into(), name: manifest.name.clone() },
        manifest: manifest.clone(),
        resource: known.map(|kind| kind.resource),
        brings_definition: definition.is_some(),
        // Pruning a definition would take every object of its kind with it.
        instance: manifest.defines.is_none().then(|| app.instance()),
    }
}
