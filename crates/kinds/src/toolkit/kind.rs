//! Builds a [`Resource`] from plain functions.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Map, Value};
use skerry_schema::field::FieldErrors;
use skerry_schema::{Schema, names};

use super::table::{AGE, NAME};
use super::{Column, Field, Json, NameRule, Row};
use crate::metadata;
use crate::resource::{self, Change, Propagation, Resource, Scale, Strategy, Traits, Version, View};

/// Computes what a field selector of that name sees.
type Selectable = (&'static str, fn(&Value) -> String);

/// The description of a built-in kind. Write it as `Kind { …, ..Kind::namespaced(…) }.build()`.
///
/// The functions are those of [`Strategy`]. Metadata is validated for every kind.
#[derive(Clone, Copy)]
pub struct Kind {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    pub namespaced: bool,
    pub short_names: &'static [&'static str],
    pub categories: &'static [&'static str],
    pub name_rule: NameRule,
    /// Whether a finalizer may lack a slash, as on a custom resource.
    pub allows_bare_finalizers: bool,
    pub traits: Traits,
    /// Whether there is a `/status` subresource.
    pub has_status: bool,
    /// Whether there is a `/scale` subresource, over `spec.replicas`, `status.replicas` and `spec.selector`.
    pub has_scale: bool,
    pub default_propagation: Propagation,
    pub default: fn(&mut Value),
    pub prepare_create: fn(&mut Value),
    pub prepare_update: fn(&mut Value, &Value),
    pub prepare_status_update: fn(&mut Value, &Value),
    pub validate: fn(Field<'_, '_>),
    /// Is given `status`.
    pub validate_status: fn(Field<'_, '_>),
    pub warnings: fn(Change<'_>) -> Vec<String>,
    /// Why the kind is stored to no effect. Whoever creates an object is warned of it.
    pub unenforced: Option<&'static str>,
    pub is_new_generation: fn(&Value, &Value) -> bool,
    pub grace_period: fn(&Value, Option<i64>) -> Option<i64>,
    /// Strings that field selectors name by their path.
    pub selectable: &'static [&'static str],
    /// The other fields that selectors may name.
    pub computed_selectable: &'static [Selectable],
    /// What selectors call those fields, in the same order, if not by the names above.
    pub selectable_names: Option<&'static [&'static str]>,
    pub columns: &'static [Column],
    /// Further versions that upstream still serves.
    pub views: &'static [OtherVersion],
    pub retired: &'static [Retired],
}

impl Kind {
    pub fn namespaced(api_version: &'static str, kind: &'static str, plural: &'static str) -> Self {
        Self {
            api_version,
            kind,
            plural,
            namespaced: true,
            short_names: &[],
            categories: &[],
            name_rule: names::dns_subdomain,
            allows_bare_finalizers: false,
            traits: Traits::default(),
            has_status: false,
            has_scale: false,
            default_propagation: Propagation::Background,
            default: |_| {},
            prepare_create: |_| {},
            prepare_update: |_, _| {},
            prepare_status_update: |_, _| {},
            validate: |_| {},
            validate_status: |_| {},
            warnings: |_| Vec::new(),
            unenforced: None,
            is_new_generation: |new, old| new["spec"] != old["spec"],
            grace_period: |_, _| None,
            selectable: &[],
            computed_selectable: &[],
            selectable_names: None,
            columns: &[NAME, AGE],
            views: &[],
            retired: &[],
        }
    }

    pub fn cluster_wide(api_version: &'static str, kind: &'static str, plural: &'static str) -> Self {
        Self { namespaced: false, ..Self::namespaced(api_version, kind, plural) }
    }

    pub fn build(self) -> Resource {
        let kind = Arc::new(self);
        let current = kind.version(kind.api_version);
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        Resource {
            group: current.group.clone(),
            plural: kind.plural.into(),
            singular: kind.kind.to_lowercase(),
            kind: kind.kind.into(),
            list_kind: format!("{}List", kind.kind),
            namespaced: kind.namespaced,
            short_names: owned(kind.short_names),
            categories: owned(kind.categories),
            versions: std::iter::once(current)
                .chain(kind.views.iter().map(|other| kind.other_version(other)))
                .chain(kind.retired.iter().map(|old| kind.retired_version(old)))
                .collect(),
        }
    }

    fn version(self: &Arc<Self>, api_version: &str) -> Version {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let schema = Schema::builtin(group, version, self.kind)
            .unwrap_or_else(|| panic!("the table of schemas lacks {api_version} {}", self.kind));
        Version {
            group: group.into(),
            version: version.into(),
            schema,
            strategy: self.clone(),
            view: None,
            has_status: self.has_status,
            scale: self.has_scale.then(|| Scale {
                spec_replicas: "/spec/replicas".into(),
                status_replicas: "/status/replicas".into(),
                selector: Some("/spec/selector".into()),
                in_own_group: Schema::builtin(group, version, "Scale").is_some(),
            }),
            deprecation: None,
            default_propagation: self.default_propagation,
        }
    }

