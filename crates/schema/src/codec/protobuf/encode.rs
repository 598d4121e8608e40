//! Values to protobuf.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use prost::Message;
use prost::encoding::{self, WireType, encode_key};
use serde_json::{Map, Value};

use super::EncodeError;
use super::messages::{IntOrString, Quantity, Raw, Timestamp};
use crate::field::Path;
use crate::model::{Presence, Struct, Type};
use crate::normalize::time::{Precision, Time};

type Outcome = Result<(), EncodeError>;

pub(super) fn object(declared: &Struct, value: &Value) -> Result<Vec<u8>, EncodeError> {
    let object = value.as_object().ok_or_else(|| EncodeError::Mismatch("the object".to_owned()))?;
    let mut out = Vec::new();
    fields(declared, declared.by_tag(), 0, object, &Path::Root, &mut out)?;
    Ok(out)
}

/// Every list kind has its metadata under tag 1 and its items under tag 2.
pub(super) fn list(
    item: &Type,
    metadata: &Value,
    items: &mut dyn Iterator<Item = Value>,
) -> Result<Vec<u8>, EncodeError> {
    let mut out = Vec::new();
    field(1, &Type::list_meta(), metadata, &Path::new("metadata"), &mut out)?;
    for (index, value) in items.enumerate() {
        element(2, item, &value, &Path::new("items").index(index), &mut out)?;
    }
    Ok(out)
}

/// Writes the fields at `positions`, which share their first `level` tags.
fn fields(
    declared: &Struct,
    positions: &[usize],
    level: usize,
    object: &Map<String, Value>,
    at: &Path<'_>,
    out: &mut Vec<u8>,
) -> Outcome {
    let all = declared.fields();
    for group in positions.chunk_by(|&a, &b| all[a].tags[level] == all[b].tags[level]) {
        let first = &all[group[0]];
        let tag = first.tags[level];
        if first.tags.len() > level + 1 {
            nested(tag, out, |out| fields(declared, group, level + 1, object, at, out))?;
        } else if let Some(present) = object.get(&*first.name).filter(|value| !value.is_null()) {
            field(tag, &first.ty, present, &at.field(&first.name), out)?;
        } else if first.required && first.presence == Presence::Always {
            // A reader of proto2 refuses a message that lacks a required field.
            zero(tag, &first.ty, out);
        }
    }
    Ok(())
}

fn zero(tag: u32, ty: &Type, out: &mut Vec<u8>) {
    match ty {
        Type::Bool | Type::Int32 | Type::Int64 => encoding::int64::encode(tag, &0, out),
        Type::String | Type::Time | Type::Struct(_) => encoding::bytes::encode(tag, &Vec::new(), out),
        // For the others, null and empty are different values.
        _ => {}
    }
}

fn field(tag: u32, ty: &Type, value: &Value, at: &Path<'_>, out: &mut Vec<u8>) -> Outcome {
    let mismatch = || EncodeError::Mismatch(at.to_string());
    match (ty, value) {
        (_, Value::Null) => Ok(()),
        (Type::Struct(declared), Value::Object(object)) => {
            nested(tag, out, |out| fields(declared, declared.by_tag(), 0, object, at, out))
        }
        (Type::List(list), Value::Array(items)) => {
            items.iter().enumerate().try_for_each(|(index, item)| element(tag, &list.item, item, &at.index(index), out))
        }
        (Type::Map(map), Value::Object(entries)) => entries.iter().try_for_each(|(key, entry)| {
            nested(tag, out, |out| {
                encoding::string::encode(1, key, out);
                element(2, &map.value, entry, &at.field(key), out)
            })
        }),
        (Type::Union(union), _) => {
            let chosen = union.alternative(value).ok_or_else(mismatch)?;
            nested(tag, out, |out| {
                // Upstream sets the "allowed" flag beside a schema.
                if let Some(flag) = union.alternative(&Value::Bool(true)).filter(|_| value.is_object()) {
                    encoding::bool::encode(flag.tags[0], &true, out);
                }
                field(chosen.tags[0], &chosen.ty, value, at, out)
            })
        }
        _ => scalar(tag, ty, value, out).ok_or_else(mismatch),
    }
}

/// A list's item or a map's value. It cannot be left out, and is wrapped if it is itself a list.
fn element(tag: u32, ty: &Type, value: &Value, at: &Path<'_>, out: &mut Vec<u8>) -> Outcome {
    if value.is_null() || matches!(ty, Type::List(_)) {
        return nested(tag, out, |out| field(1, ty, value, at, out));
    }
    field(tag, ty, value, at, out)
}

fn scalar(tag: u32, ty: &Type, value: &Value, out: &mut Vec<u8>) -> Option<()> {
    match (ty, value) {
        (Type::Bool, Value::Bool(flag)) => encoding::bool::encode(tag, flag, out),
        (Type::Int32 | Type::Int64, _) => encoding::int64::encode(tag, &value.as_i64()?, out),
        (Type::Number, _) => encoding::double::encode(tag, &value.as_f64()?, out),
        (Type::String, Value::String(text)) => encoding::string::encode(tag, text, out),
        (Type::Bytes, Value::String(text)) => encoding::bytes::encode(tag, &STANDARD.decode(text).ok()?, out),
        (Type::Time, Value::String(text)) => message(tag, &timestamp(text, Precision::Seconds)?, out),
        (Type::MicroTime, Value::String(text)) => message(tag, &timestamp(text, Precision::Micros)?, out),
        (Type::Quantity, Value::String(text)) => message(tag, &Quantity { text: Some(text.clone()) }, out),
        (Type::IntOrString, Value::String(text)) => {
            message(tag, &IntOrString { is_text: true, number: 0, text: text.clone() }, out);
        }
        (Type::IntOrString, _) => {
            message(tag, &IntOrString { number: value.as_i64()?.try_into().ok()?, ..IntOrString::default() }, out);
        }
        (Type::Raw, _) => message(tag, &Raw { content: value.to_string().into_bytes() }, out),
        _ => return None,
    }
    Some(())
}

fn timestamp(text: &str, precision: Precision) -> Option<Timestamp> {
    let (seconds, nanos) = Time::parse(text, precision)?.to_unix();
    Some(Timestamp { seconds, nanos })
}

fn message(tag: u32, content: &impl Message, out: &mut Vec<u8>) {
    encoding::message::encode(tag, content, out);
}

/// Writes a message whose length is known only afterwards.
fn nested(tag: u32, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>) -> Outcome) -> Outcome {
    encode_key(tag, WireType::LengthDelimited, out);
    let start = out.len();
    write(out)?;
    let length = out.len() - start;
    encoding::encode_varint(length as u64, out);
    out[start..].rotate_left(length);
    Ok(())
}
