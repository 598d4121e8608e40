//! Keeps one pod of a DaemonSet on each node that suits it.

mod backoff;
mod fleet;
mod object;
mod plan;
mod strategy;
mod template;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use backoff::Backoff;
use foldhash::HashMap;
use jiff::Timestamp;
use object::DaemonSet;
use parking_lot::Mutex;
use plan::Observed;
use skerry_reconcile::{
    Change, Informer, Key, Object, Projection, Queue,
    kinds::{NodeSummary, PodSummary},
};

use crate::{
    CONCURRENCY, Context,
    executor::{Error, Executor, Subject},
    history::{History, Revision},
    ownership,
};

struct Controller {
    sets: Informer<DaemonSet>,
    revisions: Informer<Revision>,
    nodes: Informer<NodeSummary>,
    pods: Informer<PodSummary>,
    backoffs: Mutex<HashMap<Key, Backoff>>,
    queue: Queue,
    executor: Executor,
}

pub async fn run(context: &Context) {
    let controller = Arc::new(Controller {
        sets: context.informers.get(),
        revisions: context.informers.get(),
        nodes: context.informers.get(),
        pods: context.informers.get(),
        backoffs: Mutex::default(),
        queue: Queue::default(),
        executor: Executor::new(context, "daemonset-controller"),
    });
    let Controller { sets, revisions, nodes, pods, .. } = &*controller;
    tokio::join!(sets.synced(), revisions.synced(), nodes.synced(), pods.synced());
    let queue = controller.queue.clone();
    let [for_revisions, for_nodes, for_pods] = std::array::from_fn(|_| controller.clone());
    let _sets = sets.subscribe(move |change| queue.add(change.object.metadata.key()));
    let _revisions = revisions.subscribe(move |change| for_revisions.dependent_changed(&change));
    let _nodes = nodes.subscribe(move |change| for_nodes.node_changed(&change));
    let _pods = pods.subscribe(move |change| for_pods.dependent_changed(&change));
    controller.queue.run("DaemonSet", CONCURRENCY, |key| controller.clone().reconcile(key)).await;
}

impl Controller {
    fn dependent_changed<T: Object>(&self, change: &Change<'_, T>) {
        ownership::concerned(change, &self.sets, |set| &set.spec.selector)
            .into_iter()
            .for_each(|key| self.queue.add(key));
    }

    fn node_changed(&self, change: &Change<'_, NodeSummary>) {
        let heartbeat = |(old, new): (&NodeSummary, &NodeSummary)| {
            old.metadata.labels == new.metadata.labels && old.spec.taints == new.spec.taints
        };
        if !change.old.zip(change.new).is_some_and(heartbeat) {
            self.sets.list().iter().for_each(|set| self.queue.add(set.metadata.key()));
        }
    }

    async fn reconcile(self: Arc<Self>, key: Key) -> Result<(), Error> {
        let mut backoff = self.backoffs.lock().remove(&key).unwrap_or_default();
        let Some(set) = self.sets.get(&key) else { return Ok(()) };
        let actions = plan::plan(&self.observe(&set), &mut backoff, Timestamp::now());
        self.backoffs.lock().insert(key.clone(), backoff);
        let recheck = |delay| self.queue.add_after(key.clone(), delay);
        let subject = Subject { resource: DaemonSet::RESOURCE, meta: &set.metadata, recheck: &recheck };
        let report = |write: &_, cause: &_| plan::plan_failure(&self.observe(&set), write, cause, Timestamp::now());
        self.executor.execute_or_report(&subject, actions, report).await
    }

    fn observe<'a>(&self, set: &'a DaemonSet) -> Observed<'a> {
        Observed {
            set,
            history: History::observe(set.workload(), &self.revisions),
            nodes: self.nodes.list(),
            uncontrolled: ownership::adoptable(&self.pods, &set.metadata.namespace, &set.spec.selector),
            pods: self.pods.owned_by(&set.metadata.uid),
        }
    }
}
