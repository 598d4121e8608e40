//! Keeps in every namespace what its pods expect: the `default` ServiceAccount and the cluster's root certificate.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;
use skerry_reconcile::{Informer, Key, Labels, Meta, Object, Projection, Queue, Resource, kinds::Namespace};

use crate::{
    CONCURRENCY, Context,
    action::{Action, Write},
    executor::{Error, Executor, Subject},
};

const ACCOUNT: &str = "default";
const ROOT_CA: &str = "kube-root-ca.crt";
const ROOT_CA_KEY: &str = "ca.crt";

#[derive(Deserialize)]
struct ServiceAccount {
    metadata: Meta,
}

impl Object for ServiceAccount {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for ServiceAccount {
    const RESOURCE: Resource = Resource::new("v1", "ServiceAccount", "serviceaccounts");
}

#[derive(Deserialize)]
struct ConfigMap {
    metadata: Meta,
    #[serde(default)]
    data: Labels,
}

impl Object for ConfigMap {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for ConfigMap {
    const RESOURCE: Resource = Resource::new("v1", "ConfigMap", "configmaps");
}

fn plan(namespace: &Meta, has_account: bool, published: Option<&ConfigMap>, root_ca: &str) -> Vec<Action> {
    let account = (!has_account)
        .then(|| Write::create(ServiceAccount::RESOURCE, &namespace.name, json!({"metadata": {"name": ACCOUNT}})));
    let contents = || json!({"metadata": {"name": ROOT_CA}, "data": {ROOT_CA_KEY: root_ca}});
    let certificate = match published {
        Some(map) if map.data.get(ROOT_CA_KEY) == Some(root_ca) => None,
        Some(map) => Some(Write::merge(ConfigMap::RESOURCE, &map.metadata, contents())),
        None => Some(Write::create(ConfigMap::RESOURCE, &namespace.name, contents())),
    };
    let writes: Vec<_> = account.into_iter().chain(certificate).collect();
    if writes.is_empty() || namespace.is_deleting() { Vec::new() } else { vec![Action::Concurrently(writes)] }
}

struct Controller {
    namespaces: Informer<Namespace>,
    accounts: Informer<ServiceAccount>,
    certificates: Informer<ConfigMap>,
    root_ca: String,
    queue: Queue,
    executor: Executor,
}

pub async fn run(context: &Context, root_ca: String) {
    let controller = Arc::new(Controller {
        namespaces: context.informers.get(),
        accounts: context.informers.get(),
        certificates: Informer::single(context.client.clone(), &Key::new("", ROOT_CA)),
        root_ca,
        queue: Queue::default(),
        executor: Executor::new(context, "serviceaccount-controller"),
    });
    let Controller { namespaces, accounts, certificates, queue, .. } = &*controller;
    tokio::join!(namespaces.synced(), accounts.synced(), certificates.synced());
    let for_namespaces = queue.clone();
    let _namespaces = namespaces.subscribe(move |change| for_namespaces.add(change.object.metadata.key()));
    let _contents = [accounts.untyped(), certificates.untyped()].map(|informer| {
        let queue = queue.clone();
        informer.subscribe(move |change| {
            if let Some(old) = change.old {
                queue.add(Key::cluster(&old.meta().namespace));
            }
        })
    });
    queue.run("defaults of Namespace", CONCURRENCY, |key| controller.clone().reconcile(key)).await;
}

impl Controller {
    async fn reconcile(self: Arc<Self>, key: Key) -> Result<(), Error> {
        let Some(namespace) = self.namespaces.get(&key) else { return Ok(()) };
        let has_account = self.accounts.get(&Key::new(&key.name, ACCOUNT)).is_some();
        let published = self.certificates.get(&Key::new(&key.name, ROOT_CA));
        let recheck = |delay| self.queue.add_after(key.clone(), delay);
        let subject = Subject { resource: Namespace::RESOURCE, meta: &namespace.metadata, recheck: &recheck };
        self.executor
            .execute(&subject, plan(&namespace.metadata, has_account, published.as_deref(), &self.root_ca))
            .await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::*;

    #[test]
    fn what_is_missing_or_altered_is_restored_unless_the_namespace_is_going() {
        let cases = [
            (false, false, None, vec!["create ServiceAccount default", "create ConfigMap kube-root-ca.crt"]),
            (false, true, Some("altered"), vec!["patch ConfigMap kube-root-ca.crt"]),
            (false, true, Some("pem"), vec![]),
            (true, false, None, vec![]),
        ];
        for (deleting, has_account, published, expected) in cases {
            let namespace = Meta { deletion_timestamp: deleting.then(|| at(0)), ..Meta::default() };
            let map = published.map(|pem| parse::<ConfigMap>(&object(ROOT_CA, json!({"data": {ROOT_CA_KEY: pem}}))));
            assert_eq!(summary(&plan(&namespace, has_account, map.as_deref(), "pem")), expected);
        }
    }
}
