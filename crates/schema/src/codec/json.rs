//! JSON request bodies.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::map::Entry;
use serde_json::{Map, Value};

use super::{Census, DecodeError, Decoded, Duplicates, MAX_DEPTH};
use crate::field::Path;

/// Reads one JSON value, which a byte-order mark may precede.
pub fn decode(bytes: &[u8]) -> Result<Decoded, DecodeError> {
    decode_part(bytes, &mut Census::default())
}

/// Reads JSON whose objects count towards those of a larger document.
pub(super) fn decode_part(bytes: &[u8], census: &mut Census) -> Result<Decoded, DecodeError> {
    let text = str::from_utf8(bytes).map_err(|error| DecodeError::Json(error.to_string()))?;
    let mut parser = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
    let mut findings = Findings::default();
    let root = Node { at: &Path::Root, depth: 0, findings: &mut findings, census };
    match root.deserialize(&mut parser).and_then(|value| parser.end().map(|()| value)) {
        Ok(value) => Ok(findings.duplicates.attach_to(value)),
        Err(error) => Err(findings.excess.unwrap_or_else(|| DecodeError::Json(error.to_string()))),
    }
}

#[derive(Default)]
struct Findings {
    duplicates: Duplicates,
    /// The limit that ended the parse.
    excess: Option<DecodeError>,
}

/// Builds the value at one position of the document.
struct Node<'a> {
    at: &'a Path<'a>,
    depth: usize,
    findings: &'a mut Findings,
    census: &'a mut Census,
}

impl Node<'_> {
    fn check_depth<E: de::Error>(&mut self) -> Result<(), E> {
        if self.depth == MAX_DEPTH { Err(self.refuse(DecodeError::TooDeep)) } else { Ok(()) }
    }

    fn refuse<E: de::Error>(&mut self, excess: DecodeError) -> E {
        E::custom(self.findings.excess.insert(excess))
    }

    fn child<'a>(&'a mut self, at: &'a Path<'a>) -> Node<'a> {
        Node { at, depth: self.depth + 1, findings: self.findings, census: self.census }
    }
}

impl<'de> DeserializeSeed<'de> for Node<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Node<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut source: A) -> Result<Value, A::Error> {
        self.check_depth()?;
        let (at, mut items) = (self.at, Vec::new());
        while let Some(item) = source.next_element_seed(self.child(&at.index(items.len())))? {
            self.census.count_item(&item).map_err(|excess| self.refuse::<A::Error>(excess))?;
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut source: A) -> Result<Value, A::Error> {
        self.check_depth()?;
        self.census.count_object().map_err(|excess| self.refuse::<A::Error>(excess))?;
        let (at, mut fields) = (self.at, Map::new());
        while let Some(key) = source.next_key::<String>()? {
            let value = source.next_value_seed(self.child(&at.field(&key)))?;
            match fields.entry(key) {
                Entry::Vacant(slot) => {
                    slot.insert(value);
                }
                Entry::Occupied(mut slot) => {
                    self.findings.duplicates.note(&at.field(slot.key()));
                    slot.insert(value);
                }
            }
        }
        Ok(Value::Object(fields))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::codec::arbitrary;

    #[test]
    fn the_last_of_duplicate_keys_wins_and_is_reported_once() {
        let decoded = decode(br#"{"a":[{},{"b":1,"b":2,"b":3}],"c":1,"c":2}"#).unwrap();
        assert_eq!(decoded.value, json!({"a": [{}, {"b": 3}], "c": 2}));
        assert_eq!(decoded.duplicates, ["a[1].b", "c"]);
    }

    #[test]
    fn a_byte_order_mark_and_crlf_change_nothing() {
        assert_eq!(decode("\u{feff}{\r\n\"a\": \"é\"\r\n}\r\n".as_bytes()).unwrap().value, json!({"a": "é"}));
    }

    #[test]
    fn nesting_is_bounded() {
        let nested = |depth| decode(("[".repeat(depth) + &"]".repeat(depth)).as_bytes());
        assert!(nested(MAX_DEPTH).is_ok());
        assert_eq!(nested(MAX_DEPTH + 1), Err(DecodeError::TooDeep));
        assert_eq!(decode(r#"{"a":"#.repeat(100_000).as_bytes()), Err(DecodeError::TooDeep));
    }

    #[test]
    fn malformed_bodies_are_refused() {
        for body in [&b""[..], b"{", b"{} x", b"{\"a\":1,}", b"\"\xff\"", b"1e999"] {
            assert!(matches!(decode(body), Err(DecodeError::Json(_))), "{body:?}");
        }
    }

    proptest! {
        #![proptest_config(arbitrary::seeded())]

        #[test]
        fn what_is_written_reads_back(value in arbitrary::value()) {
            prop_assert_eq!(decode(value.to_string().as_bytes()), Ok(Decoded { value, duplicates: vec![] }));
        }
    }
}
