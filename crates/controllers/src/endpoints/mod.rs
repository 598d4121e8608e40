//! Keeps Endpoints, the forerunner of EndpointSlices: written for a Service with a selector, mirrored for one without.

mod mirror;
mod object;
mod plan;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use foldhash::HashMap;
use object::Endpoints;
use parking_lot::Mutex;
use skerry_reconcile::{
    Change, Informer, Key, Projection, Queue,
    kinds::{EndpointSlice, PodSummary, Service},
};

use crate::{
    CONCURRENCY, Context,
    action::Write,
    endpoint_slice::endpoints::{affected_services, selected_pods},
    executor::{Error, Executor, Subject},
};

struct Controller {
    services: Informer<Service>,
    endpoints: Informer<Endpoints>,
    slices: Informer<EndpointSlice>,
    pods: Informer<PodSummary>,
    /// The uids of Endpoints whose Service was seen to go, which tells them from those whose Service is yet to come.
    abandoned: Mutex<HashMap<Key, Arc<str>>>,
    queue: Queue,
    executor: Executor,
}

pub async fn run(context: &Context) {
    let controller = Arc::new(Controller {
        services: context.informers.get(),
        endpoints: context.informers.get(),
        slices: context.informers.get(),
        pods: context.informers.get(),
        abandoned: Mutex::default(),
        queue: Queue::default(),
        executor: Executor::new(context, "endpoint-controller"),
    });
    let Controller { services, endpoints, slices, pods, queue, .. } = &*controller;
    tokio::join!(services.synced(), endpoints.synced(), slices.synced(), pods.synced());
    let [for_services, for_endpoints, for_slices, for_pods] = std::array::from_fn(|_| controller.clone());
    let _services = services.subscribe(move |change| for_services.service_changed(&change));
    let _endpoints = endpoints.subscribe(move |change| for_endpoints.queue.add(change.object.metadata.key()));
    let _slices = slices.subscribe(move |change| {
        let revisions = change.old.into_iter().chain(change.new);
        revisions
            .filter_map(|slice| slice.metadata.controller_key("Endpoints"))
            .for_each(|key| for_slices.queue.add(key));
    });
    let _pods = pods.subscribe(move |change| {
        affected_services(&change, &for_pods.services).into_iter().for_each(|key| for_pods.queue.add(key));
    });
    queue.run("Endpoints", CONCURRENCY, |key| controller.clone().reconcile(key)).await;
}

impl Controller {
    fn service_changed(&self, change: &Change<'_, Service>) {
        let key = change.object.metadata.key();
        match self.endpoints.get(&key).filter(|_| change.new.is_none()) {
            Some(left) => self.abandoned.lock().insert(key.clone(), left.metadata.uid.clone()),
            None => self.abandoned.lock().remove(&key),
        };
        self.queue.add(key);
    }

    /// The mirrors of deleted Endpoints are left to the garbage collector.
    async fn reconcile(self: Arc<Self>, key: Key) -> Result<(), Error> {
        let (service, stored) = (self.services.get(&key), self.endpoints.get(&key));
        if let Some(service) = service.as_deref().filter(|service| !service.metadata.is_deleting()) {
            self.list_pods(service, stored.as_deref()).await?;
        }
        let Some(stored) = stored else {
            self.abandoned.lock().remove(&key);
            return Ok(());
        };
        let subject = Subject { resource: Endpoints::RESOURCE, meta: &stored.metadata, recheck: &|_| {} };
        let was_abandoned = self.abandoned.lock().get(&key) == Some(&stored.metadata.uid);
        if service.is_none() && !stored.metadata.is_deleting() && (was_abandoned || plan::is_managed(&stored)) {
            let deletion = Write::delete(Endpoints::RESOURCE, &stored.metadata);
            return self.executor.execute(&subject, vec![deletion.into()]).await;
        }
        let slices = self.slices.labelled(&key.namespace, &mirror::identifying_labels(&key.name).collect());
        let report = |_: &_, cause: &_| vec![mirror::plan_failure(cause)];
        self.executor.execute_or_report(&subject, mirror::plan(&stored, service.as_deref(), &slices), report).await
    }

    async fn list_pods(&self, service: &Service, stored: Option<&Endpoints>) -> Result<(), Error> {
        let Some(write) = plan::plan(service, &selected_pods(service, &self.pods), stored) else { return Ok(()) };
        let subject = Subject { resource: Service::RESOURCE, meta: &service.metadata, recheck: &|_| {} };
        let report = |write: &_, cause: &_| vec![plan::plan_failure(write, cause)];
        self.executor.execute_or_report(&subject, vec![write], report).await
    }
}
