//! The rules that need to see more of the cluster than the object itself.

mod classes;
mod definitions;
mod namespaces;
mod node_writes;
mod pod_ranges;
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
use crate::subresources::virt::migration;

/// What must hold until an object's share is committed.
#[derive(Default)]
pub struct Allocation<'a> {
    /// Fails the commit if another server has allocated meanwhile.
    pub guard: Option<(String, Revision)>,
    /// Spares the writers of this server that race.
    _turn: Option<MutexGuard<'a, ()>>,
}

/// Checks that a new object has a place, and completes it. Returns the keys and revisions in the
/// store that must still hold when it is committed.
pub fn admit_new(call: &Call, object: &mut Value) -> Result<Vec<(String, Revision)>> {
    let guards = namespaces::guard(call, object)?.into_iter().chain(definitions::guard(call)?).collect();
    match call.served().collection.name.as_str() {
        "pods" => pods::admit(call, object)?,
        "ingresses.networking.k8s.io" => classes::INGRESS_CLASS.fill(&call.cluster, object),
        "persistentvolumeclaims" => classes::STORAGE_CLASS.fill(&call.cluster, object),
        "virtualmachineinstances.kubevirt.io" => presets::admit(call, object)?,
        "virtualmachineinstancemigrations.kubevirt.io" => migration::admit(call, object)?,
        DEFINITIONS => definitions::check_name_is_free(call, object)?,
        _ => {}
    }
    Ok(guards)
}

/// Gives an object its share of what the cluster has only once.
pub async fn allocate<'a>(call: &'a Call, new: &mut Value, old: Option<&Value>) -> Result<Allocation<'a>> {
    match call.served().collection.name.as_str() {
        "services" => call.cluster.services.allocate(call.served(), new, old).await,
        "nodes" => pod_ranges::allocate(call, new, old),
        _ => Ok(Allocation::default()),
    }
}

/// Judges an object that is complete and valid.
pub fn validate(call: &Call, change: Change<'_>) -> Result<()> {
    if call.served().is("scheduling.k8s.io", "priorityclasses") {
        classes::check_single_default_priority(call, change.new)?;
    }
    node_writes::check(call, change)?;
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
