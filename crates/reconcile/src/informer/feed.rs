//! A watch that fills a cache of the caller's own, for one that spans many kinds.

use std::sync::Arc;

use tokio_util::task::AbortOnDropHandle;

use super::reflector::{Reflector, Source};
use crate::{Key, Object, Resource};

/// Where a watch puts the objects of its kind. The calls come one at a time, on the watch's task.
pub trait Sink: Send + Sync {
    /// Decodes and keeps an object. A new list repeats those that have not changed.
    fn put(&self, json: &str) -> serde_json::Result<Arc<dyn Object>>;

    fn remove(&self, key: &Key);

    /// What is kept now, so that a new list can remove what it no longer has.
    fn keys(&self) -> Vec<Key>;

    /// Every change up to this resourceVersion has been delivered. First called when the list is complete.
    fn advance(&self, version: u64);

    /// The server says that it does not serve the kind. The watch keeps trying.
    fn withdrawn(&self);
}

/// Watches a kind in all namespaces until dropped.
pub struct Feed(AbortOnDropHandle<()>);

impl Feed {
    pub fn start(client: kube::Client, resource: &Resource, sink: Arc<dyn Sink>) -> Self {
        let path = resource.collection_path("");
        Self::of(Source { client, path, field_selector: String::new(), accept: "application/json" }, sink)
    }

    pub(super) fn of(source: Source, sink: Arc<dyn Sink>) -> Self {
        Self(AbortOnDropHandle::new(tokio::spawn(Reflector::new(source, sink).run())))
    }

    /// Unlike a drop, waits until the sink has had its last call.
    pub async fn stop(self) {
        self.0.abort();
        let _cancelled = self.0.await;
    }
}
