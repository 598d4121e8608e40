//! An informer whose kind is known only at run time. All the work is here, so it is compiled once.

use std::sync::Arc;

use super::{
    Feed,
    cache::{Cache, Decode, Listener},
    index::Term,
    reflector::Source,
};
use crate::{Key, Labels, Meta, Object};

/// One change to a cache. A creation has no `old` and a deletion no `new`; both are always of one uid.
pub struct Change<'a, T: ?Sized> {
    pub old: Option<&'a T>,
    pub new: Option<&'a T>,
    /// `new`, or for a deletion `old`.
    pub object: &'a T,
}

/// Keeps a subscriber, and its informer, running until dropped.
#[must_use = "dropping a subscription ends it"]
pub struct Subscription {
    _listener: Arc<Listener>,
    _informer: AnyInformer,
}

/// The watch ends when the last clone is dropped.
#[derive(Clone)]
pub struct AnyInformer {
    cache: Arc<Cache>,
    _feed: Arc<Feed>,
}

impl AnyInformer {
    pub(super) fn start(source: Source, decode: Decode) -> Self {
        let cache = Arc::new(Cache::new(decode));
        Self { _feed: Arc::new(Feed::of(source, cache.clone())), cache }
    }

    /// Waits for the first complete list.
    pub async fn synced(&self) {
        self.reached(0).await;
    }

    pub fn is_synced(&self) -> bool {
        self.cache.version.borrow().is_some()
    }

    /// Waits until the server says that it does not serve the kind. For one waiter.
    ///
    /// The cache stays as it is, since the objects may live on in another version.
    pub async fn withdrawn(&self) {
        self.cache.withdrawn.notified().await;
    }

    /// Waits until the cache holds the write, to an object that it watches, which returned this resourceVersion.
    pub async fn reached(&self, version: u64) {
        // The sender is in `self`, so the channel cannot close.
        let _ = self.cache.version.subscribe().wait_for(|held| *held >= Some(version)).await;
    }

    /// Waits until the object with this uid is gone from the cache or marked for deletion. The answer to a delete
    /// seldom has a resourceVersion to wait for.
    pub async fn saw_deletion(&self, key: &Key, uid: &str) {
        let mut progress = self.cache.version.subscribe();
        while self.get(key).is_some_and(|held| &*held.meta().uid == uid && !held.meta().is_deleting()) {
            let _ = progress.changed().await;
        }
    }

    /// See [`Informer::subscribe`](super::Informer::subscribe).
    pub fn subscribe(&self, subscriber: impl Fn(Change<'_, dyn Object>) + Send + Sync + 'static) -> Subscription {
        let listener: Arc<Listener> = Arc::new(move |old, new| {
            let (old, new) = (old.map(|old| &**old), new.map(|new| &**new));
            if let Some(object) = new.or(old) {
                subscriber(Change { old, new, object });
            }
        });
        self.cache.listen(&listener);
        Subscription { _listener: listener, _informer: self.clone() }
    }

    pub fn get(&self, key: &Key) -> Option<Arc<dyn Object>> {
        self.cache.index.read().get(key).cloned()
    }

    pub fn list(&self) -> Vec<Arc<dyn Object>> {
        let mut all: Vec<_> = self.cache.index.read().all().cloned().collect();
        all.sort_by_cached_key(|object| object.meta().key());
        all
    }

    pub fn in_namespace(&self, namespace: &str) -> Vec<Arc<dyn Object>> {
        self.find(Term::Namespace(namespace))
    }

    pub fn owned_by(&self, uid: &str) -> Vec<Arc<dyn Object>> {
        self.find(Term::Owner { uid })
    }

    pub(super) fn find(&self, term: Term<'_>) -> Vec<Arc<dyn Object>> {
        self.cache.index.read().find(term)
    }

    pub(super) fn labelled(&self, namespace: &str, labels: &Labels) -> Vec<Arc<dyn Object>> {
        let index = self.cache.index.read();
        let rarest = index.rarest(labels.iter().map(|pair| Term::Label { namespace, pair }));
        let mut found = index.find(rarest.unwrap_or(Term::Namespace(namespace)));
        found.retain(|object| object.meta().labels.includes(labels));
        found
    }

    pub(super) fn selecting(&self, target: &Meta) -> Vec<Arc<dyn Object>> {
        let namespace = &*target.namespace;
        let candidates = target.labels.iter().flat_map(|pair| self.find(Term::Selects { namespace, pair }));
        candidates
            .filter(|object| object.label_selector().is_some_and(|labels| target.labels.includes(labels)))
            .collect()
    }
}
