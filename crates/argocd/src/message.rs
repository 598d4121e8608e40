//! What handlers read and answer.

use futures::stream::BoxStream;
use serde::Serialize;
use serde_json::Value;
use skerry_schema::Schema;
use skerry_schema::codec::json;
use skerry_tree::Tree;

use crate::status::{Result, Status};

#[derive(Serialize)]
#[serde(untagged)]
pub enum Payload {
    Json(Value),
    /// Stays typed up to the wire, which keeps the order of its fields and saves a copy for each frame.
    Tree(Tree),
}

impl Payload {
    pub fn into_value(self) -> Value {
        match self {
            Self::Json(value) => value,
            Self::Tree(tree) => serde_json::to_value(tree).expect("a tree is JSON"),
        }
    }
}

impl From<Value> for Payload {
    fn from(value: Value) -> Self {
        Self::Json(value)
    }
}

/// The messages of a stream. The first error ends it.
pub type Frames = BoxStream<'static, Result<Payload>>;

/// Reads fields as protobuf does: an absent one has its zero value.
pub trait Fields {
    fn text(&self, name: &str) -> &str;
    fn flag(&self, name: &str) -> bool;
    fn number(&self, name: &str) -> i64;
    fn items(&self, name: &str) -> &[Value];

    fn texts(&self, name: &str) -> impl Iterator<Item = &str> {
        self.items(name).iter().filter_map(Value::as_str)
    }

    fn text_or<'a>(&'a self, name: &str, default: &'a str) -> &'a str {
        Some(self.text(name)).filter(|text| !text.is_empty()).unwrap_or(default)
    }

    /// Whether a query leaves this field open, or asks for `value`.
    fn admits(&self, name: &str, value: &str) -> bool {
        self.text_or(name, value) == value
    }
}

impl Fields for Value {
    fn text(&self, name: &str) -> &str {
        self[name].as_str().unwrap_or_default()
    }

    fn flag(&self, name: &str) -> bool {
        self[name].as_bool().unwrap_or_default()
    }

    fn number(&self, name: &str) -> i64 {
        self[name].as_i64().unwrap_or_default()
    }

    fn items(&self, name: &str) -> &[Value] {
        self[name].as_array().map_or(&[], Vec::as_slice)
    }
}

/// Reads a client's JSON within the limits of depth and size that the API server has.
pub fn parse_json(text: impl AsRef<[u8]>) -> Result<Value> {
    Ok(json::decode(text.as_ref()).map_err(Status::invalid)?.value)
}

/// Makes `object` one of Argo CD's kinds, in the form in which it would be stored, so that the two compare.
pub fn normalized(kind: &str, mut object: Value) -> Result<Value> {
    let schema = Schema::builtin("argoproj.io", "v1alpha1", kind).expect("Argo CD's kinds are built in");
    schema.normalize(&mut object).map_err(Status::invalid)?;
    object["apiVersion"] = "argoproj.io/v1alpha1".into();
    object["kind"] = kind.into();
    Ok(object)
}
