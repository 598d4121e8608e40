//! Argo CD's kinds. They behave as its CustomResourceDefinitions make them: nothing is filled in.

mod application;
mod project;

use serde_json::Value;
use skerry_schema::Schema;
use skerry_schema::model::Type;

use crate::resource::{Change, Resource, Traits};
use crate::toolkit::{Field, Json, Kind};

pub const GROUP: &str = "argoproj.io";
pub const API_VERSION: &str = "argoproj.io/v1alpha1";
pub const APPLICATIONS: &str = "applications.argoproj.io";
pub const PROJECTS: &str = "appprojects.argoproj.io";
/// Where projects, credentials and most applications are kept.
pub const NAMESPACE: &str = "argocd";

pub(crate) fn resources() -> Vec<Resource> {
    vec![application::resource(), project::resource()]
}

/// There is no `/status`, so the status is written with the object, and counts towards its generation.
fn kind(kind: &'static str, plural: &'static str) -> Kind {
    Kind {
        traits: Traits { has_generation: true, update_needs_version: true, ..Traits::default() },
        allows_bare_finalizers: true,
        is_new_generation: |new, old| ["spec", "operation", "status"].iter().any(|part| new[part] != old[part]),
        ..Kind::namespaced(API_VERSION, kind, plural)
    }
}

/// Requires what the schema does, in the parts that users write.
fn check_required(object: Field, kind: &str) {
    if !object.value.has("spec") {
        object.field("spec").missing("");
    }
    let Some(schema) = Schema::builtin(GROUP, "v1alpha1", kind) else { return };
    for part in ["spec", "operation"] {
        if let Some(ty) = schema.root().child(part) {
            check_required_below(object.field(part), ty);
        }
    }
}

/// As in a definition, a field that is there but empty will do.
fn check_required_below(place: Field, ty: &Type) {
    match ty {
        Type::Struct(declared) if place.is_set() => {
            for field in declared.fields() {
                match place.get(&field.name) {
                    Some(present) => check_required_below(present, &field.ty),
                    None if field.required => place.field(&field.name).missing(""),
                    None => {}
                }
            }
        }
        Type::List(list) => place.items().for_each(|item| check_required_below(item, &list.item)),
        _ => {}
    }
}

/// Warns of each path that holds something, with its consequence, unless an update has left it alone.
fn unenforced(change: Change<'_>, fields: &[(&str, &str)]) -> Vec<String> {
    let is_new = |path: &str| change.old.is_none_or(|old| found_at(old, path) != found_at(change.new, path));
    let present = fields.iter().filter(|(path, _)| !found_at(change.new, path).is_empty() && is_new(path));
    present.map(|(path, consequence)| format!("{path}: {consequence}")).collect()
}

/// What stands at `path`, through any lists on the way.
fn found_at<'v>(value: &'v Value, path: &str) -> Vec<&'v Value> {
    let (name, rest) = path.split_once('.').unwrap_or((path, ""));
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().flat_map(|item| found_at(item, path)).collect(),
        _ if path.is_empty() => vec![value],
        _ => found_at(&value[name], rest),
    }
}
