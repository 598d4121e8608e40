//! Which fields a write changed.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::entries;
use super::set::{FieldSet, field_step};
use super::shape::{Items, Shape, is_hollow};

#[derive(Default)]
pub struct Diff {
    /// Added or modified.
    pub changed: FieldSet,
    pub removed: FieldSet,
}

type Fields = Map<String, Value>;

impl Diff {
    pub fn between(shape: Shape<'_>, old: &Value, new: &Value) -> Self {
        let mut diff = Self::default();
        diff.compare_fields(old.as_object(), new.as_object(), |name, old, new| match name {
            "metadata" => Self::of_metadata(shape.child(name), old, new),
            _ => Self::of(shape.child(name), old, new),
        });
        diff
    }

    pub fn is_empty(&self) -> bool {
        self.changed.is_empty() && self.removed.is_empty()
    }

    /// Skips `managedFields`, the largest part of many objects.
    fn of_metadata(shape: Shape<'_>, old: Option<&Value>, new: Option<&Value>) -> Self {
        let mut diff = Self::default();
        diff.compare_fields(old.and_then(Value::as_object), new.and_then(Value::as_object), |name, old, new| {
            if name == entries::KEY { Self::default() } else { Self::of(shape.child(name), old, new) }
        });
        diff
    }

    fn of(shape: Shape<'_>, old: Option<&Value>, new: Option<&Value>) -> Self {
        let mut diff = Self::default();
        if old == new {
            return diff;
        }
        if let (None, Some(new)) = (old, new) {
            return Self { changed: all_of(shape, new), ..diff };
        }
        let sides = || old.into_iter().chain(new);
        let is_leaf = sides().all(is_hollow) || sides().any(|side| !side.is_null() && !shape.divides(side));
        diff.removed.is_member = new.is_none();
        diff.changed.is_member = new.is_some() && (old.is_none() || is_leaf);
        if let Some(items) = shape.list() {
            diff.compare_items(items, old, new);
        } else if shape.has_fields() {
            let (old, new) = (old.and_then(Value::as_object), new.and_then(Value::as_object));
            diff.compare_fields(old, new, |name, old, new| Self::of(shape.child(name), old, new));
        }
        diff
    }

    fn compare_fields(
        &mut self,
        old: Option<&Fields>,
        new: Option<&Fields>,
        compare: impl Fn(&str, Option<&Value>, Option<&Value>) -> Self,
    ) {
        for (name, value) in new.into_iter().flatten() {
            self.attach(|| field_step(name), compare(name, old.and_then(|old| old.get(name)), Some(value)));
        }
        for (name, value) in old.into_iter().flatten() {
            if !new.is_some_and(|new| new.contains_key(name)) {
                self.attach(|| field_step(name), compare(name, Some(value), None));
            }
        }
    }

    fn compare_items(&mut self, items: Items<'_>, old: Option<&Value>, new: Option<&Value>) {
        let mut by_step: BTreeMap<String, [Vec<&Value>; 2]> = BTreeMap::new();
        for (side, list) in [old, new].into_iter().enumerate() {
            for item in list.and_then(Value::as_array).into_iter().flatten() {
                by_step.entry(items.step(item)).or_default()[side].push(item);
            }
        }
        for (step, [old, new]) in by_step {
            self.attach(|| step.clone(), Self::of_namesakes(items.shape, &old, &new));
        }
    }

    /// Compares the items that share a key. Several of them cannot be told apart, so they are owned as one.
    fn of_namesakes(shape: Shape<'_>, old: &[&Value], new: &[&Value]) -> Self {
        let single = |items: &[_]| if let [item] = items { Some(*item) } else { None };
        let mut diff = Self::of(shape, single(old), single(new));
        if old != new && (old.len() > 1 || new.len() > 1) {
            diff.changed.is_member = !new.is_empty();
            diff.removed.is_member = new.is_empty();
        }
        diff
    }

    fn attach(&mut self, step: impl Fn() -> String, child: Self) {
        self.changed.attach(&step, child.changed);
        self.removed.attach(&step, child.removed);
    }
}

/// The fields of a value that is new. Most of a new object is, so this spares it the comparing.
fn all_of(shape: Shape<'_>, value: &Value) -> FieldSet {
    let mut fields = FieldSet::member();
    match (value, shape.list()) {
        (Value::Array(list), Some(items)) => {
            for item in list {
                let step = items.step(item);
                // Namesakes are owned as one.
                let child = if fields.child(&step).is_some() { FieldSet::member() } else { all_of(items.shape, item) };
                fields.attach(|| step, child);
            }
        }
        (Value::Object(members), _) if shape.has_fields() => {
            for (name, member) in members {
                fields.attach(|| field_step(name), all_of(shape.child(name), member));
            }
        }
        _ => {}
    }
    fields
}
