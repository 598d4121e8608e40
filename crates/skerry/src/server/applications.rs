//! Applications from git: their controller, and Argo CD's API.

use std::path::Path;

use skerry_apiserver::{Component, KUBERNETES_VERSION, Server};
use skerry_gitops::{Config, Delivery};

use super::Options;
use super::clients::client;

pub async fn start(options: &Options, data_dir: &Path, server: &Server) -> Delivery {
    let sources = skerry_sources::Config {
        cache_dir: data_dir.join("repositories"),
        local_root: options.local_repositories.clone(),
        limits: skerry_sources::Limits::default(),
    };
    let client = client(server, Component::Applications);
    let delivery = Delivery::new(client.clone(), Config { sources, kubernetes_version: KUBERNETES_VERSION });
    // The API answers from the controller's caches.
    delivery.synced().await;
    server.mount(skerry_argocd::routes(delivery.clone(), client));
    delivery
}
