//! OpenAPI v2 in the protobuf form that Go clients ask for: gnostic's `openapi.v2.Document`.
//!
//! Each public function gives a whole document with one thing in it. Protobuf merges messages that follow
//! one another, so the real document is these in a row.

use prost::encoding::{self, WireType};
use serde_json::Value;

use crate::value::ValueExt;

pub const MEDIA_TYPE: &str = "application/com.github.proto-openapi.spec.v2.v1.0+protobuf";
/// What clients send. With its `@` it is no valid media type, and they could not parse it in an answer.
pub const REQUESTED_MEDIA_TYPE: &str = "application/com.github.proto-openapi.spec.v2@v1.0+protobuf";

/// Keys of the JSON form, each with the tag of its field.
type Tags = &'static [(&'static str, u32)];

const SCHEMA_SCALARS: Tags = &[
    ("$ref", 1),
    ("format", 2),
    ("title", 3),
    ("description", 4),
    ("exclusiveMaximum", 8),
    ("exclusiveMinimum", 10),
    ("maxLength", 11),
    ("minLength", 12),
    ("pattern", 13),
    ("maxItems", 14),
    ("minItems", 15),
    ("uniqueItems", 16),
    ("maxProperties", 17),
    ("minProperties", 18),
    ("required", 19),
];
const SCHEMA_DOUBLES: Tags = &[("multipleOf", 6), ("maximum", 7), ("minimum", 9)];
const METHODS: Tags = &[("get", 2), ("put", 3), ("post", 4), ("delete", 5), ("patch", 8)];

pub fn header(version: &str, info: &Value) -> Vec<u8> {
    let mut document = Message::default();
    document.bytes(1, version.as_bytes());
    document.message(2, Message::of(info, &[("title", 1), ("version", 2)]));
    document.0
}

pub fn path(name: &str, item: &Value) -> Vec<u8> {
    let mut methods = Message::default();
    for (described, tag) in METHODS.iter().filter_map(|(method, tag)| Some((item.get(method)?, *tag))) {
        methods.message(tag, operation(described));
    }
    methods.named(name).inside(2).inside(8).0
}

pub fn definition(name: &str, definition: &Value) -> Vec<u8> {
    schema(definition).named(name).inside(1).inside(9).0
}

fn operation(described: &Value) -> Message {
    let mut operation = Message::of(described, &[("tags", 1), ("operationId", 5), ("produces", 6), ("consumes", 7)]);
    for described in described["parameters"].items() {
        operation.message(8, parameter(described).inside(1));
    }
    let mut responses = Message::default();
    for (code, described) in entries(&described["responses"]) {
        let mut response = Message::of(described, &[("description", 1)]);
        response.message(2, schema(&described["schema"]).inside(1));
        responses.message(1, response.inside(1).named(code));
    }
    operation.message(9, responses);
    operation.extensions(13, described);
    operation
}

fn parameter(described: &Value) -> Message {
    match described["in"].text() {
        "query" => Message::of(described, &[("in", 2), ("name", 4), ("type", 6)]).inside(3).inside(2),
        "path" => Message::of(described, &[("required", 1), ("in", 2), ("name", 4), ("type", 5)]).inside(4).inside(2),
        _ => {
            let mut body = Message::of(described, &[("name", 2), ("in", 3), ("required", 4)]);
            body.message(5, schema(&described["schema"]));
            body.inside(1)
        }
    }
}

fn schema(described: &Value) -> Message {
    let mut message = Message::of(described, SCHEMA_SCALARS);
    for (number, tag) in SCHEMA_DOUBLES.iter().filter_map(|(key, tag)| Some((described[key].as_f64()?, *tag))) {
        encoding::double::encode(tag, &number, &mut message.0);
    }
    for allowed in described["enum"].items() {
        message.message(20, any(allowed));
    }
    match &described["additionalProperties"] {
        Value::Bool(_) => message.message(21, Message::of(described, &[("additionalProperties", 2)])),
        values @ Value::Object(_) => message.message(21, schema(values).inside(1)),
        _ => {}
    }
    if described["type"].is_string() {
        message.message(22, Message::of(described, &[("type", 1)]));
    }
    if let Some(items) = described.get("items") {
        message.message(23, schema(items).inside(1));
    }
    if let Some(described) = described.get("properties") {
        let mut properties = Message::default();
        for (name, property) in entries(described) {
            properties.message(1, schema(property).named(name));
        }
        message.message(25, properties);
    }
    message.extensions(31, described);
    message
}

/// Any value travels as YAML, which JSON is.
fn any(value: &Value) -> Message {
    let mut any = Message::default();
    any.bytes(2, value.to_string().as_bytes());
    any
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    /// Those strings, booleans, integers and lists of them in `object` that `tags` names.
    fn of(object: &Value, tags: Tags) -> Self {
        let mut message = Self::default();
        for (key, tag) in tags {
            message.scalar(*tag, &object[key]);
        }
        message
    }

    fn scalar(&mut self, tag: u32, value: &Value) {
        match value {
            Value::String(text) => self.bytes(tag, text.as_bytes()),
            Value::Bool(flag) => encoding::bool::encode(tag, flag, &mut self.0),
            Value::Number(number) => encoding::int64::encode(tag, &number.as_i64().unwrap_or_default(), &mut self.0),
            Value::Array(items) => items.iter().for_each(|item| self.scalar(tag, item)),
            Value::Null | Value::Object(_) => {}
        }
    }

    fn bytes(&mut self, tag: u32, bytes: &[u8]) {
        encoding::encode_key(tag, WireType::LengthDelimited, &mut self.0);
        encoding::encode_varint(bytes.len() as u64, &mut self.0);
        self.0.extend_from_slice(bytes);
    }

    fn message(&mut self, tag: u32, message: Self) {
        self.bytes(tag, &message.0);
    }

    fn extensions(&mut self, tag: u32, object: &Value) {
        for (name, value) in entries(object).filter(|(name, _)| name.starts_with("x-")) {
            self.message(tag, any(value).named(name));
        }
    }

    /// A message whose only field is this one.
    fn inside(self, tag: u32) -> Self {
        let mut outer = Self::default();
        outer.message(tag, self);
        outer
    }

    /// A pair of a name and this, which is how gnostic spells the entries of a map.
    fn named(self, name: &str) -> Self {
        let mut pair = Self::default();
        pair.bytes(1, name.as_bytes());
        pair.message(2, self);
        pair
    }
}
