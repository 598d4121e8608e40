//! Whether Argo CD's kinds are built in, and the objects that come with them.

use rand::distr::{Alphanumeric, SampleString};
use serde_json::{Value, json};
use skerry_kinds::argo::{API_VERSION, APPLICATIONS, NAMESPACE, PROJECTS};

use crate::auth::{Component, PASSWORD_SECRET};
use crate::catalog::DEFINITIONS;
use crate::cluster::Cluster;
use crate::storage::{Cache, Parts};

const PASSWORD_LENGTH: usize = 24;

/// Whether the applications of this cluster belong to an Argo CD that was installed in it. Two controllers would fight
/// over them. The role marks a cluster that has run with the built-in one.
pub fn yields_to_installed_argocd(cache: &Cache) -> bool {
    let role = Component::Applications.user().username;
    let yields = cache.collection(DEFINITIONS).get(APPLICATIONS).is_some()
        && cache.collection("clusterroles.rbac.authorization.k8s.io").get(&role).is_none();
    if yields {
        tracing::warn!(
            "built-in applications stay off, because this cluster has its own definition {APPLICATIONS}; to switch, \
             stop Argo CD's controller, run `kubectl create clusterrole {role} --verb='*' --resource='*.*'` and restart"
        );
    }
    yields
}

/// The project `default` and the password of `admin`, where they are missing. Those that exist are their users'.
pub fn missing_objects(cluster: &Cluster) -> Vec<Value> {
    let namespace = cluster.get("namespaces", "", NAMESPACE).and_then(|it| it.parse::<Value>(Parts::METADATA).ok());
    // A namespace on its way out takes nothing new.
    if namespace.is_none_or(|namespace| !namespace["metadata"]["deletionTimestamp"].is_null()) {
        return Vec::new();
    }
    let project = cluster.get(PROJECTS, NAMESPACE, "default").is_none().then(default_project);
    let secret = cluster.get("secrets", NAMESPACE, PASSWORD_SECRET).is_none().then(password_secret);
    project.into_iter().chain(secret).collect()
}

fn default_project() -> Value {
    json!({
        "apiVersion": API_VERSION,
        "kind": "AppProject",
        "metadata": {"name": "default", "namespace": NAMESPACE},
        "spec": {
            "sourceRepos": ["*"],
            "destinations": [{"server": "*", "namespace": "*"}],
            "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
        },
    })
}

fn password_secret() -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": PASSWORD_SECRET, "namespace": NAMESPACE},
        "stringData": {"password": Alphanumeric.sample_string(&mut rand::rng(), PASSWORD_LENGTH)},
    })
}
