//! Rolls a Deployment out as a series of ReplicaSets.

mod annotations;
mod object;
mod plan;
mod rollback;
mod sets;
mod status;
mod strategy;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use jiff::Timestamp;
pub use object::Deployment;
use plan::Observed;
use skerry_reconcile::{Change, Informer, Key, Projection, Queue, kinds::PodSummary};

use crate::{
    CONCURRENCY, Context,
    executor::{Error, Executor, Subject},
    ownership,
    replica_set::ReplicaSet,
};

struct Controller {
    deployments: Informer<Deployment>,
    sets: Informer<ReplicaSet>,
    pods: Informer<PodSummary>,
    queue: Queue,
    executor: Executor,
}

pub async fn run(context: &Context) {
    let controller = Arc::new(Controller {
        deployments: context.informers.get(),
        sets: context.informers.get(),
        pods: context.informers.get(),
        queue: Queue::default(),
        executor: Executor::new(context, "deployment-controller"),
    });
    tokio::join!(controller.deployments.synced(), controller.sets.synced(), controller.pods.synced());
    let (queue, for_sets, for_pods) = (controller.queue.clone(), controller.clone(), controller.clone());
    let _deployments = controller.deployments.subscribe(move |change| queue.add(change.object.metadata.key()));
    let _sets = controller.sets.subscribe(move |change| for_sets.set_changed(&change));
    let _pods = controller.pods.subscribe(move |change| for_pods.pod_changed(&change));
    controller.queue.run("Deployment", CONCURRENCY, |key| controller.clone().reconcile(key)).await;
}

impl Controller {
    fn set_changed(&self, change: &Change<'_, ReplicaSet>) {
        let concerned = ownership::concerned(change, &self.deployments, |deployment| &deployment.spec.selector.parsed);
        concerned.into_iter().for_each(|key| self.queue.add(key));
    }

    /// Recreate waits for pods to end, which no ReplicaSet's status shows.
    fn pod_changed(&self, change: &Change<'_, PodSummary>) {
        let Some(old) = change.old else { return };
        if change.new.is_some_and(|new| !new.is_finished() && new.metadata.controller() == old.metadata.controller()) {
            return;
        }
        let set = old.metadata.controller_key("ReplicaSet").and_then(|key| self.sets.get(&key));
        let deployment = set.and_then(|set| self.deployments.get(&set.metadata.controller_key("Deployment")?));
        if let Some(deployment) = deployment.filter(|deployment| deployment.recreates()) {
            self.queue.add(deployment.metadata.key());
        }
    }

    async fn reconcile(self: Arc<Self>, key: Key) -> Result<(), Error> {
        let Some(deployment) = self.deployments.get(&key) else { return Ok(()) };
        let recheck = |delay| self.queue.add_after(key.clone(), delay);
        let subject = Subject { resource: Deployment::RESOURCE, meta: &deployment.metadata, recheck: &recheck };
        let observed = self.observe(&deployment);
        let report = |write: &_, cause: &_| plan::plan_failure(&observed, write, cause, Timestamp::now());
        self.executor.execute_or_report(&subject, plan::plan(&observed, Timestamp::now()), report).await
    }

    fn observe<'a>(&self, deployment: &'a Deployment) -> Observed<'a> {
        let namespace = &deployment.metadata.namespace;
        // Read first, so that a set of its own which appears meanwhile is not taken for a collision.
        let next_name_taken = self.sets.get(&Key::new(namespace, &deployment.next_set_name())).is_some();
        let uncontrolled = ownership::adoptable(&self.sets, namespace, &deployment.spec.selector.parsed);
        let sets = self.sets.owned_by(&deployment.metadata.uid);
        let uids = sets.iter().filter(|_| deployment.recreates()).map(|set| set.metadata.uid.clone());
        let with_live_pods = uids.filter(|uid| self.pods.owned_by(uid).iter().any(|pod| !pod.is_finished())).collect();
        Observed { deployment, sets, uncontrolled, next_name_taken, with_live_pods }
    }
}
