//! An index that tells subscribers of its changes and knows how far it has got.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Weak},
};

use parking_lot::{Mutex, RwLock};
use tokio::sync::{Notify, watch};

use super::{Sink, index::Index};
use crate::{Key, Object};

pub(super) type Decode = fn(&str) -> serde_json::Result<Arc<dyn Object>>;
pub(super) type Listener = dyn Fn(Option<&Arc<dyn Object>>, Option<&Arc<dyn Object>>) + Send + Sync;

pub(super) struct Cache {
    decode: Decode,
    pub index: RwLock<Index>,
    /// The resourceVersion up to which every change is in the index; `None` before the first list.
    pub version: watch::Sender<Option<u64>>,
    /// Told of each watch that is answered with 404.
    pub withdrawn: Notify,
    /// Held across a change, so that a new listener neither misses it nor hears of it twice.
    listeners: Mutex<Vec<Weak<Listener>>>,
}

impl Cache {
    pub fn new(decode: Decode) -> Self {
        let (index, version, withdrawn, listeners) = Default::default();
        Self { decode, index, version, withdrawn, listeners }
    }

    pub fn listen(&self, listener: &Arc<Listener>) {
        let mut listeners = self.listeners.lock();
        let existing: Vec<_> = self.index.read().all().cloned().collect();
        existing.iter().for_each(|object| listener(None, Some(object)));
        listeners.push(Arc::downgrade(listener));
    }
}

impl Sink for Cache {
    fn put(&self, json: &str) -> serde_json::Result<Arc<dyn Object>> {
        let new = (self.decode)(json)?;
        let mut listeners = self.listeners.lock();
        let old = self.index.write().insert(new.clone());
        match old {
            Some(old) if old.meta().uid != new.meta().uid => {
                tell(&mut listeners, Some(&old), None);
                tell(&mut listeners, None, Some(&new));
            }
            Some(old) if old.meta().resource_version == new.meta().resource_version => {}
            old => tell(&mut listeners, old.as_ref(), Some(&new)),
        }
        Ok(new)
    }

    fn remove(&self, key: &Key) {
        let mut listeners = self.listeners.lock();
        let old = self.index.write().remove(key);
        if old.is_some() {
            tell(&mut listeners, old.as_ref(), None);
        }
    }

    fn keys(&self) -> Vec<Key> {
        self.index.read().all().map(|object| object.meta().key()).collect()
    }

    fn advance(&self, version: u64) {
        self.version.send_replace(Some(version));
    }

    fn withdrawn(&self) {
        self.withdrawn.notify_one();
    }
}

fn tell(listeners: &mut Vec<Weak<Listener>>, old: Option<&Arc<dyn Object>>, new: Option<&Arc<dyn Object>>) {
    listeners.retain(|listener| {
        let Some(listener) = listener.upgrade() else { return false };
        // The cache is shared: one subscriber's bug must not freeze it for the others.
        if catch_unwind(AssertUnwindSafe(|| listener(old, new))).is_err() {
            tracing::error!("a subscriber panicked and missed a change");
        }
        true
    });
}
