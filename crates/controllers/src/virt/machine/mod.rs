//! Starts and stops a VirtualMachine's instance, as its run strategy and users' requests say.

mod object;
mod plan;
mod status;
mod strategy;
mod template;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use jiff::Timestamp;
use object::Machine;
use plan::Observed;
use skerry_reconcile::{Informer, Key, Meta, Projection, Queue};

use super::{
    instance::Instance,
    profile::{Catalog, Pin},
};
use crate::{
    CONCURRENCY, Context,
    executor::{Error, Executor, Subject},
};

struct Controller {
    machines: Informer<Machine>,
    instances: Informer<Instance>,
    catalog: Catalog,
    queue: Queue,
    executor: Executor,
}

pub async fn run(context: &Context) {
    let controller = Arc::new(Controller {
        machines: context.informers.get(),
        instances: context.informers.get(),
        catalog: Catalog::new(&context.informers),
        queue: Queue::default(),
        executor: Executor::new(context, "virtualmachine-controller"),
    });
    let Controller { machines, instances, catalog, queue, .. } = &*controller;
    tokio::join!(machines.synced(), instances.synced(), catalog.pins.synced());
    for profiles in catalog.profiles() {
        profiles.synced().await;
    }
    // An instance has the name of its machine.
    let _namesakes = [machines.untyped(), instances.untyped()].map(|informer| {
        let queue = queue.clone();
        informer.subscribe(move |change| queue.add(change.object.meta().key()))
    });
    let _profiles = catalog.profiles().map(|informer| {
        let this = controller.clone();
        informer.subscribe(move |change| this.profile_changed(change.object.meta()))
    });
    let this = controller.clone();
    let _pins = catalog.pins.subscribe(move |change| this.pin_changed(change.object));
    queue.run("VirtualMachine", CONCURRENCY, |key| controller.clone().reconcile(key)).await;
}

impl Controller {
    fn profile_changed(&self, profile: &Meta) {
        let machines = match &*profile.namespace {
            "" => self.machines.list(),
            namespace => self.machines.in_namespace(namespace),
        };
        let users = machines.iter().filter(|machine| machine.matchers().any(|matcher| *matcher.name == *profile.name));
        users.for_each(|machine| self.queue.add(machine.metadata.key()));
    }

    fn pin_changed(&self, Pin { metadata, profile }: &Pin) {
        if profile.is_none() {
            return;
        }
        for machine in self.machines.in_namespace(&metadata.namespace) {
            let names_it = machine.matchers().any(|matcher| *matcher.revision_name == *metadata.name);
            if names_it || metadata.is_controlled_by(&machine.metadata) {
                self.queue.add(machine.metadata.key());
            }
        }
    }

    async fn reconcile(self: Arc<Self>, key: Key) -> Result<(), Error> {
        let Some(machine) = self.machines.get(&key) else { return Ok(()) };
        let instance = self.instances.get(&key);
        let pins = self.catalog.pins.owned_by(&machine.metadata.uid);
        let observed = Observed::new(&machine, instance.as_deref(), pins, &self.catalog);
        let recheck = |delay| self.queue.add_after(key.clone(), delay);
        let subject = Subject { resource: Machine::RESOURCE, meta: &machine.metadata, recheck: &recheck };
        let report = |write: &_, cause: &_| plan::plan_failure(&observed, write, cause, Timestamp::now());
        self.executor.execute_or_report(&subject, plan::plan(&observed, Timestamp::now()), report).await
    }
}
