//! The ConfigMaps and Secrets that volumes show or containers wait for. Each has one watch, for as long as any pod uses it.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};

use k8s_openapi::ByteString;
use parking_lot::Mutex;
use serde::Deserialize;
use skerry_reconcile::{Informer, Key, Meta, Object, Projection, Resource, Subscription};
use tokio::sync::watch;

pub type Data = BTreeMap<String, Vec<u8>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    ConfigMap,
    Secret,
}

impl Kind {
    pub fn resource(self) -> Resource {
        match self {
            Self::ConfigMap => ConfigMap::RESOURCE,
            Self::Secret => Secret::RESOURCE,
        }
    }
}

type Watches = Mutex<HashMap<(Kind, Key), Weak<Watch>>>;

pub struct Objects {
    client: kube::Client,
    watches: Arc<Watches>,
}

impl Objects {
    pub fn new(client: kube::Client) -> Self {
        Self { client, watches: Arc::default() }
    }

    /// The object need not exist.
    pub fn watch(&self, kind: Kind, key: Key) -> Arc<Watch> {
        let (id, mut watches) = ((kind, key), self.watches.lock());
        if let Some(watch) = watches.get(&id).and_then(Weak::upgrade) {
            return watch;
        }
        let (changed, changes) = watch::channel(());
        let cache = match kind {
            Kind::ConfigMap => Cache::ConfigMap(Informer::single(self.client.clone(), &id.1)),
            Kind::Secret => Cache::Secret(Informer::single(self.client.clone(), &id.1)),
        };
        let _subscription = cache.untyped().subscribe(move |_| changed.send_replace(()));
        let watch = Arc::new(Watch { id: id.clone(), cache, changes, all: self.watches.clone(), _subscription });
        watches.insert(id, Arc::downgrade(&watch));
        watch
    }
}

pub struct Watch {
    id: (Kind, Key),
    cache: Cache,
    changes: watch::Receiver<()>,
    all: Arc<Watches>,
    _subscription: Subscription,
}

impl Watch {
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.clone()
    }

    /// Waits until the object exists.
    pub async fn exists(&self) {
        let mut changes = self.changes();
        while self.cache.untyped().get(&self.id.1).is_none() {
            // The sender lives as long as this watch.
            let _ = changes.changed().await;
        }
    }

    /// Waits for the API's first answer. Nothing if the object does not exist.
    pub async fn data(&self) -> Option<Data> {
        self.cache.untyped().synced().await;
        let binary = |(key, value): (&String, &ByteString)| (key.clone(), value.0.clone());
        Some(match &self.cache {
            Cache::ConfigMap(informer) => {
                let map = informer.get(&self.id.1)?;
                let text = map.data.iter().map(|(key, value)| (key.clone(), value.clone().into_bytes()));
                text.chain(map.binary_data.iter().map(binary)).collect()
            }
            Cache::Secret(informer) => informer.get(&self.id.1)?.data.iter().map(binary).collect(),
        })
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut all = self.all.lock();
        // A successor may have taken its place already.
        if all.get(&self.id).is_some_and(|watch| watch.strong_count() == 0) {
            all.remove(&self.id);
        }
    }
}

enum Cache {
    ConfigMap(Informer<ConfigMap>),
    Secret(Informer<Secret>),
}

impl Cache {
    fn untyped(&self) -> &skerry_reconcile::AnyInformer {
        match self {
            Self::ConfigMap(informer) => informer.untyped(),
            Self::Secret(informer) => informer.untyped(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ConfigMap {
    metadata: Meta,
    data: BTreeMap<String, String>,
    binary_data: BTreeMap<String, ByteString>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Secret {
    metadata: Meta,
    data: BTreeMap<String, ByteString>,
}

impl Object for ConfigMap {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Object for Secret {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for ConfigMap {
    const RESOURCE: Resource = Resource::new("v1", "ConfigMap", "configmaps");
}

impl Projection for Secret {
    const RESOURCE: Resource = Resource::new("v1", "Secret", "secrets");
}
