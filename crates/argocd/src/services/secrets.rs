//! The Secrets of the `argocd` namespace.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use skerry_gitops::NAMESPACE;
use skerry_reconcile::{Key, Resource};

pub const SECRETS: Resource = Resource::new("v1", "Secret", "secrets");

pub fn key(name: &str) -> Key {
    Key::new(NAMESPACE, name)
}

/// The entries that are text.
pub fn data(secret: &Value) -> BTreeMap<String, String> {
    let decode = |(key, value): (&String, &Value)| {
        Some((key.clone(), String::from_utf8(BASE64_STANDARD.decode(value.as_str()?).ok()?).ok()?))
    };
    secret["data"].as_object().into_iter().flatten().filter_map(decode).collect()
}
