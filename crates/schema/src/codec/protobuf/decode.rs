//! Protobuf to values, which still need normalizing.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use prost::Message;
use prost::encoding::{WireType, decode_key, decode_varint};
use serde_json::{Map, Value};

use super::malformed;
use super::messages::{IntOrString, Quantity, Raw, Timestamp};
use crate::codec::{Census, DecodeError, Extent, MAX_DEPTH, json};
use crate::model::{Struct, Type};
use crate::normalize::time::{Precision, Time};

type Result<T> = std::result::Result<T, DecodeError>;

pub(super) fn object(ty: &Type, bytes: &[u8]) -> Result<Value> {
    let mut value = Value::Null;
    Decoder { census: Census::default() }.merge(ty, Payload::Bytes(bytes), 0, &mut value)?;
    Ok(value)
}

#[derive(Clone, Copy)]
enum Payload<'a> {
    Varint(u64),
    Fixed(&'a [u8]),
    Bytes(&'a [u8]),
}

/// Calls `visit` with the tag and payload of each record of a message.
fn each_record<'a>(mut bytes: &'a [u8], mut visit: impl FnMut(u32, Payload<'a>) -> Result<()>) -> Result<()> {
    fn take<'a>(bytes: &mut &'a [u8], length: u64) -> Result<&'a [u8]> {
        let taken = usize::try_from(length).ok().and_then(|length| bytes.split_off(..length));
        taken.ok_or_else(|| malformed("a field runs past the end of its message"))
    }

    while !bytes.is_empty() {
        let (tag, wire_type) = decode_key(&mut bytes).map_err(malformed)?;
        let payload = match wire_type {
            WireType::Varint => Payload::Varint(decode_varint(&mut bytes).map_err(malformed)?),
            WireType::SixtyFourBit => Payload::Fixed(take(&mut bytes, 8)?),
            WireType::ThirtyTwoBit => Payload::Fixed(take(&mut bytes, 4)?),
            WireType::LengthDelimited => {
                let length = decode_varint(&mut bytes).map_err(malformed)?;
                Payload::Bytes(take(&mut bytes, length)?)
            }
            WireType::StartGroup | WireType::EndGroup => return Err(malformed("groups are not supported")),
        };
        visit(tag, payload)?;
    }
    Ok(())
}

struct Decoder {
    census: Census,
}

impl Decoder {
    /// Merges one record into `slot`, which lies within `depth` lists and objects.
    fn merge(&mut self, ty: &Type, payload: Payload<'_>, depth: usize, slot: &mut Value) -> Result<()> {
        if depth >= MAX_DEPTH && matches!(ty, Type::Struct(_) | Type::List(_) | Type::Map(_)) {
            return Err(DecodeError::TooDeep);
        }
        *slot = match (ty, payload) {
            (Type::Struct(declared), Payload::Bytes(bytes)) => {
                let mut object = self.take_object(slot)?;
                self.fields(declared, declared.by_tag(), 0, bytes, depth + 1, &mut object)?;
                object.into()
            }
            (Type::Map(map), Payload::Bytes(bytes)) => {
                let mut entries = self.take_object(slot)?;
                let (key, value) = self.entry(&map.value, bytes, depth + 1)?;
                entries.insert(key, value);
                entries.into()
            }
            (Type::List(list), _) => {
                let mut items = if let Value::Array(items) = slot.take() { items } else { Vec::new() };
                self.items(&list.item, payload, depth + 1, &mut items)?;
                // `into` would visit every item again, once for each record.
                Value::Array(items)
            }
            (Type::Union(union), Payload::Bytes(bytes)) => {
                let mut set = Map::new();
                self.fields(union, union.by_tag(), 0, bytes, depth, &mut set)?;
                // The flag is always sent, and counts only when it is alone.
                set.into_values().min_by_key(Value::is_boolean).unwrap_or_default()
            }
            (Type::Raw, Payload::Bytes(bytes)) => raw(bytes, depth, &mut self.census)?,
            _ => scalar(ty, payload)?,
        };
        Ok(())
    }

    fn take_object(&mut self, slot: &mut Value) -> Result<Map<String, Value>> {
        if let Value::Object(object) = slot.take() {
            return Ok(object);
        }
        self.census.count_object()?;
        Ok(Map::new())
    }

