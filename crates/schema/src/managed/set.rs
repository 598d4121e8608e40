//! Sets of field paths, and their `FieldsV1` form.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use serde_json::{Map, Value};

/// In `FieldsV1`, marks a member that also has members below it.
const SELF: &str = ".";
const MAX_SHOWN_STEP_BYTES: usize = 512;

/// A tree of paths. Each step is spelled as in `FieldsV1`: `f:name`, `k:{"key":1}` or `v:"value"`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FieldSet {
    /// Whether the path to this node is in the set, apart from those below it.
    pub is_member: bool,
    /// None of them is empty.
    children: BTreeMap<String, FieldSet>,
}

pub fn field_step(name: &str) -> String {
    let mut step = String::with_capacity(name.len() + 2);
    step.extend(["f:", name]);
    step
}

impl FieldSet {
    pub fn member() -> Self {
        Self { is_member: true, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        !self.is_member && self.children.is_empty()
    }

    pub fn child(&self, step: &str) -> Option<&Self> {
        self.children.get(step)
    }

    /// Adds `child` under a new step, which is spelled out only if there is something to add.
    pub fn attach(&mut self, step: impl FnOnce() -> String, child: Self) {
        if !child.is_empty() {
            self.children.insert(step(), child);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        self.is_member |= other.is_member;
        for (step, child) in other.children {
            match self.children.entry(step) {
                Entry::Occupied(mut own) => own.get_mut().absorb(child),
                Entry::Vacant(slot) => drop(slot.insert(child)),
            }
        }
    }

    /// Takes time in proportion to `self`, so that many small sets can each give up a large one.
    pub fn subtract(&mut self, other: &Self) {
        self.is_member &= !other.is_member;
        self.children.retain(|step, child| {
            if let Some(other) = other.child(step) {
                child.subtract(other);
            }
            !child.is_empty()
        });
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let mut common = Self { is_member: self.is_member && other.is_member, ..Self::default() };
        for (step, child) in &self.children {
            if let Some(other) = other.child(step) {
                common.attach(|| step.clone(), child.intersection(other));
            }
        }
        common
    }

    /// Removes a dotted path of field names, and everything below it.
    pub fn remove_tree(&mut self, path: &str) {
        match path.split_once('.') {
            Some((name, rest)) => self.edit_field(name, |child| child.remove_tree(rest)),
            None => self.edit_field(path, |child| *child = Self::default()),
        }
    }

    /// Removes a field, but not what is below it.
    pub fn remove_member(&mut self, name: &str) {
        self.edit_field(name, |child| child.is_member = false);
    }

    fn edit_field(&mut self, name: &str, edit: impl FnOnce(&mut Self)) {
        if let Entry::Occupied(mut child) = self.children.entry(field_step(name)) {
            edit(child.get_mut());
            if child.get().is_empty() {
                child.remove();
            }
        }
    }

    /// The first `limit` members as users read them, such as `.spec.containers[name="web"].image`.
    pub fn paths(&self, limit: usize) -> Vec<String> {
        let mut paths = Vec::new();
        self.collect_paths("", limit, &mut paths);
        paths
    }

    fn collect_paths(&self, prefix: &str, limit: usize, paths: &mut Vec<String>) {
        for (step, child) in &self.children {
            if paths.len() == limit {
                return;
            }
            let path = prefix.to_owned() + &show_step(step);
            if child.is_member {
                paths.push(path.clone());
            }
            child.collect_paths(&path, limit, paths);
        }
    }

    /// `None` if `fields` is not valid `FieldsV1`.
    pub fn from_fields_v1(fields: Value) -> Option<Self> {
        Self::read(fields).map(|set| Self { is_member: false, ..set })
    }

    fn read(fields: Value) -> Option<Self> {
        let Value::Object(fields) = fields else { return None };
        let mut set = Self { is_member: fields.is_empty(), ..Self::default() };
        for (step, child) in fields {
            if step == SELF {
                set.is_member = true;
            } else {
                set.children.insert(canonical_step(step)?, Self::read(child)?);
            }
        }
        Some(set)
    }

    pub fn into_fields_v1(self) -> Value {
        let mut fields = Map::new();
        if self.is_member && !self.children.is_empty() {
            fields.insert(SELF.to_owned(), Value::Object(Map::new()));
        }
        fields.extend(self.children.into_iter().map(|(step, child)| (step, child.into_fields_v1())));
        Value::Object(fields)
    }
}

/// Steps are compared as text, so the JSON in them must have one spelling.
fn canonical_step(step: String) -> Option<String> {
    match step.split_at_checked(2)? {
        ("f:", _) => Some(step),
        ("k:", keys) => {
            serde_json::from_str::<Value>(keys).ok().filter(Value::is_object).map(|keys| format!("k:{keys}"))
        }
        ("v:", value) => serde_json::from_str::<Value>(value).ok().map(|value| format!("v:{value}")),
        ("i:", index) => index.parse::<usize>().ok().map(|index| format!("i:{index}")),
        _ => None,
    }
}

pub fn show_step(step: &str) -> String {
    let mut shown = match step.split_at_checked(2).unwrap_or_default() {
        ("f:", name) => format!(".{name}"),
        ("v:", value) => format!("[={value}]"),
        (_, keys) => match serde_json::from_str::<Map<String, Value>>(keys) {
            Ok(keys) => {
                let keys: Vec<String> = keys.iter().map(|(name, value)| format!("{name}={value}")).collect();
                format!("[{}]", keys.join(","))
            }
            Err(_) => format!("[{keys}]"),
        },
    };
    shown.truncate(shown.floor_char_boundary(MAX_SHOWN_STEP_BYTES));
    shown
}
