//! CustomResourceDefinitions: they cannot replace built-in kinds, and they outlast their objects.

use jiff::Timestamp;
use serde_json::Value;
use skerry_kinds::argo;
use skerry_store::Revision;

use crate::call::Call;
use crate::catalog::{DEFINITIONS, Definition};
use crate::error::{ApiError, Result};
use crate::value::{ValueExt, format_time};

/// For a custom resource, its definition's key and revision: no object may slip in behind that one's deletion.
pub fn guard(call: &Call) -> Result<Option<(String, Revision)>> {
    let Some(name) = call.served().definition.as_ref().map(|definition| definition.name()) else { return Ok(None) };
    let definitions = call.cluster.cache.collection(DEFINITIONS);
    let current = definitions.get(name).ok_or_else(ApiError::no_such_route)?;
    if current.typed::<Definition>().is_some_and(|definition| definition.metadata.deletion_timestamp.is_some()) {
        return Err(ApiError::forbidden(
            call.subject(),
            "create not allowed while custom resource definition is terminating",
        ));
    }
    Ok(Some((definitions.store_key(name), current.revision)))
}

pub fn check_name_is_free(call: &Call, definition: &Value) -> Result<()> {
    let name = definition["metadata"]["name"].text();
    if !call.cluster.catalog.builtin.has_resource(name) {
        return Ok(());
    }
    // Charts that only use Argo CD often bring its definitions along, and should still install.
    if ![argo::APPLICATIONS, argo::PROJECTS].contains(&name) {
        return Err(ApiError::forbidden(call.served().subject(name), "that resource is built in"));
    }
    call.warnings.add(format!(
        "{name} is built into Skerry, so this definition has no effect; to run Argo CD itself, start the server with \
         --disable applications"
    ));
    Ok(())
}

pub fn terminate(definition: &mut Value) {
    if definition["metadata"]["deletionTimestamp"].is_null() {
        skerry_custom::mark_terminating(definition, &format_time(Timestamp::now()));
    }
}
