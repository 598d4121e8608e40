//! Secret. No error here quotes a secret's data.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value};
use skerry_schema::names;

use super::config_map::{MAX_DATA_BYTES, check_immutable, decoded_len};
use crate::resource::Resource;
use crate::toolkit::table::{AGE, NAME};
use crate::toolkit::{Column, Field, Json, Kind};

const COLUMNS: &[Column] = &[
    NAME,
    Column::text("Type", "What the secret is for.", |row| row.text("type").into()),
    Column::count("Data", "The number of keys.", |row| row.entries("data").count() as i64),
    AGE,
];

pub fn resource() -> Resource {
    Kind { default, validate, selectable: &["type"], columns: COLUMNS, ..Kind::namespaced("v1", "Secret", "secrets") }
        .build()
}

fn default(secret: &mut Value) {
    secret.set_default("type", "Opaque");
    if let Some(Value::Object(texts)) = secret.unset("stringData") {
        for (key, text) in texts {
            secret.set_entry("data", &key, BASE64_STANDARD.encode(text.as_str().unwrap_or_default()));
        }
    }
}

fn validate(secret: Field) {
    let data = secret.field("data");
    let mut bytes = 0;
    for (key, value) in data.entries() {
        value.format_of(key, names::config_key);
        bytes += decoded_len(value.value);
    }
    if bytes > MAX_DATA_BYTES {
        data.too_long(MAX_DATA_BYTES);
    }
    secret.field("type").immutable();
    check_immutable(secret);
    check_keys_of_type(secret);
}

fn check_keys_of_type(secret: Field) {
    let data = secret.field("data");
    let lacks = |key| !data.key(key).is_set();
    match secret.value.text("type") {
        "kubernetes.io/service-account-token" => {
            secret.field("metadata.annotations").key("kubernetes.io/service-account.name").required();
        }
        "kubernetes.io/dockercfg" => check_json(data.key(".dockercfg")),
        "kubernetes.io/dockerconfigjson" => check_json(data.key(".dockerconfigjson")),
        "kubernetes.io/basic-auth" if lacks("username") && lacks("password") => {
            data.key("username").missing("");
            data.key("password").missing("");
        }
        "kubernetes.io/ssh-auth" => _ = data.key("ssh-privatekey").required(),
        "kubernetes.io/tls" => {
            ["tls.crt", "tls.key"].into_iter().filter(|key| lacks(key)).for_each(|key| data.key(key).missing(""));
        }
        _ => {}
    }
}

fn check_json(entry: Field) {
    if !entry.is_set() {
        return entry.missing("");
    }
    let bytes = BASE64_STANDARD.decode(entry.str()).unwrap_or_default();
    if serde_json::from_slice::<Option<Map<String, Value>>>(&bytes).is_err() {
        entry.invalid_value(&"<secret contents redacted>".into(), "must be a JSON object");
    }
}
