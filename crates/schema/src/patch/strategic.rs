//! Strategic merge patch: a merge patch that merges lists by key, steered by directives that start with `$`.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};
use serde_json::{Map, Value};

use super::list_order::{MergeKey, arrange};
use super::{Allowance, PatchError};
use crate::codec::Extent;
use crate::field::Path;
use crate::model::{Schema, Type};

const PATCH: &str = "$patch";
const RETAIN_KEYS: &str = "$retainKeys";
const SET_ORDER: &str = "$setElementOrder/";
const DELETE_FROM: &str = "$deleteFromPrimitiveList/";

/// Several passes over the largest object. Only a patch that names one item again and again needs more.
const MAX_SCANNED_KEY_BYTES: usize = 64 << 20;

type Fields = Map<String, Value>;

pub fn strategic(schema: &Schema, target: &mut Value, patch: &Value) -> Result<(), PatchError> {
    let (Value::Object(target), Value::Object(patch)) = (target, patch) else {
        return Err(PatchError::not_an_object());
    };
    Merger { scans: Allowance(MAX_SCANNED_KEY_BYTES) }.object(schema.root(), target, patch, &Path::Root)
}

#[derive(Clone, Copy, PartialEq)]
enum Directive {
    Merge,
    Replace,
    Delete,
}

impl Directive {
    fn of(marker: Option<&Value>, at: &Path<'_>) -> Result<Self, PatchError> {
        match marker.map(Value::as_str) {
            None | Some(Some("merge")) => Ok(Self::Merge),
            Some(Some("replace")) => Ok(Self::Replace),
            Some(Some("delete")) => Ok(Self::Delete),
            _ => Err(malformed(&at.field(PATCH), "must be merge, replace or delete")),
        }
    }
}

/// What the schema says about one list.
#[derive(Clone, Copy)]
struct ListRules<'a> {
    item: &'a Type,
    merges: bool,
    key: MergeKey<'a>,
}

impl<'a> ListRules<'a> {
    fn of(parent: &'a Type, name: &str) -> Self {
        match parent.field(name).map(|field| (&field.ty, &field.patch)) {
            Some((Type::List(list), strategy)) => {
                Self { item: &list.item, merges: strategy.merge, key: MergeKey(strategy.merge_key.as_deref()) }
            }
            _ => Self { item: &Type::Raw, merges: false, key: MergeKey(None) },
        }
    }

    fn require_key<'v>(self, item: &'v Value, at: &Path<'_>) -> Result<&'v Value, PatchError> {
        match (self.key.of(item), self.key.0) {
            (Value::Null, Some(key)) => Err(malformed(at, &format!("an item does not contain the merge key {key:?}"))),
            (key, _) => Ok(key),
        }
    }
}

struct Merger {
    scans: Allowance,
}

impl Merger {
    fn object(&mut self, ty: &Type, target: &mut Fields, patch: &Fields, at: &Path<'_>) -> Result<(), PatchError> {
        match Directive::of(patch.get(PATCH), at)? {
            Directive::Delete => target.clear(),
            Directive::Replace => *target = literal_fields(patch),
            Directive::Merge => {
                retain_keys(target, patch, at)?;
                for (name, value) in patch {
                    self.entry(ty, target, patch, (name, value), at)?;
                }
            }
        }
        Ok(())
    }

    fn entry(
        &mut self,
        ty: &Type,
        target: &mut Fields,
        patch: &Fields,
        (name, value): (&str, &Value),
        parent: &Path<'_>,
    ) -> Result<(), PatchError> {
        let at = &parent.field(name);
        let is_merged_with_its_order = || value.is_array() && patch.contains_key(&format!("{SET_ORDER}{name}"));
        if let Some(list) = name.strip_prefix(DELETE_FROM) {
            let unwanted: HashSet<&Value> = expect_list(value, at)?.iter().collect();
            if let Some(Value::Array(items)) = target.get_mut(list) {
                self.scan(items, MergeKey(None))?;
                items.retain(|item| !unwanted.contains(item));
            }
        } else if let Some(list) = name.strip_prefix(SET_ORDER) {
            let (order, at) = (expect_list(value, at)?, &parent.field(list));
            let changes = patch.get(list).map(|changes| expect_list(changes, at)).transpose()?;
            if changes.is_some() && !target.get(list).is_some_and(Value::is_array) {
                target.insert(list.to_owned(), Value::Array(Vec::new()));
            }
            if let Some(Value::Array(items)) = target.get_mut(list) {
                self.ordered_list(ListRules::of(ty, list), items, changes, order, at)?;
            }
        } else if !is_directive(name) && !is_merged_with_its_order() {
            self.field(ty, target, name, value, at)?;
        }
        Ok(())
    }

    fn field(
        &mut self,
        parent: &Type,
        target: &mut Fields,
        name: &str,
        patch: &Value,
        at: &Path<'_>,
    ) -> Result<(), PatchError> {
        let replaces = parent.field(name).is_some_and(|field| field.patch.replace);
        let rules = ListRules::of(parent, name);
        match (target.get_mut(name), patch) {
            (Some(Value::Object(fields)), Value::Object(patch)) if replaces => *fields = literal_fields(patch),
            (Some(Value::Object(fields)), Value::Object(patch)) => {
                self.object(parent.child(name).unwrap_or(&Type::Raw), fields, patch, at)?;
            }
            (Some(Value::Array(items)), Value::Array(changes)) if rules.merges => {
                let survivors = self.merge_items(rules, items, changes, at)?;
                arrange(items, survivors, &changes.iter().filter(|item| is_data(item)).collect::<Vec<_>>(), rules.key);
            }
            _ if patch.is_null() || !is_data(patch) => drop(target.remove(name)),
            _ => drop(target.insert(name.to_owned(), literal(patch))),
        }
        Ok(())
    }

