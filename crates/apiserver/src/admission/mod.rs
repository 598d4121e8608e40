//! The rules that need to see more of the cluster than the object itself.

mod classes;
mod definitions;
mod namespaces;
mod pods;
mod presets;
mod services;
mod token_volume;

use serde_json::Value;
use skerry_kinds::Change;
use skerry_store::Revision;
use tokio::sync::MutexGuard;

pub use services::ServiceAllocator;

use crate::auth::escalation;
use crate::call::Call;
use crate::catalog::{DEFINITIONS, Served};
use crate::error::Result;

/// Checks that a new object has a place, and completes it. Returns the keys and revisions in the
/// store that must still hold when it is committed.
pub fn admit_new(call: &Call, object: &mut Value) -> Result<Vec<(String, Revision)>> {
    let guards = namespaces::guard(call, object)?.into_iter().chain(definitions::guard(call)?).collect();
    match call.served().collection.name.as_str() {
        "pods" => pods::admit(call, object)?,
        "ingresses.networking.k8s.io" => classes::INGRESS_CLASS.fill(&call.cluster, object),
        "persistentvolumeclaims" => classes::STORAGE_CLASS.fill(&call.cluster, object),
        "virtualmachineinstances.kubevirt.io" => presets::admit(call, object)?,
        DEFINITIONS => definitions::check_name_is_free(call, object)?,
        _ => {}
    }
    Ok(guards)
}

/// Gives an object its share of what the cluster has only once. The lock must be held until the commit.
pub async fn allocate<'a>(call: &'a Call, new: &mut Value, old: Option<&Value>) -> Result<Option<MutexGuard<'a, ()>>> {
    if !call.served().is("", "services") {
        return Ok(None);
    }
    call.cluster.services.allocate(call.served(), new, old).await
}

/// Judges an object that is complete and valid.
pub fn validate(call: &Call, change: Change<'_>) -> Result<()> {
    if call.served().is("scheduling.k8s.io", "priorityclasses") {
        classes::check_single_default_priority(call, change.new)?;
    }
    escalation::check(call, change)
}

/// Refuses a deletion, or prepares the object for it.
pub fn admit_deletion(served: &Served, object: &mut Value) -> Result<()> {
    match served.collection.name.as_str() {
        "namespaces" => namespaces::terminate(served, object)?,
        DEFINITIONS => definitions::terminate(object),
        _ => {}
    }
    Ok(())
}

/// Whether something beside `metadata.finalizers` keeps a deleted object.
pub fn holds_deletion(served: &Served, object: &Value) -> bool {
    served.is("", "namespaces") && !object["spec"]["finalizers"].is_null()
}
