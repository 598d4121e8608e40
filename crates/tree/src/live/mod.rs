//! The cache that the controller and the API share.

mod catalog;
mod shared;
mod signals;
mod stream;
#[cfg(test)]
mod tests;
mod watches;

use std::sync::{Arc, OnceLock};

pub use catalog::KindInfo;
use futures::stream::BoxStream;
use shared::Shared;
use skerry_reconcile::Key;
use tokio_util::task::AbortOnDropHandle;
use watches::{Progress, Watches};

use crate::{Filter, LiveObject, ObjectId, Scope, Summary, Tree};

/// The live objects of all applications. Clones share them, and the watches end with the last.
#[derive(Clone)]
pub struct Live {
    client: kube::Client,
    shared: Arc<Shared>,
    watches: Arc<Watches>,
    task: Arc<OnceLock<AbortOnDropHandle<()>>>,
}

impl Live {
    /// Watches nothing until [`ready`](Self::ready) is first awaited.
    ///
    /// `on_change` is told of a declared application when a root comes, goes, or changes its fingerprint or health,
    /// when its [`Summary`] changes, and when the served kinds do. It should only queue the key.
    pub fn new(client: kube::Client, on_change: Box<dyn Fn(&Key) + Send + Sync>) -> Self {
        Self { client, shared: Arc::new(Shared::new(on_change)), watches: Arc::default(), task: Arc::default() }
    }

    /// Waits until the kinds are discovered and their objects listed.
    pub async fn ready(&self) {
        self.start();
        self.watches.first_discovery().await;
    }

    /// Waits until the kinds that are served now are known and listed. It also happens unasked, a moment later.
    pub async fn rediscover(&self) {
        self.start();
        self.watches.fresh_discovery().await;
    }

    fn start(&self) {
        self.task.get_or_init(|| {
            let shared = self.shared.clone();
            let watching = watches::keep_watching(self.client.clone(), shared.clone(), self.watches.clone());
            AbortOnDropHandle::new(tokio::spawn(async move {
                tokio::join!(watching, shared.check_summaries());
            }))
        });
    }

    /// Finds retired and other non-preferred versions too.
    pub fn kind(&self, api_version: &str, kind: &str) -> Option<KindInfo> {
        self.shared.catalog().kind(api_version, kind)
    }

    /// Every `group/version` and `group/version/Kind`, sorted, as Helm takes them.
    pub fn api_versions(&self) -> Arc<[String]> {
        self.shared.catalog().api_versions.clone()
    }

    /// Declare before reading an application's objects: only later changes are told.
    pub fn declare(&self, app: &Key, scope: Scope) {
        self.shared.state.write().scopes.insert(app, scope);
        self.shared.tree_signals.wake(app);
        self.shared.doubt([app.clone()]);
    }

    pub fn forget(&self, app: &Key) {
        self.shared.forget(app);
    }

    pub fn get(&self, id: &ObjectId) -> Option<Arc<LiveObject>> {
        self.shared.state.read().graph.get(id).cloned()
    }

    /// False for Events, Endpoints, EndpointSlices, Leases and what cannot be watched.
    pub fn is_watched(&self, id: &ObjectId) -> bool {
        self.shared.catalog().is_watched(id)
    }

    /// The objects with this [`LiveObject::instance`], in the order of their ids.
    pub fn tracked(&self, instance: &str) -> Vec<Arc<LiveObject>> {
        self.shared.state.read().graph.tracked(&instance.into()).cloned().collect()
    }

    /// Waits until the cache holds the write that returned this resourceVersion; not at all for an unwatched kind.
    pub async fn reached(&self, id: &ObjectId, resource_version: u64) {
        if let Some(mut progress) = self.watches.progress(id) {
            let _ = progress.wait_for(|now| *now >= Progress::Reached(resource_version)).await;
        }
    }

    /// Waits until the object with this uid is gone from the cache or marked for deletion.
    pub async fn saw_deletion(&self, id: &ObjectId, uid: &str) {
        let Some(mut progress) = self.watches.progress(id) else { return };
        let remains = || self.get(id).is_some_and(|held| &*held.meta.uid == uid && !held.meta.is_deleting());
        while remains() && progress.changed().await.is_ok() {}
    }

    /// Empty until the application is declared.
    pub fn summary(&self, app: &Key) -> Summary {
        self.shared.summary(app)
    }

    /// The labels of a Node that its host shows.
    pub fn set_node_labels(&self, allowed: Vec<String>) {
        self.shared.state.write().node_labels = allowed;
        self.shared.tree_signals.wake_all();
    }

    /// `None` until the application is declared.
    pub fn tree(&self, app: &Key, filter: &Filter) -> Option<Tree> {
        let catalog = self.shared.catalog();
        Some(self.shared.state.read().view(app, filter, |id| catalog.is_watched(id))?.tree)
    }

    /// The tree as soon as the application is declared, then whenever it differs, until it is forgotten.
    pub fn watch(&self, app: &Key, filter: Filter) -> BoxStream<'static, Tree> {
        stream::trees(self.shared.clone(), app, filter)
    }
}
