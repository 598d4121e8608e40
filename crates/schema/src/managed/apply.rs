//! Server-side apply.

use serde_json::Value;

use super::entries::{self, Entries, Manager};
use super::last_applied::{self, KUBECTL};
use super::merge::{claims, merge};
use super::prune::Ownership;
use super::set::{FieldSet, field_step};
use super::shape::Shape;
use super::{ApplyError, Conflict, Writer, attribute, blank};
use crate::model::Schema;

/// Stands for whoever wrote an object that has no entries.
const BEFORE_FIRST_APPLY: &str = "before-first-apply";
const MAX_CONFLICTS: usize = 500;

/// The object that applying `config` makes, with its `managedFields`. It is yet to be normalized and defaulted.
///
/// `config` has been through [`Schema::normalize_partial`]. Its `apiVersion` and `kind` do not reach the result, but
/// kubectl's last-applied annotation needs them.
pub fn apply(
    schema: &Schema,
    live: Option<&Value>,
    config: &Value,
    writer: &Writer<'_>,
    force: bool,
) -> Result<Value, ApplyError> {
    let shape = Shape::root(schema);
    let mut claimed = checked_claims(shape, config)?;
    writer.restrict(&mut claimed);

    let mut object = live.cloned().unwrap_or_else(|| blank(schema));
    let mut entries = entries::take(&mut object).and_then(Entries::read).unwrap_or_default();
    if let Some(live) = live.filter(|_| entries.is_empty()) {
        let earlier = Writer { manager: BEFORE_FIRST_APPLY, ..*writer };
        attribute(&mut entries, earlier.diff(schema, &blank(schema), live), &earlier);
    }
    let manager = Manager::applier(writer);
    let previous = entries.remove(&manager).unwrap_or_default();

    merge_resource(shape, &mut object, config);
    prune(shape, &mut object, &previous.fields, &claimed, &entries);

    let diff = live.map(|live| writer.diff(schema, live, &object));
    if let (Some(live), Some(diff)) = (live, &diff) {
        if !force {
            refuse_conflicts(shape, live, &diff.changed, &entries, writer)?;
        }
        entries.release(diff);
    }
    let entry = entries.entry(manager, writer.api_version);
    entry.fields = claimed;
    entry.time = if diff.is_some_and(|diff| diff.is_empty()) { previous.time } else { Some(writer.time.to_owned()) };
    entries.store_in(&mut object);
    if writer.manager == KUBECTL {
        last_applied::refresh(&mut object, config);
    }
    Ok(object)
}

fn checked_claims(shape: Shape<'_>, config: &Value) -> Result<FieldSet, ApplyError> {
    if !config.is_object() {
        return Err(ApplyError::Invalid("it must be an object".into()));
    }
    if !config["metadata"][entries::KEY].is_null() {
        return Err(ApplyError::Invalid("metadata.managedFields must be nil".into()));
    }
    claims(shape, config).map_err(ApplyError::Invalid)
}

fn merge_resource(shape: Shape<'_>, object: &mut Value, config: &Value) {
    let (Value::Object(object), Value::Object(config)) = (object, config) else { return };
    for (name, value) in config.iter().filter(|(name, _)| !matches!(name.as_str(), "apiVersion" | "kind")) {
        merge(shape.child(name), object.entry(name).or_insert(Value::Null), value);
    }
}

fn prune(shape: Shape<'_>, object: &mut Value, previous: &FieldSet, claimed: &FieldSet, entries: &Entries) {
    if previous.is_empty() || previous == claimed {
        return;
    }
    // The metadata stays even when nobody owns any of it.
    let mut others = FieldSet::default();
    others.attach(|| field_step("metadata"), FieldSet::member());
    entries.iter().for_each(|(_, entry)| others.absorb(entry.fields.clone()));
    Ownership { previous, current: Some(claimed), others: Some(&others) }.prune(shape, object);
}

fn refuse_conflicts(
    shape: Shape<'_>,
    live: &Value,
    changed: &FieldSet,
    others: &Entries,
    writer: &Writer<'_>,
) -> Result<(), ApplyError> {
    let is_migrating = writer.manager == KUBECTL && !changed.is_empty();
    let inherited =
        is_migrating.then(|| last_applied::unchanged_fields(shape, live, writer)).flatten().unwrap_or_default();
    let mut conflicts = Vec::new();
    for (manager, entry) in others.iter() {
        let mut contested = entry.fields.intersection(changed);
        contested.subtract(&inherited);
        conflicts.extend(contested.paths(MAX_CONFLICTS - conflicts.len()).into_iter().map(|path| Conflict {
            manager: manager.name.clone(),
            api_version: entry.api_version.clone(),
            subresource: manager.subresource.clone(),
            is_apply: manager.is_applier(),
            path,
        }));
    }
    if conflicts.is_empty() { Ok(()) } else { Err(ApplyError::Conflicts(conflicts)) }
}
