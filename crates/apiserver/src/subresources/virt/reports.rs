//! KubeVirt's `version` and `healthz`. Their paths look like those of resources, but they are authorised as discovery is.

use std::sync::atomic::Ordering;

use http::StatusCode;
use serde_json::{Value, json};

use super::{GROUP, OWN_GROUP};
use crate::cluster::Cluster;
use crate::wire::{Response, response};
use crate::{KUBERNETES_VERSION, version};

/// The release of KubeVirt that clients may expect.
const KUBEVIRT_VERSION: &str = concat!("v1.9.0+skerry.", env!("CARGO_PKG_VERSION"));

pub fn find(path: &str) -> Option<fn(&Cluster) -> Response> {
    let (group, rest) = path.strip_prefix("/apis/")?.split_once('/')?;
    match (group, rest.split_once('/')?) {
        (GROUP, ("v1" | "v1alpha2", "version")) => Some(|_| version::respond(KUBEVIRT_VERSION)),
        (GROUP | OWN_GROUP, ("v1" | "v1alpha2", "healthz")) => Some(health),
        _ => None,
    }
}

fn health(cluster: &Cluster) -> Response {
    let answer = |code, api: Value| response(code, "application/json", json!({"apiserver": api}).to_string());
    let failed = |why: &str| answer(StatusCode::INTERNAL_SERVER_ERROR, json!({"connectivity": "failed", "error": why}));
    if cluster.is_store_failing.load(Ordering::Relaxed) {
        failed("the last write to the store failed")
    } else if !cluster.is_ready.load(Ordering::Relaxed) {
        failed("the server is starting")
    } else {
        answer(StatusCode::OK, json!({"connectivity": "ok", "version": version::info(KUBERNETES_VERSION)}))
    }
}
