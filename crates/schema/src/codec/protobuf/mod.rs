//! `application/vnd.kubernetes.protobuf` and Argo CD's messages, driven by the tags in the table of built-in schemas.

mod decode;
mod encode;
mod message;
mod messages;
#[cfg(test)]
mod tests;

use prost::Message as _;
use serde_json::Value;

pub use self::message::Message;
use self::messages::{Envelope, Raw, TypeMeta, WatchEvent};
use super::DecodeError;
use crate::model::{Schema, Struct, Type};

const MAGIC: &[u8] = b"k8s\0";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EncodeError {
    #[error("cannot encode {0} as protobuf: the kind has no protobuf form")]
    Unsupported(String),
    #[error("cannot encode protobuf: {0} does not have its field's type")]
    Mismatch(String),
}

/// Reads a body of a built-in kind into its normalized JSON form, with `apiVersion` and `kind`.
///
/// Fields with unknown tags are skipped, as upstream skips them.
pub fn decode(body: &[u8]) -> Result<Value, DecodeError> {
    let body = body.strip_prefix(MAGIC).ok_or_else(|| malformed("the body does not start with k8s\\0"))?;
    let Envelope { type_meta: TypeMeta { api_version, kind }, raw, .. } = Envelope::decode(body).map_err(malformed)?;
    let (group, version) = api_version.split_once('/').unwrap_or(("", &api_version));
    // Clients send DeleteOptions and its like under the version of the resource they act on.
    let schema = Schema::builtin(group, version, &kind).or_else(|| Schema::builtin("meta.k8s.io", "v1", &kind));
    let schema = schema.filter(Schema::has_protobuf).ok_or_else(|| {
        malformed(format_args!("no kind \"{kind:.100}\" is registered for version \"{api_version:.100}\""))
    })?;
    let mut value = decode::object(schema.root(), &raw)?;
    schema.normalize(&mut value).map_err(malformed)?;
    value["apiVersion"] = api_version.into();
    value["kind"] = kind.into();
    Ok(value)
}

/// Writes a normalized value, in the envelope that names its kind.
pub fn encode(schema: &Schema, api_version: &str, kind: &str, value: &Value) -> Result<Vec<u8>, EncodeError> {
    Ok(enveloped(api_version, kind, encode::object(root_message(schema, kind)?, value)?))
}

/// Writes a list while holding only one of its items as a value. `metadata` is its `ListMeta`.
pub fn encode_list(
    item_schema: &Schema,
    api_version: &str,
    list_kind: &str,
    metadata: &Value,
    items: &mut dyn Iterator<Item = Value>,
) -> Result<Vec<u8>, EncodeError> {
    root_message(item_schema, list_kind)?;
    Ok(enveloped(api_version, list_kind, encode::list(item_schema.root(), metadata, items)?))
}

fn root_message<'a>(schema: &'a Schema, kind: &str) -> Result<&'a Struct, EncodeError> {
    match schema.root() {
        Type::Struct(root) if schema.has_protobuf() => Ok(root),
        _ => Err(EncodeError::Unsupported(kind.to_owned())),
    }
}

fn enveloped(api_version: &str, kind: &str, raw: Vec<u8>) -> Vec<u8> {
    let type_meta = TypeMeta { api_version: api_version.to_owned(), kind: kind.to_owned() };
    let envelope = Envelope { type_meta, raw, ..Envelope::default() };
    let mut out = Vec::with_capacity(MAGIC.len() + envelope.encoded_len());
    out.extend_from_slice(MAGIC);
    envelope.encode_raw(&mut out);
    out
}

/// One frame of a watch, around an `object` from [`encode`].
pub fn encode_watch_event(event_type: &str, object: &[u8]) -> Vec<u8> {
    let event =
        WatchEvent { event_type: event_type.to_owned(), object: Raw { content: object.to_vec() } }.encode_to_vec();
    // Objects are at most a few MiB.
    [&(event.len() as u32).to_be_bytes(), &event[..]].concat()
}

fn malformed(cause: impl ToString) -> DecodeError {
    DecodeError::Protobuf(cause.to_string())
}
