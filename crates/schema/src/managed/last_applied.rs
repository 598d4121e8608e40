//! The annotation of client-side `kubectl apply`, which lets users move to server-side apply and back.

use serde_json::{Map, Value};

use super::Writer;
use super::diff::Diff;
use super::merge::claims;
use super::set::FieldSet;
use super::shape::Shape;
use crate::codec;

/// The only manager that the annotation concerns.
pub const KUBECTL: &str = "kubectl";
const ANNOTATION: &str = "kubectl.kubernetes.io/last-applied-configuration";
const MAX_ANNOTATION_BYTES: usize = 256 << 10;

/// The fields that still have the value that a client-side apply gave them. They change hands without a conflict.
pub fn unchanged_fields(shape: Shape<'_>, live: &Value, writer: &Writer<'_>) -> Option<FieldSet> {
    let text = live["metadata"]["annotations"][ANNOTATION].as_str()?;
    let applied = codec::json::decode(text.as_bytes()).ok()?.value;
    if applied["apiVersion"] != writer.api_version {
        return None;
    }
    let (mut fields, since) = (claims(shape, &applied).ok()?, Diff::between(shape, &applied, live));
    fields.subtract(&since.changed);
    fields.subtract(&since.removed);
    Some(fields)
}

/// Brings the annotation up to date if the object has one, and drops it if it would no longer fit.
pub fn refresh(object: &mut Value, config: &Value) {
    let Some(annotations) = annotations_of(object).filter(|annotations| annotations.contains_key(ANNOTATION)) else {
        return;
    };
    let mut config = config.clone();
    if let Some(own) = annotations_of(&mut config) {
        own.remove(ANNOTATION);
    }
    annotations.insert(ANNOTATION.to_owned(), format!("{config}\n").into());
    let bytes: usize = annotations.iter().map(|(key, value)| key.len() + value.as_str().map_or(0, str::len)).sum();
    if bytes > MAX_ANNOTATION_BYTES {
        annotations.remove(ANNOTATION);
    }
}

fn annotations_of(object: &mut Value) -> Option<&mut Map<String, Value>> {
    object.pointer_mut("/metadata/annotations")?.as_object_mut()
}