    fn ordered_list(
        &mut self,
        rules: ListRules<'_>,
        items: &mut Vec<Value>,
        changes: Option<&[Value]>,
        order: &[Value],
        at: &Path<'_>,
    ) -> Result<(), PatchError> {
        let mut keys = order.iter().map(|item| rules.require_key(item, at)).collect::<Result<Vec<_>, _>>()?.into_iter();
        let mut changed = changes.unwrap_or_default().iter().filter(|item| is_data(item));
        if !order.is_empty() && !changed.all(|item| keys.any(|key| key == rules.key.of(item))) {
            return Err(malformed(at, "the order of the items does not match $setElementOrder"));
        }
        // Deleted items count, so a new item that stands in for one follows the items that the patch does not name.
        let settled = items.len();
        match changes {
            Some(changes) if rules.merges => drop(self.merge_items(rules, items, changes, at)?),
            Some(changes) => *items = literal_items(changes),
            None => self.scan(items, rules.key)?,
        }
        arrange(items, settled, &order.iter().collect::<Vec<_>>(), rules.key);
        Ok(())
    }

    /// Deletes, merges and appends. Returns how many items come before the appended ones.
    fn merge_items(
        &mut self,
        rules: ListRules<'_>,
        items: &mut Vec<Value>,
        changes: &[Value],
        at: &Path<'_>,
    ) -> Result<usize, PatchError> {
        self.scan(items, rules.key)?;
        let mut deleted = HashSet::default();
        for change in changes {
            match Directive::of(change.get(PATCH), at)? {
                Directive::Merge => {}
                Directive::Delete => drop(deleted.insert(rules.require_key(change, at)?)),
                Directive::Replace => {
                    *items = literal_items(changes);
                    return Ok(items.len());
                }
            }
        }
        // In a list of scalars, each value stays once.
        let mut seen = HashSet::default();
        items.retain(|item| {
            !deleted.contains(rules.key.of(item)) && (rules.key.0.is_some() || seen.insert(item.clone()))
        });

        let survivors = items.len();
        let mut positions: HashMap<Value, usize> =
            rules.key.positions(items.iter()).into_iter().map(|(key, index)| (key.clone(), index)).collect();
        for change in changes.iter().filter(|change| is_data(change)) {
            match positions.entry(rules.require_key(change, at)?.clone()) {
                Entry::Occupied(found) => {
                    if let (Value::Object(item), Value::Object(change)) = (&mut items[*found.get()], change) {
                        self.object(rules.item, item, change, &at.index(*found.get()))?;
                    }
                }
                Entry::Vacant(slot) => {
                    slot.insert(items.len());
                    items.push(literal(change));
                }
            }
        }
        Ok(survivors)
    }

    fn scan(&mut self, items: &[Value], key: MergeKey<'_>) -> Result<(), PatchError> {
        let cost = items.iter().map(|item| Extent::of(key.of(item)).bytes).sum();
        if self.scans.spend(cost) { Ok(()) } else { Err(PatchError::TooRepetitive) }
    }
}

fn retain_keys(target: &mut Fields, patch: &Fields, at: &Path<'_>) -> Result<(), PatchError> {
    let Some(retained) = patch.get(RETAIN_KEYS) else { return Ok(()) };
    let at = &at.field(RETAIN_KEYS);
    let retained: HashSet<&str> = expect_list(retained, at)?.iter().filter_map(Value::as_str).collect();
    let mut assigned = patch.iter().filter(|(name, value)| !is_directive(name) && !value.is_null());
    if let Some((name, _)) = assigned.find(|(name, _)| !retained.contains(name.as_str())) {
        return Err(malformed(at, &format!("must list {name:?}, which the patch sets")));
    }
    target.retain(|name, _| retained.contains(name.as_str()));
    Ok(())
}

fn is_directive(name: &str) -> bool {
    name == PATCH || name == RETAIN_KEYS || name.starts_with(SET_ORDER) || name.starts_with(DELETE_FROM)
}

/// Whether a value is content, and not an instruction about what was there before.
fn is_data(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.get(PATCH).is_none_or(|directive| directive == "merge" && fields.len() > 1),
        _ => true,
    }
}

/// A part of the patch that has nothing to merge with, less its nulls and directives.
fn literal(patch: &Value) -> Value {
    match patch {
        Value::Object(fields) => Value::Object(literal_fields(fields)),
        Value::Array(items) => Value::Array(literal_items(items)),
        scalar => scalar.clone(),
    }
}

fn literal_fields(patch: &Fields) -> Fields {
    let data = patch.iter().filter(|(name, value)| !is_directive(name) && !value.is_null() && is_data(value));
    data.map(|(name, value)| (name.clone(), literal(value))).collect()
}

fn literal_items(patch: &[Value]) -> Vec<Value> {
    patch.iter().filter(|item| is_data(item)).map(literal).collect()
}

fn expect_list<'v>(value: &'v Value, at: &Path<'_>) -> Result<&'v [Value], PatchError> {
    value.as_array().map(Vec::as_slice).ok_or_else(|| malformed(at, "must be a list"))
}

fn malformed(at: &Path<'_>, problem: &str) -> PatchError {
    PatchError::Malformed(format!("{at}: {problem}"))
}
