//! A structural schema, compiled for pruning, defaulting and validation.

mod defaults;
mod formats;
mod types;
pub mod validate;

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

use serde_json::{Number, Value};
use skerry_kinds::toolkit::Json;
use skerry_schema::model::ListType;

use crate::budget::value_steps;
use crate::cel::Rule;
use crate::pattern::Pattern;

pub const EMBEDDED: &str = "x-kubernetes-embedded-resource";
pub const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
pub const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
pub const LIST_TYPE: &str = "x-kubernetes-list-type";
pub const MAP_TYPE: &str = "x-kubernetes-map-type";
pub const PRESERVE_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
pub const RULES: &str = "x-kubernetes-validations";
pub const JUNCTORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
/// The fields that every resource has, whatever its schema says.
pub const HEADER: [&str; 3] = ["apiVersion", "kind", "metadata"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonType {
    Any,
    Array,
    Boolean,
    Integer,
    IntOrString,
    Number,
    Object,
    String,
}

/// The schema of one value.
pub struct Node {
    pub ty: JsonType,
    pub format: Box<str>,
    pub nullable: bool,
    pub preserve_unknown: bool,
    pub embedded: bool,
    pub atomic: bool,
    pub list_type: ListType,
    pub properties: BTreeMap<Box<str>, Node>,
    pub additional: Option<Box<Node>>,
    pub items: Option<Box<Node>>,
    /// With the steps that a copy takes.
    default: Option<Box<(Value, usize)>>,
    /// The properties that have a default.
    defaulted: Box<[Box<str>]>,
    /// Whether anything below has a default.
    pub has_defaults: bool,
    pub rules: Box<[Rule]>,
    /// Whether this or anything below has rules.
    pub has_rules: bool,
    checks: Option<Box<Checks>>,
}

/// What OpenAPI asks of a value beside its type. Most nodes have none of it.
#[derive(Default)]
struct Checks {
    required: Vec<Box<str>>,
    allowed: Vec<Value>,
    pattern: Option<(Box<str>, OnceLock<Option<Pattern>>)>,
    /// With whether the bound is exclusive.
    minimum: Option<(Number, bool)>,
    maximum: Option<(Number, bool)>,
    multiple_of: Option<Number>,
    length: Range,
    item_count: Range,
    property_count: Range,
    is_closed: bool,
    all_of: Vec<Node>,
    any_of: Vec<Node>,
    one_of: Vec<Node>,
    not: Option<Node>,
}

type Range = (Option<i64>, Option<i64>);

impl Node {
    /// Takes any value: what makes no sense in it is left out.
    pub fn compile(schema: &Value) -> Self {
        let child = |schema: &Value| Box::new(Self::compile(schema));
        let properties: BTreeMap<Box<str>, _> =
            schema.entries("properties").map(|(name, schema)| (name.into(), Self::compile(schema))).collect();
        let additional = schema.get("additionalProperties").filter(|it| it.is_object() || **it == true).map(child);
        let items = schema.get("items").filter(|items| items.is_object()).map(child);
        let mut children = properties.values().chain(additional.as_deref()).chain(items.as_deref());
        Self {
            ty: JsonType::of(schema),
            format: schema.text("format").into(),
            nullable: schema.flag("nullable") || schema.is_boolean(),
            preserve_unknown: schema.flag(PRESERVE_UNKNOWN),
            embedded: schema.flag(EMBEDDED),
            atomic: schema.text(MAP_TYPE) == "atomic",
            list_type: match schema.text(LIST_TYPE) {
                "set" => ListType::Set,
                "map" => ListType::Map(schema.texts(LIST_KEYS).map(Into::into).collect()),
                _ => ListType::Atomic,
            },
            default: schema.get("default").filter(|it| !it.is_null()).map(|it| Box::new((it.clone(), value_steps(it)))),
            defaulted: properties.iter().filter(|(_, it)| it.default.is_some()).map(|(name, _)| name.clone()).collect(),
            rules: schema.list(RULES).iter().map(Rule::new).collect(),
            has_rules: schema.has(RULES) || children.clone().any(|child| child.has_rules),
            has_defaults: children.any(|child| child.has_defaults || child.default.is_some()),
            checks: Checks::compile(schema).map(Box::new),
            properties,
            additional,
            items,
        }
    }

    /// The schema under `key` of an object.
    pub fn child(&self, key: &str) -> Option<&Node> {
        self.properties.get(key).or(self.additional.as_deref())
    }

    pub fn default_value(&self) -> Option<&Value> {
        self.default.as_deref().map(|(value, _)| value)
    }

    /// What tells an item of this list from the others. `None` where items have no identity.
    fn identity(&self, item: &Value) -> Option<Value> {
        match &self.list_type {
            ListType::Atomic => None,
            ListType::Set => Some(item.clone()),
            ListType::Map(keys) => {
                let item = item.as_object()?;
                Some(keys.iter().filter_map(|key| Some((&**key, item.get(&**key)?.clone()))).collect())
            }
        }
    }

    /// Pairs the items of a list with what they were before, which only a list with keys can tell.
    pub fn correlate<'v>(
        &self,
        items: &'v [Value],
        old: Option<&'v Value>,
    ) -> impl Iterator<Item = (&'v Value, Option<&'v Value>)> {
        let old = old.and_then(Value::as_array).filter(|_| matches!(self.list_type, ListType::Map(_)));
        let old: HashMap<_, _> =
            old.into_iter().flatten().filter_map(|item| Some((self.identity(item)?, item))).collect();
        items
            .iter()
            .map(move |item| (item, (!old.is_empty()).then(|| old.get(&self.identity(item)?).copied()).flatten()))
    }
}

