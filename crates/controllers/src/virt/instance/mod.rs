//! Gives each VirtualMachineInstance its one Pod, and reports how that fares.

mod migration;
mod object;
mod plan;
mod pod;
mod resources;
mod status;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use jiff::Timestamp;
use migration::Migration;
pub use object::{Instance, Phase};
use plan::Observed;
use skerry_reconcile::{
    Change, Informer, Key, Meta, Projection, Queue,
    kinds::{Claim, PodSummary},
};

use crate::{
    CONCURRENCY, Context,
    action::Action,
    executor::{Error, Executor, Subject},
};

struct Controller {
    instances: Informer<Instance>,
    pods: Informer<PodSummary>,
    claims: Informer<Claim>,
    migrations: Informer<Migration>,
    queue: Queue,
    executor: Executor,
}

pub async fn run(context: &Context) {
    let controller = Arc::new(Controller {
        instances: context.informers.get(),
        pods: context.informers.get(),
        claims: context.informers.get(),
        migrations: context.informers.get(),
        queue: Queue::default(),
        executor: Executor::new(context, "virtualmachine-controller"),
    });
    tokio::join!(
        controller.instances.synced(),
        controller.pods.synced(),
        controller.claims.synced(),
        controller.migrations.synced()
    );
    let (queue, for_pods, for_claims) = (controller.queue.clone(), controller.clone(), controller.clone());
    let _instances = controller.instances.subscribe(move |change| queue.add(change.object.metadata.key()));
    let _pods = controller.pods.subscribe(move |change| for_pods.pod_changed(&change));
    let _claims = controller.claims.subscribe(move |change| for_claims.claim_changed(&change));
    let queue = controller.queue.clone();
    let _migrations = controller.migrations.subscribe(move |change| queue.add(change.object.instance()));
    controller.queue.run("VirtualMachineInstance", CONCURRENCY, |key| controller.clone().reconcile(key)).await;
}

impl Controller {
    fn pod_changed(&self, change: &Change<'_, PodSummary>) {
        let revisions = change.old.into_iter().chain(change.new);
        let owners = revisions.filter_map(|pod| pod.metadata.controller_key(&Instance::RESOURCE.kind));
        owners.for_each(|key| self.queue.add(key));
    }

    fn claim_changed(&self, change: &Change<'_, Claim>) {
        let neighbours = self.instances.in_namespace(&change.object.metadata.namespace);
        let waiting = neighbours.iter().filter(|instance| instance.status.phase <= Phase::Pending);
        waiting.for_each(|instance| self.queue.add(instance.metadata.key()));
    }

    /// Tells whether anything was written, which queues the instance again.
    async fn migrate(&self, key: &Key, instance: Option<&Instance>) -> Result<bool, Error> {
        let mut migrations = self.migrations.in_namespace(&key.namespace);
        migrations.retain(|migration| migration.instance() == *key);
        migrations.sort_by_key(|migration| migration.metadata.creation_timestamp);
        if migrations.is_empty() && instance.is_none_or(|instance| instance.status.migration_state.is_none()) {
            return Ok(false);
        }
        let pods = instance.map(|instance| self.pods.owned_by(&instance.metadata.uid)).unwrap_or_default();
        let actions = migration::plan(instance, &pods, &migrations, Timestamp::now());
        let writes = actions.iter().any(|action| matches!(action, Action::Write(_)));
        let absent = Meta { namespace: key.namespace.clone(), name: key.name.clone(), ..Meta::default() };
        let recheck = |delay| self.queue.add_after(key.clone(), delay);
        let subject = Subject {
            resource: Instance::RESOURCE,
            meta: instance.map_or(&absent, |it| &it.metadata),
            recheck: &recheck,
        };
        let report = |write: &_, cause: &_| migration::plan_failure(instance, write, cause, Timestamp::now());
        self.executor.execute_or_report(&subject, actions, report).await?;
        if writes {
            self.queue.add(key.clone());
        }
        Ok(writes)
    }

    async fn reconcile(self: Arc<Self>, key: Key) -> Result<(), Error> {
        let instance = self.instances.get(&key);
        // One controller does both, so that a pod that the guest has left is never taken for one that it was lost with.
        if self.migrate(&key, instance.as_deref()).await? {
            return Ok(());
        }
        let Some(instance) = instance else { return Ok(()) };
        let meta = &instance.metadata;
        let pod = self.pods.get(&Key::new(&meta.namespace, &instance.pod_name()));
        let has_claim = |name: &str| {
            self.claims.get(&Key::new(&meta.namespace, name)).is_some_and(|claim| !claim.metadata.is_deleting())
        };
        let pod = pod.as_deref().filter(|pod| pod.metadata.is_controlled_by(meta));
        let observed = Observed { instance: &instance, pod, has_claim: &has_claim };
        let recheck = |delay| self.queue.add_after(key.clone(), delay);
        let subject = Subject { resource: Instance::RESOURCE, meta, recheck: &recheck };
        let report = |write: &_, cause: &_| plan::plan_failure(&instance, write, cause, Timestamp::now());
        self.executor.execute_or_report(&subject, plan::plan(&observed, Timestamp::now()), report).await
    }
}
