//! The rules of one version of a custom resource.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use skerry_kinds::toolkit::Json;
use skerry_kinds::{Change, Column, Resource, Strategy, Traits, metadata};
use skerry_schema::field::{FieldErrors, Path};
use skerry_schema::names;

use super::Source;
use super::columns::Columns;
use crate::budget::Budget;
use crate::cel;
use crate::jsonpath::JsonPath;
use crate::schema::validate::{MAX_STEPS, validate};

pub struct Custom {
    source: Arc<Source>,
    kind: String,
    namespaced: bool,
    has_status: bool,
    /// The `scale` of the version's subresources, or null.
    scale: Value,
    columns: Columns,
    selectable: Vec<(String, JsonPath)>,
}

impl Custom {
    pub(super) fn new(resource: &Resource, version: &Value, source: Arc<Source>) -> Self {
        let paths = version.list("selectableFields").iter().map(|field| field.text("jsonPath"));
        Self {
            source,
            kind: resource.kind.clone(),
            namespaced: resource.namespaced,
            has_status: version.has("subresources.status"),
            scale: version.at("subresources.scale").clone(),
            columns: Columns::new(version.list("additionalPrinterColumns")),
            selectable: paths
                .filter_map(|path| Some((path.strip_prefix('.')?.into(), JsonPath::parse(path)?)))
                .collect(),
        }
    }

    /// The object as its schema knows it: with its type, and with the metadata that a schema may speak of.
    fn labelled(&self, object: &Value, api_version: &str) -> Value {
        let mut labelled: Value = content(object).map(|(key, value)| (key.as_str(), value.clone())).collect();
        labelled.set("apiVersion", api_version);
        labelled.set("kind", self.kind.as_str());
        labelled.copy_from(object, "metadata.name");
        labelled.copy_from(object, "metadata.generateName");
        labelled
    }

    fn check(&self, change: Change<'_>, only_status: bool, errors: &mut FieldErrors) {
        metadata::validate(change, self.namespaced, names::dns_subdomain, errors);
        let (node, budget) = (self.source.node(), Budget::new(MAX_STEPS));
        let new = self.labelled(change.new, change.api_version);
        let old = change.old.map(|old| self.labelled(old, change.api_version));
        if !only_status {
            validate(node, &new, old.as_ref(), &Path::Root, &budget, errors);
            self.check_replicas(&new, "specReplicasPath", errors);
        } else if let Some((schema, status)) = node.child("status").zip(new.get("status")) {
            let old = old.as_ref().and_then(|old| old.get("status"));
            validate(schema, status, old, &Path::new("status"), &budget, errors);
        }
        self.check_replicas(&new, "statusReplicasPath", errors);
        if let Some((path, selector)) = self.scale_field(&new, "labelSelectorPath").filter(|(_, it)| !it.is_string()) {
            errors.invalid(&Path::new(path), selector, "should be a string");
        }
        cel::validate(node, &new, old.as_ref(), &Path::Root, &Budget::new(cel::MAX_OBJECT_STEPS), errors);
    }

    fn scale_field<'v>(&self, object: &'v Value, name: &str) -> Option<(&str, &'v Value)> {
        let path = self.scale.text(name);
        Some((path, object.at(path.strip_prefix('.')?))).filter(|(_, value)| !value.is_null())
    }

    fn check_replicas(&self, object: &Value, name: &str, errors: &mut FieldErrors) {
        let Some((path, replicas)) = self.scale_field(object, name) else { return };
        match replicas.as_i64() {
            Some(0..=0x7fff_ffff) => {}
            Some(1..) => errors.invalid(&Path::new(path), replicas, "should be less than or equal to 2147483647"),
            _ => errors.invalid(&Path::new(path), replicas, "should be a non-negative integer"),
        }
    }
}

/// The fields beside `metadata`.
fn content(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten().filter(|(key, _)| *key != "metadata")
}

impl Strategy for Custom {
    fn default(&self, object: &mut Value) {
        if self.source.has_defaults {
            self.source.node().apply_defaults(object);
        }
    }

    fn prepare_status_update(&self, new: &mut Value, old: &Value) {
        let managers = new.unset("metadata.managedFields");
        new.copy_from(old, "metadata");
        new.unset("metadata.managedFields");
        if let Some(managers) = managers {
            new.set("metadata.managedFields", managers);
        }
    }

    fn validate(&self, change: Change<'_>, errors: &mut FieldErrors) {
        self.check(change, false, errors);
    }

    fn validate_status(&self, change: Change<'_>, errors: &mut FieldErrors) {
        self.check(change, true, errors);
    }

    fn warnings(&self, change: Change<'_>) -> Vec<String> {
        let is_bare = |name: &&str| !name.contains('/') && !["orphan", "foregroundDeletion"].contains(name);
        let held: std::collections::HashSet<_> =
            change.old.iter().flat_map(|old| old.texts("metadata.finalizers")).collect();
        let added = change.new.texts("metadata.finalizers").filter(is_bare).filter(|name| !held.contains(name));
        added.map(|name| format!("metadata.finalizers: {name:?}: prefer a domain-qualified finalizer name")).collect()
    }

    fn traits(&self) -> Traits {
        Traits { has_generation: true, update_needs_version: true, ..Traits::default() }
    }

    fn is_new_generation(&self, new: &Value, old: &Value) -> bool {
        let counts = |(key, _): &(&String, &Value)| !(self.has_status && *key == "status");
        !content(new).filter(counts).eq(content(old).filter(counts))
    }

    fn selectable_fields(&self) -> Vec<String> {
        self.selectable.iter().map(|(name, _)| name.clone()).collect()
    }

    fn selectable_values(&self, object: &Value) -> Vec<String> {
        let text = |path: &JsonPath| match path.first(object) {
            Some(Value::String(text)) => text.clone(),
            Some(value @ (Value::Bool(_) | Value::Number(_))) => value.to_string(),
            _ => String::new(),
        };
        self.selectable.iter().map(|(_, path)| text(path)).collect()
    }

    fn columns(&self) -> Vec<Column> {
        self.columns.headings()
    }

    fn cells(&self, object: &Value, now: Timestamp) -> Vec<Value> {
        self.columns.cells(object, now)
    }
}
