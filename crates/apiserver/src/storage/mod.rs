//! The cluster in memory. It follows the store, so it holds only what is durable.

mod collection;
mod object;
mod outline;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use itertools::Itertools;
use parking_lot::Mutex;
use skerry_store::{Change, Follower, Revision, Snapshot};
use tokio::sync::watch;

pub use collection::{Collection, Event, Span};
pub use object::{Index, Object, Parts, write_json};

/// How far back watches can resume and pages can continue, whichever limit is reached first.
const HISTORY_BYTES: usize = 24 << 20;
const HISTORY_AGE: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Cache {
    collections: Mutex<HashMap<String, Arc<Collection>>>,
    revision: Arc<AtomicU64>,
    /// The revision of the snapshot, before which there is no history.
    first_revision: AtomicU64,
    ledger: Mutex<Ledger>,
    reloads: watch::Sender<()>,
}

/// Every remembered change of every collection, oldest first.
#[derive(Default)]
struct Ledger {
    entries: VecDeque<(Arc<Collection>, usize, Instant)>,
    bytes: usize,
}

/// The key of an object in its collection.
pub fn object_key(namespace: &str, name: &str) -> String {
    if namespace.is_empty() { name.to_owned() } else { format!("{namespace}/{name}") }
}

impl Cache {
    /// The collection called `plural.group`, which is empty if nothing was ever stored in it.
    pub fn collection(&self, name: &str) -> Arc<Collection> {
        let mut collections = self.collections.lock();
        if let Some(known) = collections.get(name) {
            return known.clone();
        }
        let created = Collection::new(name, self.revision.clone(), self.first_revision.load(Ordering::Acquire));
        collections.entry(name.to_owned()).or_insert(Arc::new(created)).clone()
    }

    /// The number of objects in each collection that has any.
    pub fn counts(&self) -> Vec<(String, usize)> {
        let collections = self.all();
        let counts =
            collections.iter().map(|collection| (collection.name.clone(), collection.list(&Span::ALL).0.len()));
        counts.filter(|(_, count)| *count > 0).collect()
    }

    /// Everything, as of one revision.
    pub fn dump(&self) -> Snapshot {
        let (_no_changes, mut entries) = (self.ledger.lock(), std::collections::BTreeMap::new());
        for collection in self.all() {
            let objects = collection.list(&Span::ALL).0;
            entries.extend(objects.iter().map(|object| (collection.store_key(&object.key), object.stored().clone())));
        }
        Snapshot { revision: self.revision(), entries }
    }

    /// Ticks when the contents have been replaced.
    pub fn reloads(&self) -> watch::Receiver<()> {
        self.reloads.subscribe()
    }

    fn all(&self) -> Vec<Arc<Collection>> {
        self.collections.lock().values().cloned().collect()
    }

    pub fn revision(&self) -> Revision {
        self.revision.load(Ordering::Acquire)
    }
}

impl Follower for Cache {
    fn snapshot(&self, revision: Revision, entries: Vec<Change>) {
        let mut ledger = self.ledger.lock();
        *ledger = Ledger::default();
        self.first_revision.store(revision, Ordering::Release);
        let objects = entries.into_iter().filter_map(|entry| {
            let (collection, key) = entry.key.split_once('/')?;
            Some((self.collection(collection).name.clone(), Object::new(key.into(), entry.revision, entry.value?)))
        });
        let (mut objects, collections) = (objects.into_group_map(), self.all());
        for collection in &collections {
            collection.load(objects.remove(&collection.name).unwrap_or_default(), revision);
        }
        // Raised last: whatever was listed meanwhile has the old revision, from which no watch can go on.
        self.revision.store(revision, Ordering::Release);
        collections.iter().for_each(|collection| collection.wake_watchers());
        self.reloads.send_replace(());
    }

    fn changes(&self, changes: Vec<Change>) {
        let (mut ledger, now) = (self.ledger.lock(), Instant::now());
        // Room is made first, so that even a batch larger than the budget reaches its watchers.
        ledger.trim(now);
        let known = ledger.entries.len();
        for change in changes {
            let Some((collection, key)) = change.key.split_once('/') else { continue };
            let collection = self.collection(collection);
            let bytes = collection.apply(key, change.revision, change.value);
            ledger.bytes += bytes;
            ledger.entries.push_back((collection, bytes, now));
        }
        let changed = ledger.entries.range(known..).map(|(collection, ..)| collection);
        changed.dedup_by(|a, b| Arc::ptr_eq(a, b)).for_each(|collection| collection.wake_watchers());
    }
}

impl Ledger {
    fn trim(&mut self, now: Instant) {
        while let Some((collection, bytes, made)) = self.entries.front()
            && (self.bytes > HISTORY_BYTES || now.duration_since(*made) > HISTORY_AGE)
        {
            collection.forget_oldest_change();
            self.bytes -= bytes;
            self.entries.pop_front();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_collection_expires_only_its_own_history() {
        let cache = Cache::default();
        cache.snapshot(1, Vec::new());
        let value = Some(bytes::Bytes::from(vec![b' '; 1 << 20]));
        for revision in 2..40 {
            cache.changes(vec![Change { key: "busy/x".into(), revision, value: value.clone() }]);
        }
        assert!(cache.ledger.lock().bytes < HISTORY_BYTES + (2 << 20));
        assert!(cache.collection("busy").changes(&Span::ALL, 1, 10).is_err());
        assert_eq!(cache.collection("quiet").changes(&Span::ALL, 1, 10).unwrap().1, 39);
    }
}
