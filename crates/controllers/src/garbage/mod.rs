//! Deletes objects whose owners are gone, and carries out foreground and orphaning deletions.
//!
//! There is no graph of its own: the informers' indexes by owner uid are the edges.

mod plan;
#[cfg(test)]
mod tests;

use std::{fmt, sync::Arc};

use foldhash::HashSet;
use parking_lot::Mutex;
use plan::{FOREGROUND, Item, ORPHAN, Observed, OwnerState, is_finalizing};
use skerry_reconcile::{AnyInformer, Api, Change, Key, Meta, Object, OwnerReference, Queue, Resource};

use crate::{
    CONCURRENCY, Context,
    executor::{Error, Executor, Subject},
    inventory::{Inventory, Kind},
};

const REMEMBERED_OWNERS: usize = 1024;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Target {
    key: Key,
    resource: Resource,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.resource.kind, self.key)
    }
}

struct Collector {
    api: Api,
    inventory: Arc<Inventory>,
    /// Owners that a live read did not find. A uid never comes back, so their other dependents need no read.
    gone: Mutex<HashSet<(Target, Arc<str>)>>,
    /// The uids of owners whose deletion a watch reported. Their kind may be withdrawn before a read could confirm it.
    deleted: Mutex<HashSet<Arc<str>>>,
    queue: Queue<Target>,
    executor: Executor,
}

pub async fn run(context: &Context, inventory: Arc<Inventory>) {
    let collector = Arc::new(Collector {
        api: context.api.clone(),
        inventory,
        gone: Mutex::default(),
        deleted: Mutex::default(),
        queue: Queue::default(),
        executor: Executor::new(context, "garbage-collector-controller"),
    });
    let this = collector.clone();
    tokio::join!(
        collector.inventory.subscribe(Arc::new(move |kind, change| this.changed(kind, &change))),
        collector.queue.run("collection of", CONCURRENCY, |target| collector.clone().reconcile(target)),
    );
}

impl Collector {
    fn changed(&self, kind: &Kind, change: &Change<'_, dyn Object>) {
        let (old, new) = (change.old.map(Object::meta), change.new.map(Object::meta));
        let kinds = self.inventory.kinds();
        let reowned = old.map(|old| &old.owner_references) != new.map(|new| &new.owner_references);
        let began = |finalizer| {
            new.is_some_and(|new| is_finalizing(new, finalizer))
                && !old.is_some_and(|old| is_finalizing(old, finalizer))
        };
        if let Some(new) = new {
            let doubtful = |owner| cached_owner(&kinds, new, owner).is_none_or(|(_, owner)| owner.meta().is_deleting());
            if began(ORPHAN) || began(FOREGROUND) || (reowned && new.owner_references.iter().any(doubtful)) {
                self.add(kind, new);
            }
        }
        if new.is_none() || began(FOREGROUND) {
            let mut dependents = dependents(&kinds, change.object.meta()).peekable();
            if new.is_none() && dependents.peek().is_some() {
                self.note_deletion(&kinds, change.object.meta());
            }
            dependents.for_each(|(kind, dependent)| self.add(kind, dependent.meta()));
        }
        if let Some(old) = old.filter(|_| reowned) {
            let owners = old.owner_references.iter().filter_map(|owner| cached_owner(&kinds, old, owner));
            owners
                .filter(|(_, owner)| owner.meta().is_deleting())
                .for_each(|(kind, owner)| self.add(kind, owner.meta()));
        }
    }

    fn note_deletion(&self, kinds: &[Arc<Kind>], owner: &Meta) {
        let mut deleted = self.deleted.lock();
        // Sweeping only when the set is about to grow keeps the cost of each deletion constant.
        if deleted.len() >= deleted.capacity().max(REMEMBERED_OWNERS) {
            let informers = || kinds.iter().filter_map(|kind| kind.informer.as_ref());
            deleted.retain(|uid| informers().any(|informer| !informer.owned_by(uid).is_empty()));
            let left = deleted.len();
            deleted.reserve(left);
        }
        deleted.insert(owner.uid.clone());
    }

    fn add(&self, kind: &Kind, object: &Meta) {
        self.queue.add(Target { key: object.key(), resource: kind.served.resource.clone() });
    }

