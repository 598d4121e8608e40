//! The Secrets and ConfigMaps of the `argocd` namespace that configure delivery.

use std::{collections::BTreeMap, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::SignedDuration;
use serde::Deserialize;
use skerry_reconcile::{Informer, Key, Meta, Object, Projection, Resource, Subscription};
use skerry_sources::{Access, Repository};

use crate::NAMESPACE;

const SECRET_TYPE: &str = "argocd.argoproj.io/secret-type";
const GENERAL: &str = "argocd-cm";
const KNOWN_HOSTS: &str = "argocd-ssh-known-hosts-cm";
const CERTIFICATES: &str = "argocd-tls-certs-cm";
const DEFAULT_POLL_INTERVAL: Duration = Duration::from_secs(120);

#[derive(Deserialize)]
struct Secret {
    metadata: Meta,
    #[serde(default)]
    data: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct ConfigMap {
    metadata: Meta,
    #[serde(default)]
    data: BTreeMap<String, String>,
}

impl Object for Secret {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Object for ConfigMap {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for Secret {
    const RESOURCE: Resource = Resource::new("v1", "Secret", "secrets");
}

impl Projection for ConfigMap {
    const RESOURCE: Resource = Resource::new("v1", "ConfigMap", "configmaps");
}

pub struct Settings {
    secrets: Informer<Secret>,
    config_maps: Informer<ConfigMap>,
}

impl Settings {
    pub fn watch(client: &kube::Client) -> Self {
        Self {
            secrets: Informer::private(client.clone(), NAMESPACE, ""),
            config_maps: Informer::private(client.clone(), NAMESPACE, ""),
        }
    }

    pub async fn synced(&self) {
        tokio::join!(self.secrets.synced(), self.config_maps.synced());
    }

    pub fn subscribe(&self, notify: impl Fn() + Clone + Send + Sync + 'static) -> [Subscription; 2] {
        let on_secret = notify.clone();
        [
            self.secrets.subscribe(move |change| {
                if change
                    .old
                    .into_iter()
                    .chain(change.new)
                    .any(|secret| secret.metadata.labels.get(SECRET_TYPE).is_some())
                {
                    on_secret();
                }
            }),
            self.config_maps.subscribe(move |change| {
                if [GENERAL, KNOWN_HOSTS, CERTIFICATES].contains(&&*change.object.metadata.name) {
                    notify();
                }
            }),
        ]
    }

    pub fn access(&self) -> Access {
        Access {
            repositories: self.repositories("repository"),
            templates: self.repositories("repo-creds"),
            known_hosts: self.data(KNOWN_HOSTS).remove("ssh_known_hosts").unwrap_or_default(),
            certificates: self.data(CERTIFICATES),
        }
    }

    /// `None` where polling is switched off.
    pub fn poll_interval(&self) -> Option<Duration> {
        let Some(text) = self.data(GENERAL).remove("timeout.reconciliation") else {
            return Some(DEFAULT_POLL_INTERVAL);
        };
        match text.trim().parse::<SignedDuration>().and_then(Duration::try_from) {
            _ if text.trim() == "0" => None,
            Ok(interval) => (!interval.is_zero()).then(|| interval.max(Duration::from_secs(1))),
            Err(cause) => {
                tracing::warn!("ignoring timeout.reconciliation in {GENERAL}: {cause}");
                Some(DEFAULT_POLL_INTERVAL)
            }
        }
    }

    pub fn node_labels(&self) -> Vec<String> {
        let list = self.data(GENERAL).remove("application.allowedNodeLabels").unwrap_or_default();
        list.split(',').map(str::trim).filter(|label| !label.is_empty()).map(String::from).collect()
    }

    fn data(&self, name: &str) -> BTreeMap<String, String> {
        self.config_maps.get(&Key::new(NAMESPACE, name)).map(|found| found.data.clone()).unwrap_or_default()
    }

    fn repositories(&self, secret_type: &str) -> Vec<Repository> {
        let decode = |(key, value): (&String, &String)| {
            Some((key.clone(), String::from_utf8(BASE64_STANDARD.decode(value).ok()?).ok()?))
        };
        let secrets = self.secrets.labelled(NAMESPACE, &[(SECRET_TYPE, secret_type)].into_iter().collect());
        let read = |secret: &Secret| Repository::from_secret(&secret.data.iter().filter_map(decode).collect());
        secrets.iter().filter_map(|secret| read(secret)).collect()
    }
}
