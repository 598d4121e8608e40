//! JSON as a rule sees it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use kube_cel::cel::Value as Cel;
use kube_cel::cel::objects::{Key, Map, OptionalValue};
use serde_json::Value;
use skerry_schema::model::ListType;

use super::library;
use crate::budget::{Budget, text_steps};
use crate::schema::{JsonType, Node};

pub const TYPE_NAMES: [&str; 10] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

/// Converts values, and remembers which of the lists have no order. It is valid while those values live.
#[derive(Default)]
pub struct Converter {
    unordered: HashSet<*const Vec<Cel>>,
}

impl Converter {
    pub fn convert(&mut self, node: Option<&Node>, value: &Value) -> Cel {
        match value {
            Value::Null => Cel::Null,
            Value::Bool(flag) => Cel::Bool(*flag),
            Value::Number(number) => {
                match number.as_i64().filter(|_| node.is_none_or(|node| node.ty != JsonType::Number)) {
                    Some(whole) => Cel::Int(whole),
                    None => Cel::Float(number.as_f64().unwrap_or_default()),
                }
            }
            Value::String(text) => {
                node.and_then(|node| formatted(&node.format, text)).unwrap_or_else(|| text.as_str().into())
            }
            Value::Array(items) => {
                let schema = node.and_then(|node| node.items.as_deref());
                let list = Arc::new(items.iter().map(|item| self.convert(schema, item)).collect());
                if node.is_some_and(|node| node.list_type != ListType::Atomic) {
                    self.unordered.insert(Arc::as_ptr(&list));
                }
                Cel::List(list)
            }
            Value::Object(entries) => {
                let is_struct = node.is_some_and(|node| !node.properties.is_empty());
                let present = entries.iter().filter(|(_, value)| !(is_struct && value.is_null()));
                let child = |key| node.and_then(|node| node.child(key));
                map(present.map(|(key, value)| (key.as_str().into(), self.convert(child(key), value))).collect())
            }
        }
    }

    /// The answer means nothing once the budget is exhausted.
    pub fn equal(&self, left: &Cel, right: &Cel, budget: &Budget) -> bool {
        let equal = |left, right| self.equal(left, right, budget);
        budget.spend(1)
            && match (left, right) {
                (Cel::List(left), Cel::List(right)) if left.len() != right.len() => false,
                (Cel::List(left), Cel::List(right)) => {
                    let within = |some: &[Cel], all: &[Cel]| {
                        some.iter().all(|one| all.iter().any(|other| self.equal(one, other, budget)))
                    };
                    left.iter().zip(right.iter()).all(|(left, right)| equal(left, right))
                        || (self.unordered.contains(&Arc::as_ptr(left)) && within(left, right))
                }
                (Cel::Map(left), Cel::Map(right)) => {
                    left.map.len() == right.map.len()
                        && left.map.iter().all(|(key, left)| {
                            budget.spend(key_steps(key)) && right.map.get(key).is_some_and(|right| equal(left, right))
                        })
                }
                _ => match (as_optional(left), as_optional(right)) {
                    (Some(Some(left)), Some(Some(right))) => equal(left, right),
                    _ => charge(left, budget) && left == right,
                },
            }
    }
}

fn formatted(format: &str, text: &str) -> Option<Cel> {
    match format {
        "byte" => STANDARD.decode(text).ok().map(|bytes| Cel::Bytes(Arc::new(bytes))),
        "date" => library::invoke("timestamp", false, &[format!("{text}T00:00:00Z").into()]).ok(),
        "date-time" => library::invoke("timestamp", false, &[text.into()]).ok(),
        "duration" => library::invoke("duration", false, &[text.into()]).ok(),
        _ => None,
    }
}

pub fn map(entries: HashMap<Key, Cel>) -> Cel {
    Cel::Map(Map { map: Arc::new(entries) })
}

pub fn optional(value: Option<Cel>) -> Cel {
    Cel::Opaque(Arc::new(value.map_or_else(OptionalValue::none, OptionalValue::of)))
}

/// `None` for a value that is no optional.
pub fn as_optional(value: &Cel) -> Option<Option<&Cel>> {
    let Cel::Opaque(opaque) = value else { return None };
    opaque.downcast_ref::<OptionalValue>().map(OptionalValue::value)
}

/// The value that stands for a type.
pub fn type_value(name: &str) -> Cel {
    Cel::Function(Arc::new(name.into()), None)
}

pub fn type_of(value: &Cel) -> Cel {
    type_value(match value {
        Cel::Float(_) => "double",
        Cel::Null => "null_type",
        Cel::Function(..) => "type",
        other => return type_value(&other.type_of().to_string()),
    })
}

pub fn key_steps(key: &Key) -> usize {
    if let Key::String(text) = key { text_steps(text.len()) } else { 1 }
}

/// Pays for a pass over all of a value. Its parts may be shared, so it can be far larger than its memory.
pub fn charge(value: &Cel, budget: &Budget) -> bool {
    match value {
        Cel::String(text) => budget.spend(text_steps(text.len())),
        Cel::Bytes(bytes) => budget.spend(text_steps(bytes.len())),
        Cel::List(items) => budget.spend(1) && items.iter().all(|item| charge(item, budget)),
        Cel::Map(map) => {
            budget.spend(1) && map.map.iter().all(|(key, value)| budget.spend(key_steps(key)) && charge(value, budget))
        }
        _ => budget.spend(1) && as_optional(value).flatten().is_none_or(|inner| charge(inner, budget)),
    }
}
