//! Says which changes wake the planners of claims and volumes.

use std::sync::Arc;

use skerry_reconcile::{
    Api, Change, Informer, Key, Meta, Projection, Queue, Resource,
    kinds::{Claim, NodeSummary, StorageClass, Volume, VolumePhase},
};

use super::{
    claim::{self, Choices},
    volume,
};
use crate::{
    Context,
    action::Action,
    executor::{Error, Executor, Subject},
};

struct Binder {
    api: Api,
    claims: Informer<Claim>,
    volumes: Informer<Volume>,
    classes: Informer<StorageClass>,
    nodes: Informer<NodeSummary>,
    /// A key without a namespace is a volume's.
    queue: Queue,
    executor: Executor,
}

pub async fn run(context: &Context) {
    let binder = Arc::new(Binder {
        api: context.api.clone(),
        claims: context.informers.get(),
        volumes: context.informers.get(),
        classes: context.informers.get(),
        nodes: context.informers.get(),
        queue: Queue::default(),
        executor: Executor::new(context, "persistentvolume-controller"),
    });
    let Binder { claims, volumes, classes, nodes, queue, .. } = &*binder;
    tokio::join!(claims.synced(), volumes.synced(), classes.synced(), nodes.synced());
    let [for_claims, for_volumes, for_classes, for_nodes] = std::array::from_fn(|_| binder.clone());
    let _subscriptions = [
        claims.subscribe(move |change| for_claims.claim_changed(&change)),
        volumes.subscribe(move |change| for_volumes.volume_changed(&change)),
        classes.subscribe(move |_| for_classes.wake_unbound()),
        nodes.subscribe(move |change| {
            if change.old.map(|old| &old.metadata.labels) != change.new.map(|new| &new.metadata.labels) {
                for_nodes.wake_unbound();
            }
        }),
    ];
    // One at a time, or every waiting claim would reach for the same volume.
    queue.run("binding of", 1, |key| binder.clone().reconcile(key)).await;
}

impl Binder {
    fn claim_changed(&self, change: &Change<'_, Claim>) {
        self.queue.add(change.object.metadata.key());
        // Its going, or its binding, settles the fate of every volume that is kept for it.
        let Some(old) = change.old else { return };
        if change.new.is_none_or(|new| new.metadata.uid != old.metadata.uid || new.volume() != old.volume()) {
            let reserved = self.volumes.list().into_iter().filter(|volume| volume.is_reserved_for(old));
            reserved.for_each(|volume| self.queue.add(volume.metadata.key()));
        }
    }

    fn volume_changed(&self, change: &Change<'_, Volume>) {
        self.queue.add(change.object.metadata.key());
        for held in [change.old, change.new].into_iter().flatten().flat_map(|volume| &volume.spec.claim_ref) {
            self.queue.add(held.key());
        }
        if change.new.is_some_and(|new| new.status.phase == VolumePhase::Available) {
            self.wake_unbound();
        }
    }

    fn wake_unbound(&self) {
        let unbound = self.claims.list().into_iter().filter(|claim| !claim.holds_volume());
        unbound.for_each(|claim| self.queue.add(claim.metadata.key()));
    }

    async fn reconcile(self: Arc<Self>, key: Key) -> Result<(), Error> {
        if key.namespace.is_empty() {
            let Some(volume) = self.volumes.get(&key) else { return Ok(()) };
            let write = volume::plan(&volume, self.claim_of(&volume).await?.as_deref());
            return self.execute(Volume::RESOURCE, &volume.metadata, Vec::from_iter(write.map(Action::from))).await;
        }
        let Some(claim) = self.claims.get(&key) else { return Ok(()) };
        let actions = match claim.volume() {
            Some(volume) => claim::plan_named(&claim, self.volumes.get(&volume).as_deref()),
            None => claim::plan_open(
                &claim,
                &Choices { volumes: self.volumes.list(), classes: self.classes.list(), nodes: self.nodes.list() },
            ),
        };
        self.execute(Claim::RESOURCE, &claim.metadata, actions).await
    }

    /// A release can destroy data, so only the API server may say that the claim has gone.
    async fn claim_of(&self, volume: &Volume) -> Result<Option<Arc<Claim>>, Error> {
        let Some(held) = volume.spec.claim_ref.as_ref().filter(|held| !held.uid.is_empty()) else { return Ok(None) };
        let is_it = |claim: &Arc<Claim>| volume.is_reserved_for(claim);
        if let Some(claim) = self.claims.get(&held.key()).filter(is_it) {
            return Ok(Some(claim));
        }
        match self.api.get(&Claim::RESOURCE, &held.key()).await {
            Err(error) if error.is_not_found() => Ok(None),
            live => Ok(Some(live?.parse()?).filter(is_it)),
        }
    }

    async fn execute(&self, resource: Resource, meta: &Meta, actions: Vec<Action>) -> Result<(), Error> {
        self.executor.execute(&Subject { resource, meta, recheck: &|_| () }, actions).await
    }
}
