//! OpenAPI documents. Each is made when it is first asked for, a piece at a time, and kept compressed.

mod custom;
mod definitions;
mod operations;
mod parameters;
mod protobuf;
#[cfg(test)]
mod tests;
mod v2;
mod v3;

use std::io::{self, Write};
use std::sync::{Arc, OnceLock};

use http::HeaderMap;
use serde::Serializer;
use serde_json::{Value, json};

use crate::KUBERNETES_VERSION;
use crate::catalog::Catalog;
use crate::error::{ApiError, Result};
use crate::wire::{Document, Encoding, accepted};

const JSON: &str = "application/json";

/// The two forms of `/openapi/v2`, for one state of the catalog.
#[derive(Clone, Default)]
pub struct V2 {
    json: Arc<OnceLock<Document>>,
    protobuf: Arc<OnceLock<Document>>,
}

/// The document at `/openapi/PATH`.
pub async fn document(catalog: Arc<Catalog>, path: &[&str], headers: &HeaderMap) -> Result<Document> {
    let (group, version) = match path {
        ["v2"] => return v2_document(catalog, headers).await,
        ["v3"] => return Ok(v3::index(&catalog)),
        ["v3", "api", version] => ("", version),
        ["v3", "apis", group, version] if !group.is_empty() => (*group, version),
        _ => return Err(ApiError::no_such_route()),
    };
    let served = catalog.group_version(group, version).ok_or_else(ApiError::no_such_route)?.clone();
    let group = group.to_owned();
    cached(served.openapi.clone(), JSON, move |out| v3::write(out, &group, &served)).await
}

async fn v2_document(catalog: Arc<Catalog>, headers: &HeaderMap) -> Result<Document> {
    let wants_protobuf = accepted(headers).iter().find_map(|clause| match clause.media_type {
        protobuf::MEDIA_TYPE | protobuf::REQUESTED_MEDIA_TYPE => Some(true),
        _ => (clause.encoding() == Some(Encoding::Json)).then_some(false),
    });
    let forms = catalog.openapi_v2.clone();
    match wants_protobuf {
        Some(true) => cached(forms.protobuf, protobuf::MEDIA_TYPE, move |out| v2::write_protobuf(out, &catalog)).await,
        Some(false) => cached(forms.json, JSON, move |out| v2::write_json(out, &catalog)).await,
        None => Err(ApiError::not_acceptable(&[JSON, protobuf::MEDIA_TYPE])),
    }
}

async fn cached(
    slot: Arc<OnceLock<Document>>,
    content_type: &'static str,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static,
) -> Result<Document> {
    /// One at a time, so that a burst of clients costs the threads and the memory of one.
    static TURN: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    if let Some(document) = slot.get() {
        return Ok(document.clone());
    }
    let turn = TURN.lock().await;
    let making = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        if let Some(document) = slot.get() {
            return Ok(document.clone());
        }
        Document::compressed(content_type, write).map(|document| slot.get_or_init(|| document).clone())
    });
    making.await.map_err(ApiError::internal)?.map_err(ApiError::internal)
}

/// `api/v1`, or `apis/apps/v1`.
fn root(group: &str, version: &str) -> String {
    if group.is_empty() { format!("api/{version}") } else { format!("apis/{group}/{version}") }
}

fn info() -> Value {
    json!({"title": "Skerry", "version": KUBERNETES_VERSION})
}

/// Writes a JSON object while holding only one of its entries.
fn write_object(out: &mut dyn Write, entries: impl Iterator<Item = (String, Value)>) -> io::Result<()> {
    Ok(serde_json::Serializer::new(out).collect_map(entries)?)
}