    fn other_version(self: &Arc<Self>, other: &OtherVersion) -> Version {
        let kind = match other.selectable_names {
            None => self.clone(),
            selectable_names => Arc::new(Self { selectable_names, ..**self }),
        };
        Version {
            view: Some(Arc::new(*other)),
            default_propagation: other.default_propagation,
            ..kind.version(other.api_version)
        }
    }

    fn retired_version(self: &Arc<Self>, retired: &Retired) -> Version {
        let Self { kind, api_version, .. } = **self;
        Version {
            deprecation: Some(format!("{} {kind} is deprecated; use {api_version} {kind}", retired.api_version)),
            ..self.other_version(retired)
        }
    }

    fn validate_metadata(&self, object: Field<'_, '_>) {
        let metadata = object.field("metadata");
        metadata::check(metadata, self.namespaced, self.name_rule);
        if !self.allows_bare_finalizers {
            metadata.each("finalizers", metadata::check_finalizer_is_qualified);
        }
    }
}

impl Strategy for Kind {
    fn default(&self, object: &mut Value) {
        (self.default)(object);
    }

    fn prepare_create(&self, object: &mut Value) {
        if self.has_status {
            object.set_default("status", Map::new());
        }
        (self.prepare_create)(object);
    }

    fn prepare_update(&self, new: &mut Value, old: &Value) {
        (self.prepare_update)(new, old);
    }

    fn prepare_status_update(&self, new: &mut Value, old: &Value) {
        (self.prepare_status_update)(new, old);
    }

    fn validate(&self, change: Change<'_>, errors: &mut FieldErrors) {
        Field::walk(change, errors, |object| {
            self.validate_metadata(object);
            (self.validate)(object);
        });
    }

    fn validate_status(&self, change: Change<'_>, errors: &mut FieldErrors) {
        Field::walk(change, errors, |object| {
            self.validate_metadata(object);
            (self.validate_status)(object.field("status"));
        });
    }

    fn warnings(&self, change: Change<'_>) -> Vec<String> {
        let mut warnings = (self.warnings)(change);
        if let (Some(reason), None) = (self.unenforced, change.old) {
            warnings.push(format!("{}: stored, but {reason}", self.kind));
        }
        warnings
    }

    fn traits(&self) -> Traits {
        self.traits
    }

    fn is_new_generation(&self, new: &Value, old: &Value) -> bool {
        (self.is_new_generation)(new, old)
    }

    fn grace_period(&self, object: &Value, requested: Option<i64>) -> Option<i64> {
        (self.grace_period)(object, requested)
    }

    fn selectable_fields(&self) -> Vec<String> {
        if let Some(names) = self.selectable_names {
            return names.iter().map(|&name| name.to_owned()).collect();
        }
        let computed = self.computed_selectable.iter().map(|(name, _)| name);
        self.selectable.iter().chain(computed).map(|&name| name.to_owned()).collect()
    }

    fn selectable_values(&self, object: &Value) -> Vec<String> {
        let computed = self.computed_selectable.iter().map(|(_, value)| value(object));
        self.selectable.iter().map(|path| object.text(path).to_owned()).chain(computed).collect()
    }

    fn columns(&self) -> Vec<resource::Column> {
        self.columns.iter().map(Column::definition).collect()
    }

    fn cells(&self, object: &Value, now: Timestamp) -> Vec<Value> {
        let row = Row { object, now };
        self.columns.iter().map(|column| column.cell(&row)).collect()
    }
}

/// A version that upstream no longer serves. Requests in it get a warning.
pub type Retired = OtherVersion;

/// A version beside the stored one. The functions are those of [`View`].
#[derive(Clone, Copy)]
pub struct OtherVersion {
    pub api_version: &'static str,
    pub default_propagation: Propagation,
    pub default: fn(&mut Value),
    pub to_stored: fn(&mut Value),
    pub keep_inexpressible: fn(&mut Value, &Value),
    pub to_view: fn(&mut Value),
    /// Replaces [`Kind::selectable_names`].
    pub selectable_names: Option<&'static [&'static str]>,
}

impl OtherVersion {
    /// A version that differs from the current one only in its name.
    pub const fn new(api_version: &'static str) -> Self {
        Self {
            api_version,
            default_propagation: Propagation::Background,
            default: |_| {},
            to_stored: |_| {},
            keep_inexpressible: |_, _| {},
            to_view: |_| {},
            selectable_names: None,
        }
    }
}

impl View for OtherVersion {
    fn default(&self, object: &mut Value) {
        (self.default)(object);
    }

    fn to_stored(&self, object: &mut Value) {
        (self.to_stored)(object);
    }

    fn keep_inexpressible(&self, new: &mut Value, old: &Value) {
        (self.keep_inexpressible)(new, old);
    }

    fn to_view(&self, object: &mut Value) {
        (self.to_view)(object);
    }
}