    /// Reads a message that holds the fields at `positions`, which share their first `level` tags.
    fn fields(
        &mut self,
        declared: &Struct,
        positions: &[usize],
        level: usize,
        bytes: &[u8],
        depth: usize,
        object: &mut Map<String, Value>,
    ) -> Result<()> {
        let all = declared.fields();
        each_record(bytes, |tag, payload| {
            let from = &positions[positions.partition_point(|&position| all[position].tags[level] < tag)..];
            let group = &from[..from.partition_point(|&position| all[position].tags[level] == tag)];
            match (group.first().map(|&position| &all[position]), payload) {
                (None, _) => Ok(()),
                (Some(field), _) if field.tags.len() == level + 1 => {
                    let slot = object.entry(&*field.name).or_insert(Value::Null);
                    self.merge(&field.ty, payload, depth, slot).map_err(|error| within(&field.name, error))
                }
                (Some(_), Payload::Bytes(inlined)) => self.fields(declared, group, level + 1, inlined, depth, object),
                (Some(_), _) => Err(wrong_wire_type()),
            }
        })
    }

    fn items(&mut self, ty: &Type, payload: Payload<'_>, depth: usize, items: &mut Vec<Value>) -> Result<()> {
        if let (Type::Int32 | Type::Int64 | Type::Bool, Payload::Bytes(mut packed)) = (ty, payload) {
            while !packed.is_empty() {
                items.push(scalar(ty, Payload::Varint(decode_varint(&mut packed).map_err(malformed)?))?);
            }
            return Ok(());
        }
        let mut item = Value::Null;
        self.merge(ty, payload, depth, &mut item)?;
        items.push(item);
        Ok(())
    }

    fn entry(&mut self, ty: &Type, bytes: &[u8], depth: usize) -> Result<(String, Value)> {
        let (mut key, mut value) = (String::new(), Value::Null);
        each_record(bytes, |tag, payload| match (tag, ty, payload) {
            (1, _, Payload::Bytes(text)) => {
                key = String::from_utf8_lossy(text).into_owned();
                Ok(())
            }
            // A list in a map is wrapped in a message.
            (2, Type::List(_), Payload::Bytes(wrapper)) => {
                each_record(
                    wrapper,
                    |tag, item| if tag == 1 { self.merge(ty, item, depth, &mut value) } else { Ok(()) },
                )
            }
            (1, ..) | (2, Type::List(_), _) => Err(wrong_wire_type()),
            (2, ..) => self.merge(ty, payload, depth, &mut value),
            _ => Ok(()),
        })?;
        Ok((key, value))
    }
}

fn scalar(ty: &Type, payload: Payload<'_>) -> Result<Value> {
    Ok(match (ty, payload) {
        (Type::Bool, Payload::Varint(bits)) => (bits != 0).into(),
        (Type::Int32, Payload::Varint(bits)) => (bits as i32).into(),
        (Type::Int64, Payload::Varint(bits)) => bits.cast_signed().into(),
        (Type::Number, Payload::Fixed(bits)) => number(bits.try_into().map_err(|_| wrong_wire_type())?),
        (Type::String, Payload::Bytes(text)) => String::from_utf8_lossy(text).into(),
        (Type::Bytes, Payload::Bytes(bytes)) => STANDARD.encode(bytes).into(),
        (Type::Time | Type::MicroTime, Payload::Bytes([])) => Value::Null,
        (Type::Time, Payload::Bytes(bytes)) => time(bytes, Precision::Seconds)?,
        (Type::MicroTime, Payload::Bytes(bytes)) => time(bytes, Precision::Micros)?,
        (Type::Quantity, Payload::Bytes(bytes)) => {
            Quantity::decode(bytes).map_err(malformed)?.text.unwrap_or_else(|| "0".to_owned()).into()
        }
        (Type::IntOrString, Payload::Bytes(bytes)) => {
            let either = IntOrString::decode(bytes).map_err(malformed)?;
            if either.is_text { either.text.into() } else { either.number.into() }
        }
        _ => return Err(wrong_wire_type()),
    })
}

/// Go writes a whole number without a fraction.
fn number(bits: [u8; 8]) -> Value {
    let float = f64::from_le_bytes(bits);
    let whole = float as i64;
    if whole as f64 == float { whole.into() } else { float.into() }
}

fn time(bytes: &[u8], precision: Precision) -> Result<Value> {
    let Timestamp { seconds, nanos } = Timestamp::decode(bytes).map_err(malformed)?;
    let time = Time::from_unix(seconds, nanos, precision).ok_or_else(|| malformed("the time is out of range"))?;
    Ok(time.to_string().into())
}

fn raw(bytes: &[u8], depth: usize, census: &mut Census) -> Result<Value> {
    let Raw { content } = Raw::decode(bytes).map_err(malformed)?;
    if content.is_empty() {
        return Ok(Value::Null);
    }
    let value = json::decode_part(&content, census)?.value;
    if depth + Extent::of(&value).depth > MAX_DEPTH {
        return Err(DecodeError::TooDeep);
    }
    Ok(value)
}

fn wrong_wire_type() -> DecodeError {
    malformed("wrong wire type")
}

fn within(field: &str, error: DecodeError) -> DecodeError {
    match error {
        DecodeError::Protobuf(cause) => malformed(format_args!("{field}: {cause}")),
        other => other,
    }
}
