//! How many pods the owners of some pods want.

use std::sync::Arc;

use foldhash::HashMap;
use serde::Deserialize;
use skerry_reconcile::{AnyInformer, Api, Informer, Key, Meta, OwnerReference, Projection, kinds::PodSummary};

use super::plan::{Scale, Scales};
use crate::{
    Context,
    deployment::Deployment,
    executor::Error,
    inventory::Inventory,
    replica_set::{ReplicaSet, Replicated, ReplicationController},
    stateful_set::StatefulSet,
};

pub struct Workloads {
    api: Api,
    inventory: Arc<Inventory>,
    deployments: Informer<Deployment>,
    replica_sets: Informer<ReplicaSet>,
    replication_controllers: Informer<ReplicationController>,
    stateful_sets: Informer<StatefulSet>,
}

/// The `scale` subresource.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Subresource {
    metadata: Meta,
    spec: SubresourceSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SubresourceSpec {
    replicas: i64,
}

impl Workloads {
    pub fn new(Context { api, informers, .. }: &Context, inventory: Arc<Inventory>) -> Self {
        Self {
            api: api.clone(),
            inventory,
            deployments: informers.get(),
            replica_sets: informers.get(),
            replication_controllers: informers.get(),
            stateful_sets: informers.get(),
        }
    }

    pub fn informers(&self) -> [&AnyInformer; 4] {
        let Self { deployments, replica_sets, replication_controllers, stateful_sets, .. } = self;
        [deployments.untyped(), replica_sets.untyped(), replication_controllers.untyped(), stateful_sets.untyped()]
    }

    /// Leaves out the controllers that no longer exist.
    pub async fn scales(&self, namespace: &str, pods: &[Arc<PodSummary>]) -> Result<Scales, Error> {
        let controllers: HashMap<_, _> =
            pods.iter().filter_map(|pod| pod.metadata.controller()).map(|owner| (&owner.uid, owner)).collect();
        let mut scales = Scales::default();
        for owner in controllers.into_values() {
            let found = match self.cached(namespace, owner) {
                Some(scale) => Some(Ok(scale)),
                None => self.read(namespace, owner).await?,
            };
            scales.extend(found.map(|found| (owner.uid.clone(), found)));
        }
        Ok(scales)
    }

    /// The pods of a Deployment count by its scale, which stays the same while its ReplicaSets roll.
    fn cached(&self, namespace: &str, owner: &OwnerReference) -> Option<Scale> {
        let (uid, replicas) = match &*owner.kind {
            "ReplicaSet" => {
                let set = named(&self.replica_sets, namespace, owner)?;
                match set.metadata.controller().and_then(|owner| named(&self.deployments, namespace, owner)) {
                    Some(deployment) => (deployment.metadata.uid.clone(), deployment.spec.replicas),
                    None => (owner.uid.clone(), set.spec.replicas),
                }
            }
            "StatefulSet" => (owner.uid.clone(), named(&self.stateful_sets, namespace, owner)?.spec.replicas),
            _ => (owner.uid.clone(), named(&self.replication_controllers, namespace, owner)?.set().spec.replicas),
        };
        Some(Scale { uid, replicas })
    }

    async fn read(&self, namespace: &str, owner: &OwnerReference) -> Result<Option<Result<Scale, String>>, Error> {
        let kinds = self.inventory.kinds();
        if kinds.is_empty() {
            return Err(Error::StaleCache);
        }
        let Some(kind) = kinds.iter().find(|kind| kind.served.is_named_by(owner)) else { return Ok(None) };
        let key = Key::new(if kind.served.namespaced { namespace } else { "" }, &owner.name);
        let path = format!("{}/scale", kind.served.resource.object_path(&key));
        match self.api.get_path(&path, "application/json").await {
            Err(error) if error.is_object_not_found() => Ok(None),
            Err(error) if error.is_not_found() => {
                Ok(Some(Err(format!("{} does not implement the scale subresource", kind.served.resource.plural))))
            }
            reply => {
                let Subresource { metadata, spec } = reply?.parse()?;
                Ok((metadata.uid == owner.uid).then_some(Ok(Scale { uid: metadata.uid, replicas: spec.replicas })))
            }
        }
    }
}

fn named<T: Projection>(informer: &Informer<T>, namespace: &str, owner: &OwnerReference) -> Option<Arc<T>> {
    informer.get(&Key::new(namespace, &owner.name)).filter(|held| held.meta().uid == owner.uid)
}
