//! What a YAML scalar means.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

/// The value of an unquoted scalar, or `None` if it is just its text. Dates and base-60 numbers are text.
pub fn resolve(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Some(true.into()),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Some(false.into()),
        _ if text.starts_with("._") => None,
        _ if text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => {
            let number = text.replace('_', "");
            integer(&number).or_else(|| float(&number))
        }
        _ => None,
    }
}

/// Whether an unquoted scalar is one of the numbers that JSON cannot hold.
pub fn is_not_finite(text: &str) -> bool {
    matches!(text, ".nan" | ".NaN" | ".NAN")
        || matches!(text.strip_prefix(['+', '-']).unwrap_or(text), ".inf" | ".Inf" | ".INF")
}

/// The value of a scalar under a standard tag such as `!!int`, or `None` if it does not fit the tag.
pub fn resolve_tagged(tag: &str, text: &str) -> Option<Value> {
    match tag {
        "null" => resolve(text).filter(Value::is_null),
        "bool" => resolve(text).filter(Value::is_boolean),
        "int" => integer(&text.replace('_', "")),
        "float" => resolve(text).filter(Value::is_number),
        "binary" => {
            let bytes = BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).ok()?;
            String::from_utf8(bytes).ok().map(Value::from)
        }
        _ => Some(text.into()),
    }
}

fn integer(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let magnitude = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    if text.starts_with('-') { 0_i64.checked_sub_unsigned(magnitude).map(Value::from) } else { Some(magnitude.into()) }
}

/// A whole float becomes an integer, so that `replicas: 1.0` is accepted.
fn float(text: &str) -> Option<Value> {
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite())?;
    let is_whole = number.fract() == 0.0 && number.abs() < i64::MAX as f64;
    Some(if is_whole { (number as i64).into() } else { number.into() })
}
