//! ConfigMap, and the rules for data that Secret shares.

use serde_json::Value;
use skerry_schema::names;

use crate::resource::Resource;
use crate::toolkit::table::{AGE, NAME};
use crate::toolkit::{Column, Field, Json, Kind};

pub(super) const MAX_DATA_BYTES: usize = 1024 * 1024;

const COLUMNS: &[Column] = &[
    NAME,
    Column::count("Data", "The number of keys.", |row| {
        row.entries("data").chain(row.entries("binaryData")).count() as i64
    }),
    AGE,
];

pub fn resource() -> Resource {
    Kind { short_names: &["cm"], validate, columns: COLUMNS, ..Kind::namespaced("v1", "ConfigMap", "configmaps") }
        .build()
}

fn validate(map: Field) {
    let (text, binary) = (map.field("data"), map.field("binaryData"));
    let mut bytes = 0;
    for (key, value) in text.entries() {
        value.format_of(key, names::config_key);
        if binary.key(key).is_set() {
            value.invalid_value(&key.into(), "duplicate of key present in binaryData");
        }
        bytes += value.len();
    }
    for (key, value) in binary.entries() {
        value.format_of(key, names::config_key);
        bytes += decoded_len(value.value);
    }
    if bytes > MAX_DATA_BYTES {
        map.field("[]").too_long(MAX_DATA_BYTES);
    }
    check_immutable(map);
}

/// The size of what a base64 string holds.
pub(super) fn decoded_len(encoded: &Value) -> usize {
    encoded.as_str().unwrap_or_default().trim_end_matches('=').len() * 3 / 4
}

pub(super) fn check_immutable(object: Field) {
    if object.old().is_some_and(|old| old.flag("immutable")) {
        for field in ["immutable", "data", "binaryData"].map(|name| object.field(name)) {
            if field.is_changed() {
                field.forbidden("field is immutable when `immutable` is set");
            }
        }
    }
}
