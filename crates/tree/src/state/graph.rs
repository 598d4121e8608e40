//! Every watched object, and who owns whom.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::{HashMap, HashSet};

use super::postings::{ById, Postings};
use crate::{LiveObject, ObjectId, object::Amounts};

pub type Held<'g> = &'g Arc<LiveObject>;

#[derive(Default)]
pub struct Graph {
    objects: BTreeSet<ById>,
    by_handle: Postings,
    by_parent_handle: Postings,
    by_claimant: Postings,
    /// By namespace, the objects with neither an owner nor an existing Application.
    strays: Postings,
    /// The instance names of the Applications that exist, declared yet or not.
    applications: HashSet<Arc<str>>,
    /// By node, the requests of its unfinished pods.
    requested: HashMap<Arc<str>, Amounts>,
}

impl Graph {
    pub fn get(&self, id: &ObjectId) -> Option<Held<'_>> {
        self.objects.get(id).map(|held| &held.0)
    }

    pub fn of_kind<'g>(&'g self, group: &'g str, kind: &'g str) -> impl Iterator<Item = Held<'g>> {
        let following = self.objects.range(ObjectId::new(group, kind, "", "")..);
        following.map(|held| &held.0).take_while(move |object| object.id.is(group, kind))
    }

    /// The objects whose tracking annotation has this application, copied ones included.
    pub fn claimed<'g>(&'g self, instance: &Arc<str>) -> impl Iterator<Item = Held<'g>> + use<'g> {
        self.by_claimant.find(instance)
    }

    pub fn tracked<'g>(&'g self, instance: &Arc<str>) -> impl Iterator<Item = Held<'g>> + use<'g> {
        self.claimed(instance).filter(|object| object.instance.is_some())
    }

    pub fn strays<'g>(&'g self, namespace: &Arc<str>) -> impl Iterator<Item = Held<'g>> + use<'g> {
        self.strays.find(namespace)
    }

    pub fn is_stray(&self, object: &LiveObject) -> bool {
        !object.id.namespace.is_empty() && object.owners().next().is_none() && !self.has_application(object)
    }

    pub fn has_application(&self, object: &LiveObject) -> bool {
        object.claimant().is_some_and(|instance| self.applications.contains(&instance))
    }

    pub fn requested_on(&self, node: &str) -> Amounts {
        self.requested.get(node).copied().unwrap_or_default()
    }

    pub fn parents<'g>(&'g self, child: &'g LiveObject) -> impl Iterator<Item = Held<'g>> {
        child.parent_handles().flat_map(move |handle| self.parents_by(handle, child))
    }

    pub fn parents_by<'g>(
        &'g self,
        handle: &Arc<str>,
        child: &'g LiveObject,
    ) -> impl Iterator<Item = Held<'g>> + use<'g> {
        self.by_handle.find(handle).filter(move |parent| may_own(parent, child))
    }

    pub fn children<'g>(&'g self, parent: &'g LiveObject) -> impl Iterator<Item = Held<'g>> {
        let naming = parent.handles().flat_map(|handle| self.by_parent_handle.find(handle));
        naming.filter(move |child| may_own(parent, child))
    }

    /// Files an object, or takes it out again.
    pub fn set(&mut self, object: &Arc<LiveObject>, filed: bool) {
        if filed {
            self.objects.replace(ById(object.clone()));
        } else {
            self.objects.remove(&object.id);
        }
        object.handles().for_each(|handle| self.by_handle.set(handle, object, filed));
        object.parent_handles().for_each(|handle| self.by_parent_handle.set(handle, object, filed));
        if let Some(claimant) = object.claimant() {
            self.by_claimant.set(&claimant, object, filed);
        }
        self.strays.set(&object.id.namespace, object, filed && self.is_stray(object));
        if let Some(placement) = object.placement() {
            let (sum, held) = (self.requested.remove(&placement.node).unwrap_or_default(), placement.held());
            let sum = if filed { sum.plus(held) } else { sum.minus(held) };
            self.requested.extend((sum != Amounts::default()).then(|| (placement.node.clone(), sum)));
        }
    }

    /// Notes that an Application has come or gone, which decides whether its objects are strays.
    pub fn set_application(&mut self, instance: &Arc<str>, exists: bool) {
        if exists {
            self.applications.insert(instance.clone());
        } else {
            self.applications.remove(instance);
        }
        for object in self.by_claimant.find(instance) {
            self.strays.set(&object.id.namespace, object, self.is_stray(object));
        }
    }
}

/// An ownerReference cannot reach into another namespace.
fn may_own(parent: &LiveObject, child: &LiveObject) -> bool {
    parent.id.namespace.is_empty() || parent.id.namespace == child.id.namespace
}

/// What can be reached from `starts`, once each. It keeps its own stack, so neither a cycle nor a chain can hurt.
pub fn reachable<'g, Next: Iterator<Item = Held<'g>>>(
    starts: impl Iterator<Item = Held<'g>>,
    next: impl Fn(Held<'g>) -> Next,
) -> Vec<Held<'g>> {
    let (mut pending, mut seen, mut found) = (Vec::from_iter(starts), HashSet::default(), Vec::new());
    while let Some(object) = pending.pop() {
        if seen.insert(Arc::as_ptr(object)) {
            pending.extend(next(object));
            found.push(object);
        }
    }
    found
}
