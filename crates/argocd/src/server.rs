//! What all calls share.

use skerry_gitops::Delivery;
use skerry_reconcile::{Api, Recorder};
use tokio::sync::Semaphore;

use crate::applications::Tombstones;
use crate::services::{connections::Connections, webhook};

/// The name under which writes appear in managedFields and Events.
pub const MANAGER: &str = "argocd-server";

pub struct Server {
    pub delivery: Delivery,
    /// Has all rights, so a handler uses it only after it has checked the caller's.
    pub api: Api,
    pub events: Recorder,
    pub tombstones: Tombstones,
    pub connections: Connections,
    pub webhooks: Semaphore,
}

impl Server {
    pub fn new(delivery: Delivery, client: kube::Client) -> Self {
        let api = Api::new(client, MANAGER);
        Self {
            delivery,
            events: Recorder::new(api.clone(), MANAGER, ""),
            api,
            tombstones: Tombstones::default(),
            connections: Connections::default(),
            webhooks: Semaphore::new(webhook::AT_ONCE),
        }
    }
}
