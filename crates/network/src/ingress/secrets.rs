//! Keeps the proxy's certificates equal to the Secrets that Ingresses name. No other Secret is read.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use rustls::sign::CertifiedKey;
use serde::Deserialize;
use skerry_reconcile::{Event, Informer, Key, Meta, Object, ObjectRef, Projection, Recorder, Resource, Subscription};

use super::object::{IngressSummary, follow_served, served};
use super::tls::{self, ByHost, Certificates};
use crate::pending::Pending;

#[derive(Deserialize)]
#[serde(from = "WireSecret")]
struct TlsSecret {
    metadata: Meta,
    certificate: Result<Arc<CertifiedKey>, &'static str>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireSecret {
    metadata: Meta,
    data: BTreeMap<String, String>,
}

impl From<WireSecret> for TlsSecret {
    fn from(WireSecret { metadata, data }: WireSecret) -> Self {
        let value = |key| data.get(key).map_or("", String::as_str);
        Self { metadata, certificate: tls::load(value("tls.crt"), value("tls.key")).map(Arc::new) }
    }
}

impl Object for TlsSecret {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for TlsSecret {
    const RESOURCE: Resource = Resource::new("v1", "Secret", "secrets");
}

pub(super) struct Secrets {
    client: kube::Client,
    events: Recorder,
    ingresses: Informer<IngressSummary>,
    certificates: Arc<Certificates>,
    default: Option<Key>,
    watches: BTreeMap<Key, (Informer<TlsSecret>, Subscription)>,
    /// Ingresses and Secrets alike.
    changed: Pending,
    _subscription: Subscription,
    /// The problems that still last, each with its Ingress, or with none for the default certificate.
    reported: HashSet<(Option<ObjectRef>, String)>,
}

impl Secrets {
    pub fn new(
        client: kube::Client,
        events: Recorder,
        ingresses: Informer<IngressSummary>,
        certificates: Arc<Certificates>,
        default: Option<Key>,
    ) -> Self {
        let (changed, watches, reported) = (Pending::default(), BTreeMap::new(), HashSet::new());
        let _subscription = follow_served(&ingresses, changed.clone());
        Self { client, events, ingresses, certificates, default, watches, changed, _subscription, reported }
    }

    pub async fn run(mut self) {
        loop {
            self.changed.wait().await;
            self.refresh().await;
        }
    }

    pub async fn refresh(&mut self) {
        self.changed.take();
        let ingresses = served(&self.ingresses);
        // The flag's Secret goes first, so no Ingress replaces it.
        let mut uses: Vec<_> = self.default.iter().map(|secret| (None, secret.clone(), vec![""])).collect();
        for ingress in &ingresses {
            let object = ObjectRef::new(IngressSummary::RESOURCE, &ingress.metadata);
            uses.extend(secrets_of(ingress).map(|(secret, hosts)| (Some(object.clone()), secret, hosts)));
        }
        self.watch(uses.iter().map(|(_, secret, _)| secret).collect()).await;

        let (mut by_host, mut problems) = (ByHost::default(), HashSet::new());
        for (user, key, hosts) in uses {
            match self.watches[&key].0.get(&key).map_or(Err("it does not exist"), |secret| secret.certificate.clone()) {
                Ok(certificate) => {
                    for host in hosts {
                        by_host.entry(host.trim_start_matches('*').into()).or_insert_with(|| certificate.clone());
                    }
                }
                Err(cause) => _ = problems.insert((user, format!("Cannot use the Secret {key} for TLS: {cause}"))),
            }
        }
        self.certificates.by_host.store(Arc::new(by_host));
        for (user, message) in problems.difference(&self.reported) {
            match user {
                Some(ingress) => self.events.record(ingress.clone(), Event::warning("InvalidCertificate", message)),
                None => tracing::warn!("{message} (see --ingress-default-certificate)"),
            }
        }
        self.reported = problems;
    }

    /// Watches exactly these Secrets, and waits until each is known.
    async fn watch(&mut self, wanted: BTreeSet<&Key>) {
        self.watches.retain(|key, _| wanted.contains(key));
        for key in wanted {
            self.watches.entry(key.clone()).or_insert_with(|| {
                let (informer, changed) =
                    (Informer::<TlsSecret>::single(self.client.clone(), key), self.changed.clone());
                let subscription = informer.subscribe(move |change| changed.add(change.object.metadata.key()));
                (informer, subscription)
            });
        }
        for (informer, _) in self.watches.values() {
            informer.synced().await;
        }
    }
}

/// Each Secret with the hosts that it is for. Entries that list none come last, and are for the hosts of the rules.
fn secrets_of(ingress: &IngressSummary) -> impl Iterator<Item = (Key, Vec<&str>)> {
    let mut entries: Vec<_> = ingress.spec.tls.iter().filter(|entry| !entry.secret_name.is_empty()).collect();
    entries.sort_by_key(|entry| entry.hosts.is_empty());
    entries.into_iter().map(|entry| {
        let hosts = match (entry.hosts.as_slice(), ingress.spec.rules.as_slice()) {
            ([], []) => vec![""],
            ([], rules) => rules.iter().map(|rule| rule.host.as_str()).collect(),
            (hosts, _) => hosts.iter().map(String::as_str).collect(),
        };
        (Key::new(ingress.namespace(), &entry.secret_name), hosts)
    })
}
