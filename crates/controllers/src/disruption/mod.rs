//! Tells each PodDisruptionBudget how many of its pods may be evicted. The API server grants evictions by that.

mod object;
mod plan;
mod scales;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use futures::future::join_all;
use jiff::Timestamp;
use object::Budget;
use plan::Scales;
use scales::Workloads;
use skerry_reconcile::{AnyInformer, Change, Informer, Key, Object, Projection, Queue, kinds::PodSummary};

use crate::{
    CONCURRENCY, Context,
    executor::{Error, Executor, Subject},
    inventory::Inventory,
    ownership,
};

struct Controller {
    budgets: Informer<Budget>,
    pods: Informer<PodSummary>,
    workloads: Workloads,
    queue: Queue,
    executor: Executor,
}

pub async fn run(context: &Context, inventory: Arc<Inventory>) {
    let controller = Arc::new(Controller {
        budgets: context.informers.get(),
        pods: context.informers.get(),
        workloads: Workloads::new(context, inventory),
        queue: Queue::default(),
        executor: Executor::new(context, "controllermanager"),
    });
    let Controller { budgets, pods, workloads, queue, .. } = &*controller;
    tokio::join!(budgets.synced(), pods.synced(), join_all(workloads.informers().map(AnyInformer::synced)));
    let (for_budgets, for_pods) = (queue.clone(), controller.clone());
    let _budgets = budgets.subscribe(move |change| for_budgets.add(change.object.metadata.key()));
    let _pods = pods.subscribe(move |change| for_pods.pod_changed(&change));
    let _workloads = workloads.informers().map(|informer| {
        let this = controller.clone();
        informer.subscribe(move |change| this.workload_changed(&change))
    });
    queue.run("PodDisruptionBudget", CONCURRENCY, |key| controller.clone().reconcile(key)).await;
}

impl Controller {
    fn pod_changed(&self, change: &Change<'_, PodSummary>) {
        let covers = |budget: &Budget| change.old.into_iter().chain(change.new).any(|pod| budget.covers(&pod.metadata));
        self.wake(&change.object.metadata.namespace, covers);
    }

    fn workload_changed(&self, change: &Change<'_, dyn Object>) {
        let state = |workload: &dyn Object| {
            (workload.meta().generation, workload.meta().controller().map(|owner| owner.uid.clone()))
        };
        if change.old.map(state) != change.new.map(state) {
            self.wake(&change.object.meta().namespace, Budget::needs_scales);
        }
    }

    fn wake(&self, namespace: &str, is_concerned: impl Fn(&Budget) -> bool) {
        let budgets = self.budgets.in_namespace(namespace);
        budgets.iter().filter(|budget| is_concerned(budget)).for_each(|budget| self.queue.add(budget.metadata.key()));
    }

    async fn reconcile(self: Arc<Self>, key: Key) -> Result<(), Error> {
        let Some(budget) = self.budgets.get(&key) else { return Ok(()) };
        let labels = budget.spec.selector.as_ref().map(ownership::match_labels);
        let mut pods = labels.map(|labels| self.pods.labelled(&key.namespace, &labels)).unwrap_or_default();
        pods.retain(|pod| budget.covers(&pod.metadata));
        let scales =
            if budget.needs_scales() { self.workloads.scales(&key.namespace, &pods).await? } else { Scales::default() };
        let recheck = |delay| self.queue.add_after(key.clone(), delay);
        let subject = Subject { resource: Budget::RESOURCE, meta: &budget.metadata, recheck: &recheck };
        self.executor.execute(&subject, plan::plan(&budget, &pods, &scales, Timestamp::now())).await
    }
}
