//! Lets PersistentVolumeClaims and PersistentVolumes that are being deleted go once they are no longer in use.

use std::sync::Arc;

use serde::Deserialize;
use skerry_reconcile::{
    Api, Change, Informer, Key, Meta, Object, Projection, Queue,
    kinds::{Claim, PodSummary, Volume, VolumePhase},
};

use crate::{
    CONCURRENCY, Context,
    action::{Action, Write},
    executor::{Error, Executor, Subject},
};

const CLAIM_FINALIZER: &str = "kubernetes.io/pvc-protection";
const VOLUME_FINALIZER: &str = "kubernetes.io/pv-protection";

fn is_held(object: &Meta, finalizer: &str) -> bool {
    object.is_deleting() && object.has_finalizer(finalizer)
}

fn plan_claim(claim: &Meta, pods: &[Arc<PodSummary>]) -> Option<Action> {
    let in_use = pods.iter().any(|pod| uses(pod, claim));
    (is_held(claim, CLAIM_FINALIZER) && !in_use)
        .then(|| Write::remove_finalizer(Claim::RESOURCE, claim, CLAIM_FINALIZER).into())
}

fn plan_volume(Volume { metadata, status, .. }: &Volume) -> Option<Action> {
    (is_held(metadata, VOLUME_FINALIZER) && status.phase != VolumePhase::Bound)
        .then(|| Write::remove_finalizer(Volume::RESOURCE, metadata, VOLUME_FINALIZER).into())
}

/// A finished pod still counts. One that has shut down frees its own claims, which its deletion may be waiting for.
fn uses(pod: &PodSummary, claim: &Meta) -> bool {
    pod.node_name.is_some()
        && pod.claims.iter().any(|name| **name == *claim.name)
        && !(has_shut_down(pod) && claim.is_controlled_by(&pod.metadata))
}

fn has_shut_down(pod: &PodSummary) -> bool {
    pod.metadata.deletion_grace_period_seconds == Some(0)
}

struct Controller {
    api: Api,
    claims: Informer<Claim>,
    volumes: Informer<Volume>,
    pods: Informer<PodSummary>,
    /// A key without a namespace is a volume's.
    queue: Queue,
    executor: Executor,
}

pub async fn run(context: &Context) {
    let controller = Arc::new(Controller {
        api: context.api.clone(),
        claims: context.informers.get(),
        volumes: context.informers.get(),
        pods: context.informers.get(),
        queue: Queue::default(),
        executor: Executor::new(context, "volume-protection-controller"),
    });
    let Controller { claims, volumes, pods, queue, .. } = &*controller;
    tokio::join!(claims.synced(), volumes.synced(), pods.synced());
    let _protected = [claims.untyped(), volumes.untyped()].map(|informer| {
        let queue = queue.clone();
        informer.subscribe(move |change| {
            if let Some(deleting) = change.new.map(Object::meta).filter(|new| new.is_deleting()) {
                queue.add(deleting.key());
            }
        })
    });
    let this = controller.clone();
    let _pods = pods.subscribe(move |change| this.pod_changed(&change));
    queue.run("protection of", CONCURRENCY, |key| controller.clone().reconcile(key)).await;
}

impl Controller {
    fn pod_changed(&self, change: &Change<'_, PodSummary>) {
        let Some(old) = change.old.filter(|_| change.new.is_none_or(has_shut_down)) else { return };
        old.claims.iter().for_each(|claim| self.queue.add(Key::new(&old.metadata.namespace, claim)));
    }

    async fn reconcile(self: Arc<Self>, key: Key) -> Result<(), Error> {
        let (resource, release) = match &*key.namespace {
            "" => (Volume::RESOURCE, self.volumes.get(&key).and_then(|volume| plan_volume(&volume))),
            _ => (Claim::RESOURCE, self.release_claim(&key).await?),
        };
        let meta = Meta { namespace: key.namespace, name: key.name, ..Meta::default() };
        self.executor.execute(&Subject { resource, meta: &meta, recheck: &|_| () }, release.into_iter().collect()).await
    }

    /// The cache may say that a claim is in use. Only the API server can say that it is not.
    async fn release_claim(&self, key: &Key) -> Result<Option<Action>, Error> {
        #[derive(Deserialize)]
        struct List {
            items: Vec<Arc<PodSummary>>,
        }
        let claim = self.claims.get(key).filter(|claim| is_held(&claim.metadata, CLAIM_FINALIZER));
        let unused =
            |claim: &Arc<Claim>| plan_claim(&claim.metadata, &self.pods.in_namespace(&key.namespace)).is_some();
        let Some(claim) = claim.filter(unused) else { return Ok(None) };
        let path = PodSummary::RESOURCE.collection_path(&key.namespace);
        let live: List = self.api.get_path(&path, "application/json").await?.parse()?;
        Ok(plan_claim(&claim.metadata, &live.items))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::fixtures::*;

    fn deleting(name: &str, finalizer: &str) -> Value {
        object(name, json!({"metadata": {"deletionTimestamp": at(0), "finalizers": [finalizer, "other"]}}))
    }

    #[test]
    fn a_claim_is_held_by_scheduled_pods() {
        let volumes = |volume| json!({"spec": {"volumes": [volume]}});
        let using = |name, changes| merged(changes, &volumes(json!({"persistentVolumeClaim": {"claimName": name}})));
        let cases = [
            (using("a-data", json!({})), false),
            (using("a-data", json!({"metadata": {"deletionTimestamp": at(30)}})), false),
            (volumes(json!({"name": "data", "ephemeral": {}})), false),
            (volumes(json!({"name": "data", "emptyDir": {}})), true),
            (using("another", json!({})), true),
            (using("a-data", json!({"spec": {"nodeName": null}})), true),
            (using("a-data", json!({"status": {"phase": "Succeeded"}})), false),
        ];
        let claim = parse::<Claim>(&deleting("a-data", CLAIM_FINALIZER));
        for (changes, released) in cases {
            assert_eq!(plan_claim(&claim.metadata, &[pod("a", changes.clone())]).is_some(), released, "{changes}");
        }
        assert_eq!(plan_claim(&Meta { deletion_timestamp: None, ..claim.metadata.clone() }, &[]), None);
    }

    #[test]
    fn a_pod_that_has_shut_down_frees_only_the_claims_that_it_owns() {
        let metadata = json!({"deletionTimestamp": at(0), "deletionGracePeriodSeconds": 0});
        let pod = pod("a", json!({"metadata": metadata, "spec": {"volumes": [{"name": "data", "ephemeral": {}}]}}));
        for (owner, used) in [("a", false), ("b", true)] {
            let claim = object("a-data", json!({"metadata": {"ownerReferences": controlled_by("Pod", owner)}}));
            assert_eq!(uses(&pod, &parse::<Claim>(&claim).metadata), used);
        }
    }

    #[test]
    fn a_volume_is_held_while_it_is_bound() {
        let volume =
            |phase| parse::<Volume>(&merged(deleting("v", VOLUME_FINALIZER), &json!({"status": {"phase": phase}})));
        assert_eq!(plan_volume(&volume("Bound")), None);
        let release = [plan_volume(&volume("Released")).unwrap()];
        assert_eq!(body(writes(&release)[0])["metadata"]["finalizers"], json!(["other"]));
    }
}
