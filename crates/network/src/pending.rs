//! Work that is done a batch at a time.

use std::sync::Arc;

use foldhash::HashSet;
use parking_lot::Mutex;
use skerry_reconcile::Key;
use tokio::sync::Notify;

/// The keys that changed since they were last taken. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Pending(Arc<(Mutex<HashSet<Key>>, Notify)>);

impl Pending {
    pub fn add(&self, key: Key) {
        self.0.0.lock().insert(key);
        self.0.1.notify_one();
    }

    pub fn take(&self) -> HashSet<Key> {
        std::mem::take(&mut self.0.0.lock())
    }

    /// Waits until there is something to take.
    pub async fn wait(&self) {
        while self.0.0.lock().is_empty() {
            self.0.1.notified().await;
        }
    }
}
