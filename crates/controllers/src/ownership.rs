//! Adoption and release: a controller owns exactly the objects that its selector matches.

use std::sync::Arc;

use skerry_reconcile::{Change, Informer, Key, Labels, Meta, Object, Projection, Resource};
use skerry_schema::selector::{LabelSelector, Operator};

use crate::action::{Action, Write};

pub struct Owner<'a> {
    pub resource: Resource,
    pub meta: &'a Meta,
    pub selector: &'a LabelSelector,
}

impl Owner<'_> {
    /// Releases those of `candidates` that no longer match, and adopts those that match and have no controller.
    pub fn claim<'a>(&self, resource: &Resource, candidates: impl Iterator<Item = &'a Meta>) -> Vec<Action> {
        self.claim_members(resource, candidates, &|_| true)
    }

    /// Like [`Owner::claim`], for an owner that asks more of a dependent than its labels.
    pub fn claim_members<'a>(
        &self,
        resource: &Resource,
        candidates: impl Iterator<Item = &'a Meta>,
        is_member: &dyn Fn(&Meta) -> bool,
    ) -> Vec<Action> {
        if self.meta.is_deleting() {
            return Vec::new();
        }
        let writes: Vec<_> = candidates.filter_map(|held| self.claim_one(resource, held, is_member(held))).collect();
        if writes.is_empty() {
            return Vec::new();
        }
        // An owner that was just deleted with the orphan policy must not take its dependents back.
        vec![Action::ConfirmAlive, Action::Concurrently(writes)]
    }

    fn claim_one(&self, resource: &Resource, candidate: &Meta, is_member: bool) -> Option<Write> {
        let matches = is_member && selects(self.selector, candidate);
        let adopt = matches && candidate.controller().is_none() && !candidate.is_deleting();
        let release = !matches && candidate.is_controlled_by(self.meta);
        (adopt || release).then(|| {
            let others = candidate.owner_references.iter().filter(|owner| owner.uid != self.meta.uid).cloned();
            let owners: Vec<_> = others.chain(adopt.then(|| self.resource.controller_reference(self.meta))).collect();
            Write::set_metadata(resource.clone(), candidate, "ownerReferences", owners)
        })
    }
}

/// The objects without a controller that a selector may match. The label index keeps this from scanning a namespace.
pub fn adoptable<T: Projection>(informer: &Informer<T>, namespace: &str, selector: &LabelSelector) -> Vec<Arc<T>> {
    let labels = match_labels(selector);
    if labels.is_empty() {
        return informer.uncontrolled(namespace);
    }
    let mut matching = informer.labelled(namespace, &labels);
    matching.retain(|object| object.meta().controller().is_none());
    matching
}

/// The labels that every object which the selector matches has.
pub fn match_labels(selector: &LabelSelector) -> Labels {
    let equalities = selector.requirements().iter().filter(|requirement| requirement.operator() == Operator::Equals);
    equalities.filter_map(|equal| Some((equal.key(), equal.values().first()?.as_str()))).collect()
}

/// An empty selector selects nothing here, so that it can never seize a whole namespace.
pub fn selects(selector: &LabelSelector, object: &Meta) -> bool {
    !selector.is_empty() && selector.matches(|key| object.labels.get(key))
}

/// The object's metadata, if this change may have made it adoptable.
pub fn newly_adoptable<'a, T: Object>(change: &Change<'a, T>) -> Option<&'a Meta> {
    let new = change.new?.meta();
    let changed = change.old.map(Object::meta).is_none_or(|old| old.labels != new.labels || old.controller().is_some());
    (changed && new.controller().is_none()).then_some(new)
}

/// The owners that a change to a dependent concerns: those that controlled it, and those that may now adopt it.
pub fn concerned<T: Object, O: Projection>(
    change: &Change<'_, T>,
    owners: &Informer<O>,
    selector: impl Fn(&O) -> &LabelSelector,
) -> Vec<Key> {
    let revisions = change.old.into_iter().chain(change.new);
    let mut keys: Vec<_> = revisions.filter_map(|held| held.meta().controller_key(&O::RESOURCE.kind)).collect();
    if let Some(orphan) = newly_adoptable(change) {
        let neighbours = owners.in_namespace(&orphan.namespace);
        keys.extend(neighbours.iter().filter(|owner| selects(selector(owner), orphan)).map(|owner| owner.meta().key()));
    }
    keys
}
