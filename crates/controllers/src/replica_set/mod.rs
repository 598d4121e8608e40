//! Keeps the wanted number of a ReplicaSet's pods running.

mod object;
mod plan;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use jiff::Timestamp;
pub use object::ReplicaSet;
use plan::Observed;
pub use plan::REPLICA_FAILURE;
use skerry_reconcile::{Change, Informer, Key, Projection, Queue, kinds::PodSummary};

use crate::{
    CONCURRENCY, Context,
    executor::{Error, Executor, Subject},
    ownership,
};

struct Controller {
    sets: Informer<ReplicaSet>,
    pods: Informer<PodSummary>,
    queue: Queue,
    executor: Executor,
}

pub async fn run(context: &Context) {
    let controller = Arc::new(Controller {
        sets: context.informers.get(),
        pods: context.informers.get(),
        queue: Queue::default(),
        executor: Executor::new(context, "replicaset-controller"),
    });
    tokio::join!(controller.sets.synced(), controller.pods.synced());
    let (queue, this) = (controller.queue.clone(), controller.clone());
    let _sets = controller.sets.subscribe(move |change| queue.add(change.object.metadata.key()));
    let _pods = controller.pods.subscribe(move |change| this.pod_changed(&change));
    controller.queue.run("ReplicaSet", CONCURRENCY, |key| controller.clone().reconcile(key)).await;
}

impl Controller {
    fn pod_changed(&self, change: &Change<'_, PodSummary>) {
        let revisions = change.old.into_iter().chain(change.new);
        revisions.filter_map(|pod| pod.metadata.controller_key("ReplicaSet")).for_each(|key| self.queue.add(key));
        if let Some(pod) = ownership::newly_adoptable(change) {
            let sets = self.sets.in_namespace(&pod.namespace);
            let interested = sets.iter().filter(|set| ownership::selects(&set.spec.selector, pod));
            interested.for_each(|set| self.queue.add(set.metadata.key()));
        }
    }

    async fn reconcile(self: Arc<Self>, key: Key) -> Result<(), Error> {
        let Some(set) = self.sets.get(&key) else { return Ok(()) };
        let recheck = |delay| self.queue.add_after(key.clone(), delay);
        let subject = Subject { resource: ReplicaSet::RESOURCE, meta: &set.metadata, recheck: &recheck };
        let outcome = self.executor.execute(&subject, plan::plan(&self.observe(&set), Timestamp::now())).await;
        if let Some((write, cause)) = outcome.as_ref().err().and_then(Error::refusal) {
            let report = plan::plan_failure(&self.observe(&set), write, &cause, Timestamp::now());
            self.executor.execute(&subject, report).await?;
        }
        outcome
    }

    fn observe<'a>(&self, set: &'a ReplicaSet) -> Observed<'a> {
        let pods = self.pods.owned_by(&set.metadata.uid);
        let may_shrink = pods.len() as i64 > set.spec.replicas;
        let owner = set.metadata.controller().filter(|_| may_shrink);
        let siblings = owner.into_iter().flat_map(|owner| self.sets.owned_by(&owner.uid));
        let siblings = siblings.filter(|sibling| sibling.metadata.uid != set.metadata.uid);
        let cousins = siblings.flat_map(|sibling| self.pods.owned_by(&sibling.metadata.uid)).collect();
        let uncontrolled = ownership::adoptable(&self.pods, &set.metadata.namespace, &set.spec.selector);
        Observed { set, pods, cousins, uncontrolled }
    }
}
