//! Empties a namespace that is being deleted, and then lets it go.

mod plan;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use futures::future::try_join_all;
use jiff::Timestamp;
use plan::{Content, Failures};
use serde::Deserialize;
use skerry_reconcile::{Api, ApiError, Change, Informer, Key, Meta, Object, Projection, Queue, kinds::Namespace};

use crate::{
    Context,
    executor::{Error, Executor, Subject},
    inventory::{Inventory, Kind},
};

/// Each makes a call for every kind at once.
const CONCURRENCY: usize = 4;

struct Controller {
    api: Api,
    inventory: Arc<Inventory>,
    namespaces: Informer<Namespace>,
    queue: Queue,
    executor: Executor,
}

pub async fn run(context: &Context, inventory: Arc<Inventory>) {
    let controller = Arc::new(Controller {
        api: context.api.clone(),
        inventory,
        namespaces: context.informers.get(),
        queue: Queue::default(),
        executor: Executor::new(context, "namespace-controller"),
    });
    let this = controller.clone();
    // Namespaces too come through the inventory, which reports them anew when a kind that held one up is withdrawn.
    let wake = move |kind: &Kind, change: Change<'_, dyn Object>| {
        let object = change.object.meta();
        this.wake(if kind.served.resource == Namespace::RESOURCE { &object.name } else { &object.namespace });
    };
    tokio::join!(
        controller.inventory.subscribe(Arc::new(wake)),
        controller.queue.run("deletion of Namespace", CONCURRENCY, |key| controller.clone().reconcile(key)),
    );
}

impl Controller {
    fn wake(&self, name: &Arc<str>) {
        let key = Key { name: name.clone(), ..Key::default() };
        if self.namespaces.get(&key).is_some_and(|namespace| plan::is_due(&namespace)) {
            self.queue.add(key);
        }
    }

    async fn reconcile(self: Arc<Self>, key: Key) -> Result<(), Error> {
        let Some(namespace) = self.namespaces.get(&key).filter(|namespace| plan::is_due(namespace)) else {
            return Ok(());
        };
        let recheck = |delay| self.queue.add_after(key.clone(), delay);
        let subject = Subject { resource: Namespace::RESOURCE, meta: &namespace.metadata, recheck: &recheck };
        let (contents, failures, error) = match self.contents(&key.name).await {
            Err(error) => (Vec::new(), Failures { discovery: Some(error.to_string()), deletion: None }, error.into()),
            Ok(contents) => {
                let actions = plan::plan(&namespace, &contents, Timestamp::now());
                let Err(error) = self.executor.execute(&subject, actions).await else { return Ok(()) };
                let refusal = error.refusal().filter(|(write, _)| write.resource != Namespace::RESOURCE);
                let Some((_, cause)) = refusal else { return Err(error) };
                (contents, Failures { discovery: None, deletion: Some(cause) }, error)
            }
        };
        let report = plan::report(&namespace, &contents, &failures, Timestamp::now());
        self.executor.execute(&subject, report.into_iter().collect()).await.and(Err(error))
    }

    /// The caches may say that something is left. Only the API server can say that nothing is.
    async fn contents(&self, namespace: &str) -> Result<Vec<Content>, ApiError> {
        let cached = |kind: &Arc<Kind>| content(kind, kind.informer.as_ref()?.in_namespace(namespace));
        let contents: Vec<_> = self.inventory.kinds().iter().filter_map(cached).collect();
        if !contents.is_empty() {
            return Ok(contents);
        }
        let kinds = self.inventory.refresh().await?;
        let mut lists = Vec::new();
        for kind in kinds.iter().filter(|kind| kind.served.namespaced) {
            lists.push(self.list(kind, namespace));
        }
        Ok(try_join_all(lists).await?.into_iter().flatten().collect())
    }

    async fn list(&self, kind: &Kind, namespace: &str) -> Result<Option<Content>, ApiError> {
        const METADATA: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
        #[derive(Deserialize)]
        struct List {
            items: Option<Vec<Item>>,
        }
        #[derive(Deserialize)]
        struct Item {
            metadata: Meta,
        }
        let list: List =
            self.api.get_path(&kind.served.resource.collection_path(namespace), METADATA).await?.parse()?;
        let objects = list.items.into_iter().flatten().map(|item| Arc::new(item.metadata) as Arc<dyn Object>);
        Ok(content(kind, objects.collect()))
    }
}

fn content(kind: &Kind, objects: Vec<Arc<dyn Object>>) -> Option<Content> {
    (!objects.is_empty()).then(|| Content { kind: kind.served.clone(), watched: kind.informer.is_some(), objects })
}
