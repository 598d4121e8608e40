//! The entries of `metadata.managedFields`.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::Writer;
use super::diff::Diff;
use super::set::FieldSet;

pub const KEY: &str = "managedFields";
const FIELDS_TYPE: &str = "FieldsV1";
const MAX_UPDATE_ENTRIES: usize = 10;
/// Holds the fields of the updates that no longer have entries of their own.
const ANCIENT_CHANGES: &str = "ancient-changes";

/// What an entry belongs to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Manager {
    pub name: String,
    pub operation: Operation,
    pub subresource: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operation {
    Apply,
    /// Updates through different versions have separate entries.
    Update {
        api_version: String,
    },
}

impl Manager {
    pub fn applier(writer: &Writer<'_>) -> Self {
        Self { name: writer.manager.into(), operation: Operation::Apply, subresource: writer.subresource.into() }
    }

    pub fn updater(writer: &Writer<'_>) -> Self {
        Self { operation: Operation::Update { api_version: writer.api_version.into() }, ..Self::applier(writer) }
    }

    pub fn is_applier(&self) -> bool {
        self.operation == Operation::Apply
    }
}

#[derive(Debug, Default)]
pub struct Entry {
    pub api_version: String,
    pub time: Option<String>,
    pub fields: FieldSet,
}

#[derive(Debug, Default)]
pub struct Entries(BTreeMap<Manager, Entry>);

pub fn slot(object: &mut Value) -> Option<&mut Value> {
    object.get_mut("metadata")?.get_mut(KEY)
}

pub fn take(object: &mut Value) -> Option<Value> {
    object.get_mut("metadata")?.as_object_mut()?.remove(KEY)
}

pub fn differ_only_in_time(left: &Value, right: &Value) -> bool {
    let timeless = |list: &Value| {
        let entries = Entries::read(list.clone())?.0.into_iter();
        Some(entries.map(|(manager, entry)| (manager, entry.api_version, entry.fields)).collect::<Vec<_>>())
    };
    timeless(left) == timeless(right)
}

impl Entries {
    pub fn of(object: &Value) -> Self {
        Self::read(object["metadata"][KEY].clone()).unwrap_or_default()
    }

    /// `None` where what the client sent is to be ignored.
    pub fn from_client(list: Value) -> Option<Self> {
        match list.as_array()?.as_slice() {
            [] => None,
            [Value::Object(only)] if only.is_empty() => Some(Self::default()),
            _ => Self::read(list),
        }
    }

    pub fn read(list: Value) -> Option<Self> {
        let Value::Array(list) = list else { return None };
        list.into_iter().map(read_entry).collect::<Option<_>>().map(Self)
    }

    /// Writes the entries that own something: appliers first, then from the oldest to the newest.
    pub fn store_in(self, object: &mut Value) {
        let mut entries: Vec<_> = self.0.into_iter().filter(|(_, entry)| !entry.fields.is_empty()).collect();
        entries.sort_by(|(a, first), (b, second)| (!a.is_applier(), &first.time).cmp(&(!b.is_applier(), &second.time)));
        if !entries.is_empty()
            && let Value::Object(object) = object
            && let Value::Object(metadata) = object.entry("metadata").or_insert_with(|| Map::new().into())
        {
            metadata.insert(KEY.to_owned(), entries.into_iter().map(write_entry).collect());
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Manager, &Entry)> {
        self.0.iter()
    }

    pub fn remove(&mut self, manager: &Manager) -> Option<Entry> {
        self.0.remove(manager)
    }

    pub fn entry(&mut self, manager: Manager, api_version: &str) -> &mut Entry {
        self.0.entry(manager).or_insert_with(|| Entry { api_version: api_version.into(), ..Entry::default() })
    }

    /// Makes everybody give up what was changed or removed.
    pub fn release(&mut self, diff: &Diff) {
        self.0.retain(|_, entry| {
            entry.fields.subtract(&diff.changed);
            entry.fields.subtract(&diff.removed);
            !entry.fields.is_empty()
        });
    }

    /// Bounds the number of update entries by merging the oldest of each version.
    pub fn fold_oldest_updates(&mut self) {
        let updates = || self.0.iter().filter(|(manager, _)| !manager.is_applier());
        let mut count = updates().count();
        if count <= MAX_UPDATE_ENTRIES {
            return;
        }
        let mut by_age: Vec<_> = updates().map(|(manager, entry)| (entry.time.clone(), manager.clone())).collect();
        by_age.sort();
        let mut oldest_of_version = BTreeMap::new();
        for (_, manager) in by_age {
            if count <= MAX_UPDATE_ENTRIES {
                break;
            }
            if let Some(oldest) = oldest_of_version.insert(manager.operation.clone(), manager.clone()) {
                let before = self.0.len();
                self.make_ancient(oldest);
                self.make_ancient(manager);
                count -= before - self.0.len();
            }
        }
    }

    fn make_ancient(&mut self, manager: Manager) {
        let Some(entry) = self.remove(&manager) else { return };
        let ancient = Manager { name: ANCIENT_CHANGES.into(), subresource: String::new(), ..manager };
        let ancient = self.entry(ancient, &entry.api_version);
        ancient.fields.absorb(entry.fields);
        ancient.time = entry.time;
    }
}

fn read_entry(entry: Value) -> Option<(Manager, Entry)> {
    let Value::Object(mut entry) = entry else { return None };
    let fields = entry.remove("fieldsV1").map_or_else(|| Some(FieldSet::default()), FieldSet::from_fields_v1)?;
    let mut text = |key| match entry.remove(key) {
        Some(Value::String(text)) if !text.is_empty() => Some(text),
        _ => None,
    };
    text("fieldsType").filter(|given| given == FIELDS_TYPE)?;
    let api_version = text("apiVersion")?;
    let operation = match text("operation")?.as_str() {
        "Apply" => Operation::Apply,
        "Update" => Operation::Update { api_version: api_version.clone() },
        _ => return None,
    };
    let (name, subresource) = (text("manager").unwrap_or_default(), text("subresource").unwrap_or_default());
    Some((Manager { name, operation, subresource }, Entry { api_version, time: text("time"), fields }))
}

fn write_entry((manager, entry): (Manager, Entry)) -> Value {
    let texts = [
        ("apiVersion", entry.api_version),
        ("fieldsType", FIELDS_TYPE.into()),
        ("operation", if manager.is_applier() { "Apply" } else { "Update" }.into()),
        ("manager", manager.name),
        ("subresource", manager.subresource),
        ("time", entry.time.unwrap_or_default()),
    ];
    let texts = texts.into_iter().filter(|(_, text)| !text.is_empty()).map(|(key, text)| (key, Value::String(text)));
    texts.chain([("fieldsV1", entry.fields.into_fields_v1())]).collect()
}
