//! Who set which field: `metadata.managedFields`, and server-side apply.

mod apply;
mod diff;
mod entries;
mod error;
mod last_applied;
mod merge;
mod prune;
mod set;
mod shape;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value};

pub use self::apply::apply;
use self::diff::Diff;
use self::entries::{Entries, Manager};
pub use self::error::{ApplyError, Conflict};
use self::set::FieldSet;
use self::shape::Shape;
use crate::model::Schema;

/// Identity and bookkeeping, which nobody owns.
const UNTRACKED: [&str; 10] = [
    "apiVersion",
    "kind",
    "metadata.creationTimestamp",
    "metadata.generation",
    "metadata.managedFields",
    "metadata.name",
    "metadata.namespace",
    "metadata.resourceVersion",
    "metadata.selfLink",
    "metadata.uid",
];

/// Who makes a write, and how.
#[derive(Clone, Copy, Debug)]
pub struct Writer<'a> {
    pub manager: &'a str,
    pub api_version: &'a str,
    /// Empty for the object itself. A write through `scale` is recorded on the whole object, like any other.
    pub subresource: &'a str,
    /// RFC 3339 in UTC, with whole seconds.
    pub time: &'a str,
    /// The fields that this write cannot change, such as `status` or `metadata.labels`.
    pub ignored: &'a [&'a str],
}

impl Writer<'_> {
    /// Takes out of `fields` what this write can never own.
    fn restrict(&self, fields: &mut FieldSet) {
        UNTRACKED.iter().chain(self.ignored).for_each(|path| fields.remove_tree(path));
        fields.remove_member("metadata");
    }

    fn diff(&self, schema: &Schema, old: &Value, new: &Value) -> Diff {
        let mut diff = Diff::between(Shape::root(schema), old, new);
        self.restrict(&mut diff.changed);
        self.restrict(&mut diff.removed);
        diff
    }
}

/// Rewrites the `managedFields` of `new` for a create, update or patch. Both objects are normalized and defaulted.
///
/// Valid entries in `new` replace the stored ones, except through a subresource. `[{}]` clears them, and an object
/// without entries stays untracked until it is applied.
pub fn record_update(schema: &Schema, old: Option<&Value>, new: &mut Value, writer: &Writer<'_>) {
    let sent = entries::take(new).filter(|_| writer.subresource.is_empty());
    let mut entries = sent.and_then(Entries::from_client).or_else(|| old.map(Entries::of)).unwrap_or_default();
    match old {
        Some(_) if entries.is_empty() => {}
        Some(old) => attribute(&mut entries, writer.diff(schema, old, new), writer),
        None => attribute(&mut entries, writer.diff(schema, &blank(schema), new), writer),
    }
    entries.store_in(new);
}

/// Makes `new` equal to `old` if only the times in `managedFields` tell them apart.
///
/// Call it last before storing: a write can look like a change until defaults and the kind's rules have run.
pub fn keep_times_if_unchanged(old: &Value, new: &mut Value) {
    let stored = &old["metadata"][entries::KEY];
    let (Value::Object(old_parts), Value::Object(new_parts)) = (old, &*new) else { return };
    let is_same = |name: &str, old: &Value, new: &Value| match (name, old, new) {
        ("metadata", Value::Object(old), Value::Object(new)) => {
            are_pairwise(old, new, |name, old, new| name == entries::KEY || old == new)
        }
        _ => old == new,
    };
    if are_pairwise(old_parts, new_parts, is_same)
        && let Some(recorded) = entries::slot(new).filter(|recorded| *recorded != stored)
        && entries::differ_only_in_time(stored, recorded)
    {
        *recorded = stored.clone();
    }
}

/// Whether both have the same keys, and `alike` holds for the values of each.
fn are_pairwise(
    left: &Map<String, Value>,
    right: &Map<String, Value>,
    alike: impl Fn(&str, &Value, &Value) -> bool,
) -> bool {
    left.len() == right.len()
        && left.iter().zip(right).all(|((name, left), (other, right))| name == other && alike(name, left, right))
}

/// Gives what an update changed to its writer, and takes it from everybody else.
fn attribute(entries: &mut Entries, diff: Diff, writer: &Writer<'_>) {
    entries.release(&diff);
    if !diff.changed.is_empty() {
        let entry = entries.entry(Manager::updater(writer), writer.api_version);
        entry.fields.absorb(diff.changed);
        entry.time = Some(writer.time.to_owned());
    }
    entries.fold_oldest_updates();
}

/// What a new object is compared with: the structs that every object of the kind has belong to nobody.
fn blank(schema: &Schema) -> Value {
    let mut blank = Value::Object(Map::new());
    // Only a value that is present can have the wrong type.
    let _ = schema.normalize(&mut blank);
    blank
}
