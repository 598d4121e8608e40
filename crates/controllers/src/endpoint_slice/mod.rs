//! Lists the pods that each Service selects in EndpointSlices.

pub mod endpoints;
pub mod packing;
mod plan;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use skerry_reconcile::{
    Change, Informer, Key, Projection, Queue,
    kinds::{EndpointSlice, NodeSummary, PodSummary, Service},
};

use crate::{
    CONCURRENCY, Context,
    executor::{Error, Executor, Subject},
};

struct Controller {
    services: Informer<Service>,
    slices: Informer<EndpointSlice>,
    pods: Informer<PodSummary>,
    nodes: Informer<NodeSummary>,
    queue: Queue,
    executor: Executor,
}

pub async fn run(context: &Context) {
    let controller = Arc::new(Controller {
        services: context.informers.get(),
        slices: context.informers.get(),
        pods: context.informers.get(),
        nodes: context.informers.get(),
        queue: Queue::default(),
        executor: Executor::new(context, "endpoint-slice-controller"),
    });
    let Controller { services, slices, pods, nodes, queue, .. } = &*controller;
    tokio::join!(services.synced(), slices.synced(), pods.synced(), nodes.synced());
    let (for_services, for_slices, this) = (queue.clone(), queue.clone(), controller.clone());
    let _services = services.subscribe(move |change| for_services.add(change.object.metadata.key()));
    let _slices = slices.subscribe(move |change| {
        let revisions = change.old.into_iter().chain(change.new);
        revisions.filter_map(EndpointSlice::service_key).for_each(|key| for_slices.add(key));
    });
    let _pods = pods.subscribe(move |change| this.pod_changed(&change));
    queue.run("Service", CONCURRENCY, |key| controller.clone().reconcile(key)).await;
}

impl Controller {
    fn pod_changed(&self, change: &Change<'_, PodSummary>) {
        endpoints::affected_services(change, &self.services).into_iter().for_each(|key| self.queue.add(key));
    }

    /// The slices of a deleted Service are left to the garbage collector.
    async fn reconcile(self: Arc<Self>, key: Key) -> Result<(), Error> {
        let Some(service) = self.services.get(&key) else { return Ok(()) };
        let pods = endpoints::selected_pods(&service, &self.pods);
        let slices = self.slices.labelled(&key.namespace, &plan::identifying_labels(&service).collect());
        let actions = plan::plan(&service, &pods, &slices, &|node| self.zone(node));
        let recheck = |delay| self.queue.add_after(key.clone(), delay);
        let subject = Subject { resource: Service::RESOURCE, meta: &service.metadata, recheck: &recheck };
        let report = |_: &_, cause: &_| plan::plan_failure(&service, cause);
        self.executor.execute_or_report(&subject, actions, report).await
    }

    fn zone(&self, node: &str) -> Option<Box<str>> {
        self.nodes.get(&Key::cluster(node))?.metadata.labels.get("topology.kubernetes.io/zone").map(Box::from)
    }
}
