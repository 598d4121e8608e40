//! Keeps one watch running for each kind that the server has.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use parking_lot::RwLock;
use skerry_reconcile::{
    Api, Feed, Key, Object, Sink,
    discovery::{self, Served},
};
use tokio::{sync::watch, time::Instant};

use super::{catalog::Catalog, shared::Shared};
use crate::{ObjectId, object::Projector};

const RETRY: Duration = Duration::from_secs(1);
/// One kind that cannot be listed must not hold up every application for ever.
const LONGEST_LIST: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Progress {
    Listing,
    /// Every change up to this resourceVersion is in the cache.
    Reached(u64),
    /// The kind is gone, so there is nothing more to wait for.
    Withdrawn,
}

/// A group and a kind.
type KindName = (Arc<str>, Arc<str>);

/// The face of [`keep_watching`] to other tasks.
#[derive(Default)]
pub struct Watches {
    /// Counts the requests for a discovery.
    asked: watch::Sender<u64>,
    /// The last request that has been met.
    answered: watch::Sender<u64>,
    progress: RwLock<HashMap<KindName, watch::Receiver<Progress>>>,
}

impl Watches {
    fn ask(&self) {
        self.asked.send_modify(|count| *count += 1);
    }

    pub async fn first_discovery(&self) {
        self.answer_to(1).await;
    }

    pub async fn fresh_discovery(&self) {
        self.ask();
        let request = *self.asked.borrow();
        self.answer_to(request).await;
    }

    async fn answer_to(&self, request: u64) {
        // The sender is in `self`, so the channel cannot close.
        let _ = self.answered.subscribe().wait_for(|answered| *answered >= request).await;
    }

    /// Closes when the watch of the object's kind ends.
    pub fn progress(&self, id: &ObjectId) -> Option<watch::Receiver<Progress>> {
        self.progress.read().get(&(id.group.clone(), id.kind.clone())).cloned()
    }
}

pub async fn keep_watching(client: kube::Client, shared: Arc<Shared>, watches: Arc<Watches>) {
    let api = Api::new(client.clone(), "tree");
    let mut requests = watches.asked.subscribe();
    let mut running = Running { client, shared, watches: watches.clone(), feeds: Vec::new() };
    watches.ask();
    loop {
        let request = *requests.borrow_and_update();
        match discovery::served(&api).await {
            Ok(served) => {
                running.follow(Catalog::new(served)).await;
                watches.answered.send_replace(request);
                let _ = requests.changed().await;
            }
            Err(error) => {
                tracing::warn!("cannot discover the kinds for applications: {error}");
                tokio::time::sleep(RETRY).await;
            }
        }
    }
}

struct Running {
    client: kube::Client,
    shared: Arc<Shared>,
    watches: Arc<Watches>,
    feeds: Vec<(Served, Feed, Arc<KindSink>)>,
}

impl Running {
    async fn follow(&mut self, catalog: Catalog) {
        if catalog.served == self.shared.catalog().served {
            return;
        }
        let ended: Vec<_> = self.feeds.extract_if(.., |(kind, ..)| !catalog.watched.contains(kind)).collect();
        for (kind, feed, sink) in ended {
            feed.stop().await;
            // If only the preferred version has changed, the objects stay until the new list replaces them.
            if catalog.watched.iter().all(|other| name_of(other) != name_of(&kind)) {
                sink.keys().iter().for_each(|key| sink.remove(key));
                self.watches.progress.write().remove(&name_of(&kind));
            }
        }
        for kind in &catalog.watched {
            if self.feeds.iter().all(|(running, ..)| running != kind) {
                self.start(kind);
            }
        }
        // A kind is announced only with its objects, or they would seem to be missing.
        self.listed().await;
        self.shared.publish(catalog);
    }

    fn start(&mut self, kind: &Served) {
        let (progress, receiver) = watch::channel(Progress::Listing);
        self.watches.progress.write().insert(name_of(kind), receiver);
        let (shared, watches) = (self.shared.clone(), self.watches.clone());
        let sink =
            Arc::new(KindSink { name: name_of(kind), projector: Projector::new(kind), progress, shared, watches });
        self.feeds.push((kind.clone(), Feed::start(self.client.clone(), &kind.resource, sink.clone()), sink));
    }

    async fn listed(&self) {
        let deadline = Instant::now() + LONGEST_LIST;
        for (kind, _, sink) in &self.feeds {
            let mut progress = sink.progress.subscribe();
            if tokio::time::timeout_at(deadline, progress.wait_for(|now| *now != Progress::Listing)).await.is_err() {
                tracing::warn!("applications go on without {}, which cannot be listed yet", kind.resource.plural);
            }
        }
    }
}

fn name_of(kind: &Served) -> KindName {
    (kind.resource.group().into(), (*kind.resource.kind).into())
}

struct KindSink {
    name: KindName,
    projector: Projector,
    progress: watch::Sender<Progress>,
    shared: Arc<Shared>,
    watches: Arc<Watches>,
}

impl KindSink {
    fn notice_definition(&self, id: &ObjectId) {
        if id.is("apiextensions.k8s.io", "CustomResourceDefinition") {
            self.watches.ask();
        }
    }
}

impl Sink for KindSink {
    fn put(&self, json: &str) -> serde_json::Result<Arc<dyn Object>> {
        let object = Arc::new(self.projector.project(serde_json::from_str(json)?)?);
        self.shared.apply(&object.id, Some(&object));
        self.notice_definition(&object.id);
        Ok(object)
    }

    fn remove(&self, key: &Key) {
        let id = self.projector.id(key.namespace.clone(), key.name.clone());
        self.shared.apply(&id, None);
        self.notice_definition(&id);
    }

    fn keys(&self) -> Vec<Key> {
        self.shared.state.read().graph.of_kind(&self.name.0, &self.name.1).map(|object| object.id.key()).collect()
    }

    fn advance(&self, version: u64) {
        self.progress.send_replace(Progress::Reached(version));
    }

    fn withdrawn(&self) {
        self.progress.send_replace(Progress::Withdrawn);
        self.watches.ask();
    }
}
