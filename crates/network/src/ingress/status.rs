//! Publishes the node's address in the Ingresses that it serves.

use std::sync::Arc;

use foldhash::HashSet;
use parking_lot::Mutex;
use serde_json::json;
use skerry_reconcile::{Api, ApiError, Informer, Key, Patch, Projection, Queue};

use super::object::IngressSummary;
use crate::published::Publishers;

const CONCURRENCY: usize = 4;

struct Publisher {
    api: Api,
    ingresses: Informer<IngressSummary>,
    nodes: Publishers,
    /// The uids of Ingresses that changed class and still show this node. No others of a foreign class
    /// are touched, since their controller may publish the same address.
    handed_over: Mutex<HashSet<Arc<str>>>,
}

pub(super) async fn publish(api: Api, ingresses: Informer<IngressSummary>, nodes: Publishers) {
    let publisher = Arc::new(Publisher { api, ingresses, nodes, handed_over: Mutex::default() });
    let queue = Queue::<Key>::default();
    let (observer, keys) = (publisher.clone(), queue.clone());
    let _subscription = publisher.ingresses.subscribe(move |change| {
        let meta = &change.object.metadata;
        if change.new.is_none_or(IngressSummary::is_served) {
            observer.handed_over.lock().remove(&meta.uid);
        } else if change.old.is_some_and(IngressSummary::is_served) {
            observer.handed_over.lock().insert(meta.uid.clone());
        }
        keys.add(meta.key());
    });
    let (ingresses, keys) = (publisher.ingresses.clone(), queue.clone());
    let _nodes = publisher.nodes.subscribe(move || ingresses.list().iter().for_each(|it| keys.add(it.metadata.key())));
    queue.run("ingress status", CONCURRENCY, |key| publisher.clone().reconcile(key)).await;
}

impl Publisher {
    async fn reconcile(self: Arc<Self>, key: Key) -> Result<(), ApiError> {
        let Some(ingress) = self.ingresses.get(&key) else { return Ok(()) };
        let (meta, current) = (&ingress.metadata, &ingress.status.load_balancer.ingress);
        let is_handed_over = self.handed_over.lock().contains(&meta.uid);
        let (entry, shown) =
            (|address| json!({"ip": address}), current.iter().filter_map(|entry| entry["ip"].as_str()));
        let wanted: Vec<_> = match (ingress.is_served(), is_handed_over) {
            (true, _) => self.nodes.wanted(shown, true).into_iter().map(entry).collect(),
            (false, true) => current.iter().filter(|shown| **shown != entry(self.nodes.own)).cloned().collect(),
            (false, false) => return Ok(()),
        };
        if wanted != *current {
            let patch = json!({
                "metadata": {"resourceVersion": meta.resource_version.to_string()},
                "status": {"loadBalancer": {"ingress": wanted}},
            });
            let reply = self.api.patch_status(&IngressSummary::RESOURCE, &key, &Patch::Merge(patch)).await?;
            self.ingresses.reached(reply.meta()?.resource_version).await;
        }
        if is_handed_over && !ingress.is_served() {
            self.handed_over.lock().remove(&meta.uid);
        }
        Ok(())
    }
}
