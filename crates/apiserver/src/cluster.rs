//! What all requests share.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::RwLock;
use skerry_store::Store;

use crate::admission::ServiceAllocator;
use crate::auth::{Authenticator, Rbac};
use crate::catalog::LiveCatalog;
use crate::metrics::Metrics;
use crate::storage::{Cache, Object, object_key};

pub struct Cluster {
    pub store: Arc<dyn Store>,
    pub cache: Arc<Cache>,
    pub catalog: LiveCatalog,
    pub authenticator: Authenticator,
    pub rbac: Rbac,
    pub services: ServiceAllocator,
    /// The routes of each connected node, by its name.
    pub nodes: RwLock<HashMap<String, axum::Router>>,
    pub metrics: Metrics,
    pub is_ready: AtomicBool,
    /// Whether the last commit found the store unavailable.
    pub is_store_failing: AtomicBool,
}

impl Cluster {
    /// An object of the collection called `plural.group`.
    pub fn get(&self, collection: &str, namespace: &str, name: &str) -> Option<Arc<Object>> {
        self.cache.collection(collection).get(&object_key(namespace, name))
    }
}
