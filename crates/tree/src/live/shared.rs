//! The state behind its lock, and the telling of its changes.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use parking_lot::{Mutex, RwLock};
use skerry_reconcile::Key;
use tokio::sync::Notify;

use super::{catalog::Catalog, signals::Signals};
use crate::{LiveObject, ObjectId, Summary, state::State};

pub type OnChange = Box<dyn Fn(&Key) + Send + Sync>;

pub struct Shared {
    pub state: RwLock<State>,
    catalog: RwLock<Arc<Catalog>>,
    pub tree_signals: Signals<Key>,
    pub host_signals: Signals<Arc<str>>,
    /// The last summary of each application, to compare the next one with. Locked before `state`.
    summaries: Mutex<HashMap<Key, Summary>>,
    /// The applications whose summaries may have changed since.
    doubtful: Mutex<HashSet<Key>>,
    doubted: Notify,
    /// Called with no lock held.
    on_change: OnChange,
}

impl Shared {
    pub fn new(on_change: OnChange) -> Self {
        let (state, catalog, tree_signals, host_signals, summaries, doubtful, doubted) = Default::default();
        Self { state, catalog, tree_signals, host_signals, summaries, doubtful, doubted, on_change }
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.read().clone()
    }

    pub fn publish(&self, catalog: Catalog) {
        *self.catalog.write() = Arc::new(catalog);
        self.tree_signals.wake_all();
        let apps: Vec<_> = self.state.read().scopes.apps().cloned().collect();
        apps.iter().for_each(&self.on_change);
    }

    pub fn apply(&self, id: &ObjectId, new: Option<&Arc<LiveObject>>) {
        let impact = self.state.write().apply(id, new);
        impact.trees.iter().for_each(|app| self.tree_signals.wake(app));
        impact.hosts.iter().for_each(|node| self.host_signals.wake(node));
        impact.roots.iter().for_each(&self.on_change);
        if impact.summaries && !impact.trees.is_empty() {
            self.doubt(impact.trees);
        }
    }

    pub fn doubt(&self, apps: impl IntoIterator<Item = Key>) {
        self.doubtful.lock().extend(apps);
        self.doubted.notify_one();
    }

    pub fn forget(&self, app: &Key) {
        let mut summaries = self.summaries.lock();
        summaries.remove(app);
        self.state.write().scopes.remove(app);
        self.tree_signals.close(app);
    }

    /// Whoever first sees a summary differ tells of it, so no reader is left with one that has passed.
    pub fn summary(&self, app: &Key) -> Summary {
        let mut summaries = self.summaries.lock();
        let Some(summary) = self.state.read().summary(app) else { return Summary::default() };
        let earlier = summaries.insert(app.clone(), summary.clone());
        drop(summaries);
        if earlier.is_some_and(|earlier| earlier != summary) {
            (self.on_change)(app);
        }
        summary
    }

    /// Runs apart from the watches, so that a burst of changes to one application costs one summary.
    pub async fn check_summaries(&self) {
        loop {
            self.doubted.notified().await;
            let doubtful = std::mem::take(&mut *self.doubtful.lock());
            for app in doubtful {
                self.summary(&app);
                tokio::task::yield_now().await;
            }
        }
    }
}
