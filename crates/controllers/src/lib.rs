//! The built-in controllers.
//!
//! Each has a pure `plan` from what it observes to a list of actions, and a little wiring that says which changes
//! wake it. One executor performs the actions of all of them.
#![forbid(unsafe_code)]

mod action;
mod amount;
mod batch;
mod condition;
mod daemon_set;
mod deployment;
mod disruption;
mod endpoint_slice;
mod endpoints;
mod event_expiry;
mod executor;
#[cfg(test)]
mod fixtures;
mod garbage;
mod history;
mod inventory;
mod namespace;
mod namespace_defaults;
mod node;
mod ownership;
mod pods;
mod replica_set;
mod role_aggregation;
mod stateful_set;
mod stranded_pods;
mod template;
mod virt;
mod volumes;

use std::{sync::Arc, time::Duration};

use skerry_reconcile::{Api, Informers};
use tokio::sync::Semaphore;

use crate::inventory::Inventory;

/// Reconciles of one controller that run at a time. They mostly wait for commits, which they then share.
const CONCURRENCY: usize = 32;

#[derive(Clone)]
pub struct Config {
    /// The authority that signed the API server's certificate, published in every namespace.
    pub root_ca_pem: String,
    /// How long an Event is kept after its last write.
    pub event_ttl: Duration,
}

/// Runs every controller until dropped.
pub async fn run(client: kube::Client, informers: Informers, config: Config) {
    let api = Api::new(client.clone(), "kube-controller-manager");
    let context = Context { api, client, informers, writes: Arc::new(Semaphore::new(executor::WRITES_IN_FLIGHT)) };
    let inventory = Inventory::new(&context);
    // The inventory comes last, so that it finds the others' informers running and shares them.
    tokio::join!(
        biased;
        replica_set::run(&context),
        deployment::run(&context),
        daemon_set::run(&context),
        stateful_set::run(&context),
        batch::run(&context),
        disruption::run(&context, inventory.clone()),
        role_aggregation::run(&context),
        virt::run(&context),
        volumes::run(&context),
        endpoint_slice::run(&context),
        endpoints::run(&context),
        event_expiry::run(&context, config.event_ttl),
        node::run(&context),
        stranded_pods::run(&context),
        namespace_defaults::run(&context, config.root_ca_pem),
        namespace::run(&context, inventory.clone()),
        garbage::run(&context, inventory.clone()),
        inventory.run(),
    );
}

/// What every controller starts from.
struct Context {
    client: kube::Client,
    api: Api,
    informers: Informers,
    writes: Arc<Semaphore>,
}
