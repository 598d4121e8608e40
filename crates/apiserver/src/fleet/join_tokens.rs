//! The secrets that let a machine join: `ID.SECRET`. A Secret in `kube-system` holds the hash of each.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::StatusCode;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::fingerprint;
use crate::cluster::Cluster;
use crate::error::{ApiError, Result};
use crate::storage::Parts;
use crate::value::{ValueExt, format_time};

pub const JOIN_TOKEN_TYPE: &str = "skerry.dev/join-token";
pub const NAMESPACE: &str = "kube-system";

/// A new token, and the Secret that makes it valid.
pub fn create(expiry: Timestamp) -> (String, Value) {
    let (id, secret) = (hex::encode(rand::random::<[u8; 4]>()), hex::encode(rand::random::<[u8; 16]>()));
    let object = json!({
        "metadata": {"name": format!("join-token-{id}")},
        "type": JOIN_TOKEN_TYPE,
        "stringData": {"sha256": fingerprint(secret.as_bytes()), "expiration": format_time(expiry)},
    });
    (format!("{id}.{secret}"), object)
}

pub fn check(cluster: &Cluster, token: &str, now: Timestamp) -> Result<()> {
    let (id, secret) = token.split_once('.').unwrap_or_default();
    let stored = cluster.get("secrets", NAMESPACE, &format!("join-token-{id}"));
    let stored: Value = stored.and_then(|stored| stored.parse(Parts::UNMANAGED).ok()).unwrap_or_default();
    let field = |name: &str| BASE64_STANDARD.decode(stored["data"][name].text()).unwrap_or_default();
    let is_known = verify_slices_are_equal(&field("sha256"), fingerprint(secret.as_bytes()).as_bytes()).is_ok();
    let problem = match String::from_utf8_lossy(&field("expiration")).parse::<Timestamp>() {
        Ok(expiry) if is_known && stored["type"] == JOIN_TOKEN_TYPE && now < expiry => return Ok(()),
        Ok(expiry) if is_known && stored["type"] == JOIN_TOKEN_TYPE => format!("expired at {expiry}"),
        _ => "is wrong, or has been deleted".to_owned(),
    };
    let message = format!("the join token {problem}; `skerry token create` makes a new one");
    Err(ApiError::new(StatusCode::UNAUTHORIZED, "Unauthorized", message))
}