    async fn reconcile(self: Arc<Self>, target: Target) -> Result<(), Error> {
        let kinds = self.inventory.kinds();
        let kind = kinds.iter().find(|kind| kind.served.resource == target.resource);
        let Some(object) = kind.and_then(|kind| kind.informer.as_ref()?.get(&target.key)) else { return Ok(()) };
        let meta = object.meta();
        let mut owners = Vec::new();
        if !meta.is_deleting() {
            for owner in &meta.owner_references {
                owners.push(self.owner_state(&kinds, meta, owner).await?);
            }
        }
        let needs_dependents = meta.is_deleting() || owners.contains(&OwnerState::Waiting);
        if needs_dependents && !kinds.iter().filter_map(|kind| kind.informer.as_ref()).all(AnyInformer::is_synced) {
            return Err(Error::StaleCache);
        }
        let found: Vec<_> = if needs_dependents { dependents(&kinds, meta).collect() } else { Vec::new() };
        let dependents =
            found.iter().map(|(kind, object)| Item { resource: &kind.served.resource, meta: object.meta() }).collect();
        let actions = plan::plan(&Observed { item: Item { resource: &target.resource, meta }, owners, dependents });
        let recheck = |delay| self.queue.add_after(target.clone(), delay);
        self.executor.execute(&Subject { resource: target.resource.clone(), meta, recheck: &recheck }, actions).await
    }

    /// The cache may say that an owner is present. Anything that leads to a deletion needs a live read, or a watch that
    /// saw the owner go.
    async fn owner_state(
        &self,
        kinds: &[Arc<Kind>],
        dependent: &Meta,
        owner: &OwnerReference,
    ) -> Result<OwnerState, Error> {
        if cached_owner(kinds, dependent, owner).is_some_and(|(_, held)| !is_finalizing(held.meta(), FOREGROUND)) {
            return Ok(OwnerState::Present);
        }
        if self.deleted.lock().contains(&owner.uid) {
            return Ok(OwnerState::Gone);
        }
        let Some((kind, key)) = locate(kinds, dependent, owner) else { return Ok(OwnerState::Unknown) };
        if kind.served.namespaced && key.namespace.is_empty() {
            return Ok(OwnerState::OutOfReach);
        }
        let sought = (Target { key, resource: kind.served.resource.clone() }, owner.uid.clone());
        if self.gone.lock().contains(&sought) {
            return Ok(OwnerState::Gone);
        }
        let live = match self.api.get(&sought.0.resource, &sought.0.key).await {
            Ok(reply) => Some(reply.meta()?),
            Err(error) if error.is_object_not_found() => None,
            Err(error) => return Err(error.into()),
        };
        if let Some(live) = live.filter(|live| live.uid == owner.uid) {
            return Ok(OwnerState::of(&live));
        }
        let mut gone = self.gone.lock();
        if gone.len() >= REMEMBERED_OWNERS {
            gone.clear();
        }
        gone.insert(sought);
        Ok(OwnerState::Gone)
    }
}

fn locate<'a>(kinds: &'a [Arc<Kind>], dependent: &Meta, owner: &OwnerReference) -> Option<(&'a Kind, Key)> {
    let kind = kinds.iter().find(|kind| kind.served.is_named_by(owner))?;
    let namespace = if kind.served.namespaced { dependent.namespace.clone() } else { Arc::default() };
    Some((kind, Key { namespace, name: owner.name.clone() }))
}

fn cached_owner<'a>(
    kinds: &'a [Arc<Kind>],
    dependent: &Meta,
    owner: &OwnerReference,
) -> Option<(&'a Kind, Arc<dyn Object>)> {
    let (kind, key) = locate(kinds, dependent, owner)?;
    Some((kind, kind.informer.as_ref()?.get(&key).filter(|held| held.meta().uid == owner.uid)?))
}

/// A namespaced object owns only within its namespace.
fn dependents<'a>(kinds: &'a [Arc<Kind>], owner: &'a Meta) -> impl Iterator<Item = (&'a Kind, Arc<dyn Object>)> {
    let owned = kinds.iter().flat_map(|kind| {
        kind.informer.iter().flat_map(|informer| informer.owned_by(&owner.uid)).map(|object| (&**kind, object))
    });
    owned.filter(|(_, object)| owner.namespace.is_empty() || object.meta().namespace == owner.namespace)
}
