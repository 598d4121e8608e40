//! The objects and the applications, and what a change to one means for the other. No I/O.

mod graph;
mod hosts;
mod postings;
mod scopes;
mod view;

use std::sync::Arc;

use foldhash::HashSet;
use graph::{Graph, Held, reachable};
pub use scopes::Scope;
use scopes::Scopes;
use skerry_reconcile::Key;
pub use view::Summary;

use crate::{LiveObject, ObjectId};

#[derive(Default)]
pub struct State {
    pub graph: Graph,
    pub scopes: Scopes,
    /// The labels of a Node that its host shows.
    pub node_labels: Vec<String>,
}

/// Who must hear of a change.
#[derive(Default)]
pub struct Impact {
    /// The applications whose trees may differ.
    pub trees: HashSet<Key>,
    /// Whether their summaries may differ too.
    pub summaries: bool,
    /// The applications with a root that needs another look.
    pub roots: HashSet<Key>,
    /// The nodes whose capacity, description or load differs.
    pub hosts: Vec<Arc<str>>,
}

impl State {
    /// Replaces, adds or removes the object with this id.
    pub fn apply(&mut self, id: &ObjectId, new: Option<&Arc<LiveObject>>) -> Impact {
        let old = self.graph.get(id).cloned();
        let (old, mut impact) = (old.as_ref(), Impact::default());
        let both = old.zip(new).filter(|(old, new)| old.meta.uid == new.meta.uid && old.resource == new.resource);
        if both.is_some_and(|(old, new)| old.meta.resource_version == new.meta.resource_version) {
            return impact;
        }
        let versions = || old.into_iter().chain(new);
        impact.summaries = !both.is_some_and(|(old, new)| counts_alike(old, new));
        if !both.is_some_and(|(old, new)| old.fingerprint == new.fingerprint && old.health == new.health) {
            impact.roots.extend(versions().flat_map(|object| self.scopes.rooted_at(object)).cloned());
        }
        if !both.is_some_and(|(old, new)| old.placement() == new.placement() && old.machine() == new.machine()) {
            impact.hosts.extend(versions().filter_map(|object| host(object)).cloned());
        }
        if let Some(old) = old {
            self.note_trees(old, &mut impact);
            self.graph.set(old, false);
        }
        if let Some(new) = new {
            self.graph.set(new, true);
            self.note_trees(new, &mut impact);
        }
        if let Some(instance) = id.as_instance().filter(|_| old.is_some() != new.is_some()) {
            self.graph.set_application(&instance, new.is_some());
            let namespaces: HashSet<_> = self.graph.claimed(&instance).map(|object| &object.id.namespace).collect();
            impact.trees.extend(namespaces.into_iter().flat_map(|name| self.scopes.monitoring(name)).cloned());
        }
        impact
    }

    /// Finds the trees that show an object by climbing its owners, so the cost is its depth and not the cluster's size.
    fn note_trees(&self, object: Held<'_>, impact: &mut Impact) {
        // A child shows its parents, even in a tree that they are not part of.
        let children = impact.summaries.then(|| self.graph.children(object)).into_iter().flatten();
        for ancestor in reachable(children.chain([object]), |child| self.graph.parents(child)) {
            impact.trees.extend(self.scopes.rooted_at(ancestor).cloned());
            if self.graph.is_stray(ancestor) {
                impact.trees.extend(self.scopes.monitoring(&ancestor.id.namespace).iter().cloned());
            }
        }
    }
}

/// Whether two states of an object have the same place in every tree, and add the same to its summary.
fn counts_alike(old: &LiveObject, new: &LiveObject) -> bool {
    old.handles().eq(new.handles())
        && old.parent_handles().eq(new.parent_handles())
        && (old.instance == new.instance && old.claimant() == new.claimant())
        && (old.images() == new.images() && old.external_urls() == new.external_urls())
}

fn host(object: &LiveObject) -> Option<&Arc<str>> {
    object.placement().map(|placement| &placement.node).or(object.machine().map(|_| &object.id.name))
}