impl JsonType {
    fn of(schema: &Value) -> Self {
        match schema.text("type") {
            _ if schema.flag(INT_OR_STRING) => Self::IntOrString,
            "array" => Self::Array,
            "boolean" => Self::Boolean,
            "integer" => Self::Integer,
            "number" => Self::Number,
            "object" => Self::Object,
            "string" => Self::String,
            _ => Self::Any,
        }
    }
}

impl Checks {
    const KEYWORDS: [&str; 16] = [
        "required",
        "enum",
        "pattern",
        "minimum",
        "maximum",
        "multipleOf",
        "minLength",
        "maxLength",
        "minItems",
        "maxItems",
        "minProperties",
        "maxProperties",
        "allOf",
        "anyOf",
        "oneOf",
        "not",
    ];

    fn compile(schema: &Value) -> Option<Self> {
        let is_closed = schema["additionalProperties"] == false;
        let has_any = schema.as_object()?.keys().any(|key| Self::KEYWORDS.contains(&key.as_str()));
        let bound = |name: &str, exclusive| Some((schema[name].as_number()?.clone(), schema.flag(exclusive)));
        let range = |min: &str, max: &str| (schema[min].as_i64(), schema[max].as_i64());
        let nodes = |name| schema.list(name).iter().map(Node::compile).collect();
        (has_any || is_closed).then(|| Self {
            required: schema.texts("required").map(Into::into).collect(),
            allowed: schema.list("enum").to_vec(),
            pattern: schema["pattern"].as_str().map(|pattern| (pattern.into(), OnceLock::new())),
            minimum: bound("minimum", "exclusiveMinimum"),
            maximum: bound("maximum", "exclusiveMaximum"),
            multiple_of: schema["multipleOf"].as_number().cloned(),
            length: range("minLength", "maxLength"),
            item_count: range("minItems", "maxItems"),
            property_count: range("minProperties", "maxProperties"),
            is_closed,
            all_of: nodes("allOf"),
            any_of: nodes("anyOf"),
            one_of: nodes("oneOf"),
            not: schema.get("not").map(Node::compile),
        })
    }
}

/// Edits a schema and every schema within it, the inner ones first.
pub fn edit_each(schema: &mut Value, edit: &mut dyn FnMut(&mut serde_json::Map<String, Value>)) {
    let Some(schema) = schema.as_object_mut() else { return };
    for (keyword, inner) in schema.iter_mut() {
        match (keyword.as_str(), inner) {
            ("properties", Value::Object(all)) => all.values_mut().for_each(|inner| edit_each(inner, edit)),
            ("allOf" | "anyOf" | "oneOf", Value::Array(all)) => all.iter_mut().for_each(|inner| edit_each(inner, edit)),
            ("items" | "additionalProperties" | "not", inner) => edit_each(inner, edit),
            _ => {}
        }
    }
    edit(schema);
}
