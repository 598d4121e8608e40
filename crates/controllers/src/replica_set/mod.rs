//! Keeps the wanted number of pods running for a ReplicaSet or a ReplicationController.

mod object;
mod plan;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use jiff::Timestamp;
pub use object::{ReplicaSet, Replicated, ReplicationController};
use plan::Observed;
pub use plan::REPLICA_FAILURE;
use skerry_reconcile::{Change, Informer, Key, Queue, kinds::PodSummary};

use crate::{
    CONCURRENCY, Context,
    executor::{Error, Executor, Subject},
    ownership,
};

struct Controller<T> {
    sets: Informer<T>,
    pods: Informer<PodSummary>,
    queue: Queue,
    executor: Executor,
}

pub async fn run(context: &Context) {
    tokio::join!(run_for::<ReplicaSet>(context), run_for::<ReplicationController>(context));
}

async fn run_for<T: Replicated>(context: &Context) {
    let controller = Arc::new(Controller::<T> {
        sets: context.informers.get(),
        pods: context.informers.get(),
        queue: Queue::default(),
        executor: Executor::new(context, T::COMPONENT),
    });
    tokio::join!(controller.sets.synced(), controller.pods.synced());
    let (queue, this) = (controller.queue.clone(), controller.clone());
    let _sets = controller.sets.subscribe(move |change| queue.add(change.object.meta().key()));
    let _pods = controller.pods.subscribe(move |change| this.pod_changed(&change));
    controller.queue.run(T::KIND, CONCURRENCY, |key| controller.clone().reconcile(key)).await;
}

impl<T: Replicated> Controller<T> {
    fn pod_changed(&self, change: &Change<'_, PodSummary>) {
        let concerned = ownership::concerned(change, &self.sets, |held| &held.set().spec.selector);
        concerned.into_iter().for_each(|key| self.queue.add(key));
    }

    async fn reconcile(self: Arc<Self>, key: Key) -> Result<(), Error> {
        let Some(held) = self.sets.get(&key) else { return Ok(()) };
        let set = held.set();
        let recheck = |delay| self.queue.add_after(key.clone(), delay);
        let subject = Subject { resource: T::RESOURCE, meta: &set.metadata, recheck: &recheck };
        let report = |write: &_, cause: &_| plan::plan_failure(&self.observe(set), write, cause, Timestamp::now());
        self.executor.execute_or_report(&subject, plan::plan(&self.observe(set), Timestamp::now()), report).await
    }

    fn observe<'a>(&self, set: &'a ReplicaSet) -> Observed<'a> {
        let pods = self.pods.owned_by(&set.metadata.uid);
        let may_shrink = pods.len() as i64 > set.spec.replicas;
        let owner = set.metadata.controller().filter(|_| may_shrink);
        let siblings = owner.into_iter().flat_map(|owner| self.sets.owned_by(&owner.uid));
        let siblings = siblings.filter(|sibling| sibling.meta().uid != set.metadata.uid);
        let cousins = siblings.flat_map(|sibling| self.pods.owned_by(&sibling.meta().uid)).collect();
        let uncontrolled = ownership::adoptable(&self.pods, &set.metadata.namespace, &set.spec.selector);
        Observed { resource: T::RESOURCE, set, pods, cousins, uncontrolled }
    }
}
