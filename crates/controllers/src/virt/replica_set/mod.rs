//! Keeps the wanted number of instances running for a VirtualMachineInstanceReplicaSet.

mod object;
mod plan;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use jiff::Timestamp;
use object::ReplicaSet;
use plan::Observed;
use skerry_reconcile::{Change, Informer, Key, Projection, Queue};

use super::instance::Instance;
use crate::{
    CONCURRENCY, Context,
    executor::{Error, Executor, Subject},
    ownership,
};

struct Controller {
    sets: Informer<ReplicaSet>,
    instances: Informer<Instance>,
    queue: Queue,
    executor: Executor,
}

pub async fn run(context: &Context) {
    let controller = Arc::new(Controller {
        sets: context.informers.get(),
        instances: context.informers.get(),
        queue: Queue::default(),
        executor: Executor::new(context, "virtualmachinereplicaset-controller"),
    });
    tokio::join!(controller.sets.synced(), controller.instances.synced());
    let (queue, this) = (controller.queue.clone(), controller.clone());
    let _sets = controller.sets.subscribe(move |change| queue.add(change.object.metadata.key()));
    let _instances = controller.instances.subscribe(move |change| this.instance_changed(&change));
    controller
        .queue
        .run("VirtualMachineInstanceReplicaSet", CONCURRENCY, |key| controller.clone().reconcile(key))
        .await;
}

impl Controller {
    fn instance_changed(&self, change: &Change<'_, Instance>) {
        let concerned = ownership::concerned(change, &self.sets, |set| &set.spec.selector);
        concerned.into_iter().for_each(|key| self.queue.add(key));
    }

    async fn reconcile(self: Arc<Self>, key: Key) -> Result<(), Error> {
        let Some(set) = self.sets.get(&key) else { return Ok(()) };
        let recheck = |delay| self.queue.add_after(key.clone(), delay);
        let subject = Subject { resource: ReplicaSet::RESOURCE, meta: &set.metadata, recheck: &recheck };
        let report = |write: &_, cause: &_| plan::plan_failure(&self.observe(&set), write, cause, Timestamp::now());
        self.executor.execute_or_report(&subject, plan::plan(&self.observe(&set), Timestamp::now()), report).await
    }

    fn observe<'a>(&self, set: &'a ReplicaSet) -> Observed<'a> {
        let ReplicaSet { metadata, spec, .. } = set;
        let mut owned = self.instances.owned_by(&metadata.uid);
        owned.retain(|it| it.metadata.namespace == metadata.namespace && it.metadata.is_controlled_by(metadata));
        Observed {
            set,
            owned,
            uncontrolled: ownership::adoptable(&self.instances, &metadata.namespace, &spec.selector),
        }
    }
}
