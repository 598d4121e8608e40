//! The metadata of every stored object, whatever its kind, for the controllers that delete.

use std::sync::Arc;

use futures::{StreamExt, stream::FuturesUnordered};
pub use skerry_reconcile::discovery::Served;
use skerry_reconcile::{AnyInformer, Api, ApiError, Change, Informers, Object, Queue, Resource, discovery};
use tokio::sync::{Mutex, watch};

use crate::Context;

const DEFINITIONS: Resource =
    Resource::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions");
/// Too many to watch, and they expire on their own.
const EVENTS: Resource = Resource::new("v1", "Event", "events");

pub struct Kind {
    pub served: Served,
    /// `None` for Events.
    pub informer: Option<AnyInformer>,
}

pub type Kinds = Arc<[Arc<Kind>]>;

pub struct Inventory {
    api: Api,
    informers: Informers,
    kinds: watch::Sender<Kinds>,
    /// Keeps an older discovery from replacing a newer one.
    refreshing: Mutex<()>,
}

impl Inventory {
    pub fn new(context: &Context) -> Arc<Self> {
        let (api, informers) = (context.api.clone(), context.informers.clone());
        Arc::new(Self { api, informers, kinds: watch::Sender::default(), refreshing: Mutex::default() })
    }

    /// Discovers the kinds now, and again whenever a CustomResourceDefinition changes or a kind turns out to be gone.
    pub async fn run(self: &Arc<Self>) {
        const WORK: &str = "served kinds";
        let queue = Queue::default();
        queue.add(WORK);
        let on_change = queue.clone();
        let follow = self.subscribe(Arc::new(move |kind, _| {
            if kind.served.resource == DEFINITIONS {
                on_change.add(WORK);
            }
        }));
        let refresh = |_| {
            let this = self.clone();
            async move { this.refresh().await.map(drop) }
        };
        tokio::join!(follow, self.on_withdrawal(|| queue.add(WORK)), queue.run("discovery of", 1, refresh));
    }

    async fn on_withdrawal(&self, notify: impl Fn()) {
        let mut updates = self.kinds.subscribe();
        loop {
            let kinds = updates.borrow_and_update().clone();
            let mut withdrawals = FuturesUnordered::new();
            for kind in kinds.iter() {
                withdrawals.extend(kind.informer.as_ref().map(AnyInformer::withdrawn));
            }
            tokio::select! {
                Some(()) = withdrawals.next() => notify(),
                Ok(()) = updates.changed() => {}
                else => return,
            }
        }
    }

    /// Empty until the first discovery.
    pub fn kinds(&self) -> Kinds {
        self.kinds.borrow().clone()
    }

    pub async fn refresh(&self) -> Result<Kinds, ApiError> {
        let _one_at_a_time = self.refreshing.lock().await;
        let (served, known) = (discovery::stored(&discovery::served(&self.api).await?), self.kinds());
        let keep_or_start = |served: Served| match known.iter().find(|kind| kind.served == served) {
            Some(kind) => kind.clone(),
            None => {
                let informer = (served.resource != EVENTS).then(|| self.informers.metadata(&served.resource));
                Arc::new(Kind { served, informer })
            }
        };
        if served.len() != known.len() || served.iter().any(|served| known.iter().all(|kind| kind.served != *served)) {
            self.kinds.send_replace(served.into_iter().map(keep_or_start).collect());
        }
        Ok(self.kinds())
    }

    /// Reports every change of every kind, until dropped. When the kinds change, it reports all objects anew.
    pub async fn subscribe(&self, subscriber: Subscriber) {
        let mut updates = self.kinds.subscribe();
        let mut subscriptions = Vec::new();
        loop {
            let kinds = updates.borrow_and_update().clone();
            let renewed = kinds.iter().filter_map(|kind| {
                let (subscriber, of) = (subscriber.clone(), kind.clone());
                Some(kind.informer.as_ref()?.subscribe(move |change| subscriber(&of, change)))
            });
            // The old ones end only now, so that no deletion falls into a gap.
            drop(std::mem::replace(&mut subscriptions, renewed.collect()));
            if updates.changed().await.is_err() {
                return;
            }
        }
    }
}

pub type Subscriber = Arc<dyn Fn(&Kind, Change<'_, dyn Object>) + Send + Sync>;
