//! Removes what an applier has stopped applying, unless somebody else owns it.

use serde_json::Value;

use super::set::{FieldSet, field_step};
use super::shape::{Shape, is_hollow};

/// The three sets that decide, narrowed to one position of the object.
#[derive(Clone, Copy)]
pub struct Ownership<'a> {
    /// What the applier claimed last time.
    pub previous: &'a FieldSet,
    /// What it claims now.
    pub current: Option<&'a FieldSet>,
    pub others: Option<&'a FieldSet>,
}

impl Ownership<'_> {
    /// Prunes below `value`.
    pub fn prune(self, shape: Shape<'_>, value: &mut Value) {
        match (value, shape.list()) {
            (Value::Object(fields), _) if shape.has_fields() => fields.retain(|name, field| {
                self.child(&field_step(name))
                    .is_none_or(|child| child.keeps(shape.child(name), field, shape.declares(name)))
            }),
            (Value::Array(list), Some(items)) => list.retain_mut(|item| {
                self.child(&items.step(item)).is_none_or(|child| child.keeps(items.shape, item, false))
            }),
            _ => {}
        }
    }

    /// `None` where the applier claimed nothing before.
    fn child(self, step: &str) -> Option<Self> {
        Some(Self {
            previous: self.previous.child(step)?,
            current: self.current.and_then(|set| set.child(step)),
            others: self.others.and_then(|set| set.child(step)),
        })
    }

    /// Prunes below `value`, and says whether the value itself stays.
    fn keeps(self, shape: Shape<'_>, value: &mut Value, is_declared: bool) -> bool {
        // Owning a part of a declared field holds the field. An item or a map's entry must be owned itself.
        let holds = |set: &FieldSet| is_declared || set.is_member;
        if holds(self.previous) && !self.current.into_iter().chain(self.others).any(holds) {
            return false;
        }
        let was_hollow = is_hollow(value);
        self.prune(shape, value);
        if was_hollow || !is_hollow(value) || self.current.is_some() {
            return true;
        }
        // An emptied field goes, but null lets its other owners keep a struct that normalizing puts back.
        *value = Value::Null;
        is_declared && self.others.is_some()
    }
}
