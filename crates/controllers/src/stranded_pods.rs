//! Deletes the pods of nodes that no longer exist, since no node will ever finish them.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::json;
use skerry_reconcile::{
    Api, Informer, Key, Meta, Patch, Projection, Queue,
    kinds::{NodeSummary, PodSummary},
};
use tokio::time::Instant;

use crate::{
    CONCURRENCY, Context,
    action::{Action, Verb, Write},
    condition::Condition,
    executor::{Error, Executor, Subject},
};

/// A node that registers again within this time keeps its pods.
const QUARANTINE: Duration = Duration::from_secs(40);

/// Marks the pods as failed first, for owners that hold them with a finalizer.
fn plan(pods: &[Arc<PodSummary>], missing_for: Duration, now: Timestamp) -> Vec<Action> {
    if missing_for < QUARANTINE {
        return vec![Action::RecheckAfter(QUARANTINE - missing_for)];
    }
    let disrupted = Condition::new("DisruptionTarget", "True", "DeletionByPodGC", "PodGC: node no longer exists", now);
    let fail = |pod: &Arc<PodSummary>| {
        let status = json!({"phase": "Failed", "conditions": [disrupted]});
        let patch = Patch::Strategic(json!({"metadata": {"uid": pod.metadata.uid}, "status": status}));
        Write::new(PodSummary::RESOURCE, pod.metadata.key(), Verb::PatchStatus(patch))
    };
    let delete = |pod: &Arc<PodSummary>| {
        Write::delete_with(PodSummary::RESOURCE, &pod.metadata, json!({"gracePeriodSeconds": 0}))
    };
    vec![
        Action::Concurrently(pods.iter().filter(|pod| !pod.is_finished()).map(fail).collect()),
        Action::Concurrently(pods.iter().map(delete).collect()),
    ]
}

struct Controller {
    api: Api,
    nodes: Informer<NodeSummary>,
    pods: Informer<PodSummary>,
    missing_since: Mutex<HashMap<Key, Instant>>,
    queue: Queue,
    executor: Executor,
}

pub async fn run(context: &Context) {
    let controller = Arc::new(Controller {
        api: context.api.clone(),
        nodes: context.informers.get(),
        pods: context.informers.get(),
        missing_since: Mutex::default(),
        queue: Queue::default(),
        executor: Executor::new(context, "pod-garbage-collector"),
    });
    tokio::join!(controller.nodes.synced(), controller.pods.synced());
    let (queue, this) = (controller.queue.clone(), controller.clone());
    let _nodes = controller.nodes.subscribe(move |change| {
        if change.old.is_none() || change.new.is_none() {
            queue.add(change.object.metadata.key());
        }
    });
    let _pods = controller.pods.subscribe(move |change| {
        let newly_bound = change.old.is_none_or(|old| old.node_name.is_none());
        let node = change.object.node_name.as_deref().filter(|_| newly_bound).map(Key::cluster);
        node.into_iter().filter(|node| this.nodes.get(node).is_none()).for_each(|node| this.queue.add(node));
    });
    controller.queue.run("pods of Node", CONCURRENCY, |key| controller.clone().reconcile(key)).await;
}

impl Controller {
    async fn reconcile(self: Arc<Self>, node: Key) -> Result<(), Error> {
        let pods = if self.nodes.get(&node).is_some() { Vec::new() } else { self.pods.on_node(&node.name) };
        if pods.is_empty() {
            self.missing_since.lock().remove(&node);
            return Ok(());
        }
        let missing_for = self.missing_since.lock().entry(node.clone()).or_insert_with(Instant::now).elapsed();
        if missing_for >= QUARANTINE {
            self.confirm_missing(&node).await?;
        }
        let meta = Meta { name: node.name.clone(), ..Meta::default() };
        let recheck = |delay| self.queue.add_after(node.clone(), delay);
        let subject = Subject { resource: NodeSummary::RESOURCE, meta: &meta, recheck: &recheck };
        self.executor.execute(&subject, plan(&pods, missing_for, Timestamp::now())).await?;
        if missing_for >= QUARANTINE {
            self.missing_since.lock().remove(&node);
        }
        Ok(())
    }

    async fn confirm_missing(&self, node: &Key) -> Result<(), Error> {
        match self.api.get(&NodeSummary::RESOURCE, node).await {
            Ok(_) => Err(Error::StaleCache),
            Err(error) if error.is_not_found() => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::*;

    #[test]
    fn pods_are_failed_and_deleted_once_the_node_has_stayed_away() {
        let pods = [pod("a", json!({})), pod("b", json!({"status": {"phase": "Succeeded"}}))];
        assert_eq!(summary(&plan(&pods, Duration::from_secs(15), at(0))), ["recheck 25s"]);
        let actions = plan(&pods, QUARANTINE, at(0));
        assert_eq!(summary(&actions), ["status Pod a", "delete Pod a", "delete Pod b"]);
        assert_eq!(body(writes(&actions)[1])["gracePeriodSeconds"], 0);
    }
}
