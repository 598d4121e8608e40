use serde_json::json;
use skerry_reconcile::{Event, Meta, OwnerReference, Resource};

use crate::action::{Action, Write};

pub const ORPHAN: &str = "orphan";
pub const FOREGROUND: &str = "foregroundDeletion";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OwnerState {
    Present,
    /// It is being deleted in the foreground.
    Waiting,
    /// A watch saw it go, or a live read did not find its uid.
    Gone,
    /// Its kind is not served, so nothing can be said.
    Unknown,
    /// It is namespaced and its dependent is not.
    OutOfReach,
}

impl OwnerState {
    pub fn of(owner: &Meta) -> Self {
        if is_finalizing(owner, FOREGROUND) { Self::Waiting } else { Self::Present }
    }

    fn lets_go(self) -> bool {
        matches!(self, Self::Waiting | Self::Gone)
    }
}

pub fn is_finalizing(object: &Meta, finalizer: &str) -> bool {
    object.is_deleting() && object.has_finalizer(finalizer)
}

#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub resource: &'a Resource,
    pub meta: &'a Meta,
}

pub struct Observed<'a> {
    pub item: Item<'a>,
    /// One for each of its ownerReferences, unless it is being deleted.
    pub owners: Vec<OwnerState>,
    pub dependents: Vec<Item<'a>>,
}

pub fn plan(observed: &Observed<'_>) -> Vec<Action> {
    let Observed { item, dependents, .. } = observed;
    if is_finalizing(item.meta, ORPHAN) {
        let released = dependents.iter().map(|dependent| {
            dependent
                .set_owners(dependent.meta.owner_references.iter().filter(|owner| owner.uid != item.meta.uid).cloned())
        });
        return vec![Action::Concurrently(released.collect()), item.remove_finalizer(ORPHAN)];
    }
    if is_finalizing(item.meta, FOREGROUND) {
        let mut references = dependents.iter().flat_map(|dependent| &dependent.meta.owner_references);
        let blocked = references.any(|owner| owner.uid == item.meta.uid && owner.block_owner_deletion == Some(true));
        return if blocked { Vec::new() } else { vec![item.remove_finalizer(FOREGROUND)] };
    }
    if item.meta.is_deleting() { Vec::new() } else { collect(observed).into_iter().collect() }
}

/// Deletes an object that no owner holds any longer.
fn collect(Observed { item, owners, dependents }: &Observed<'_>) -> Option<Action> {
    let references = || item.meta.owner_references.iter().zip(owners);
    if let Some((owner, _)) = references().find(|(_, state)| **state == OwnerState::OutOfReach) {
        let message =
            format!("a cluster-scoped object cannot be owned by the namespaced {} {}", owner.kind, owner.name);
        return Some(Action::Record(Event::warning("OwnerRefInvalidNamespace", message)));
    }
    if !owners.iter().any(|state| state.lets_go()) {
        return None;
    }
    if !owners.iter().all(|state| state.lets_go()) {
        let holding = references().filter(|(_, state)| !state.lets_go()).map(|(owner, _)| owner.clone());
        return Some(item.set_owners(holding).into());
    }
    if !owners.contains(&OwnerState::Waiting) || dependents.is_empty() {
        return Some(item.delete(item.own_policy()));
    }
    // A dependent that already waits may be waiting for this very object: a cycle, which would never end.
    let blocks = references().any(|(owner, _)| owner.block_owner_deletion == Some(true));
    if blocks && dependents.iter().any(|dependent| is_finalizing(dependent.meta, FOREGROUND)) {
        let unblocked =
            references().map(|(owner, _)| OwnerReference { block_owner_deletion: Some(false), ..owner.clone() });
        return Some(item.set_owners(unblocked).into());
    }
    Some(item.delete("Foreground"))
}

impl Item<'_> {
    fn own_policy(&self) -> &'static str {
        match (self.meta.has_finalizer(ORPHAN), self.meta.has_finalizer(FOREGROUND)) {
            (true, _) => "Orphan",
            (false, true) => "Foreground",
            (false, false) => "Background",
        }
    }

    /// Only the observed revision: a later one may have been orphaned or adopted.
    fn delete(&self, policy: &str) -> Action {
        let preconditions = json!({"resourceVersion": self.meta.resource_version.to_string()});
        let options = json!({"propagationPolicy": policy, "preconditions": preconditions});
        Write::delete_with(self.resource.clone(), self.meta, options).into()
    }

    fn set_owners(&self, owners: impl Iterator<Item = OwnerReference>) -> Write {
        Write::set_metadata(self.resource.clone(), self.meta, "ownerReferences", owners.collect::<Vec<_>>())
    }

    fn remove_finalizer(&self, finalizer: &str) -> Action {
        Write::remove_finalizer(self.resource.clone(), self.meta, finalizer).into()
    }
}
