//! Keeps a StatefulSet's numbered pods running, each with its own claims.

mod claims;
mod identity;
mod object;
mod plan;
mod roster;
mod strategy;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use jiff::Timestamp;
pub use object::StatefulSet;
use plan::Observed;
use skerry_reconcile::{
    Change, Informer, Key, Meta, Object, Projection, Queue,
    kinds::{Claim, PodSummary},
};

use crate::{
    CONCURRENCY, Context,
    executor::{Error, Executor, Subject},
    history::{History, Revision},
    ownership,
};

struct Controller {
    sets: Informer<StatefulSet>,
    revisions: Informer<Revision>,
    claims: Informer<Claim>,
    pods: Informer<PodSummary>,
    queue: Queue,
    executor: Executor,
}

pub async fn run(context: &Context) {
    let controller = Arc::new(Controller {
        sets: context.informers.get(),
        revisions: context.informers.get(),
        claims: context.informers.get(),
        pods: context.informers.get(),
        queue: Queue::default(),
        executor: Executor::new(context, "statefulset-controller"),
    });
    let Controller { sets, revisions, claims, pods, queue, .. } = &*controller;
    tokio::join!(sets.synced(), revisions.synced(), claims.synced(), pods.synced());
    let [for_sets, for_revisions, for_claims, for_pods] = std::array::from_fn(|_| controller.clone());
    let _sets = sets.subscribe(move |change| for_sets.queue.add(change.object.metadata.key()));
    let _revisions = revisions.subscribe(move |change| for_revisions.dependent_changed(&change));
    let _claims = claims.subscribe(move |change| for_claims.claim_changed(&change.object.metadata));
    let _pods = pods.subscribe(move |change| for_pods.pod_changed(&change));
    queue.run("StatefulSet", CONCURRENCY, |key| controller.clone().reconcile(key)).await;
}

impl Controller {
    fn dependent_changed<T: Object>(&self, change: &Change<'_, T>) {
        let concerned = ownership::concerned(change, &self.sets, |set| &set.spec.selector);
        concerned.into_iter().for_each(|key| self.queue.add(key));
    }

    fn pod_changed(&self, change: &Change<'_, PodSummary>) {
        self.dependent_changed(change);
        // A stranger may have held the name that a set needs.
        let pod = &change.object.metadata;
        if let Some((stem, _ordinal)) = pod.name.rsplit_once('-').filter(|_| change.new.is_none())
            && let Some(set) = self.sets.get(&Key::new(&pod.namespace, stem))
        {
            self.queue.add(set.metadata.key());
        }
    }

    fn claim_changed(&self, claim: &Meta) {
        let sets = self.sets.in_namespace(&claim.namespace);
        sets.iter().filter(|set| set.may_use(claim)).for_each(|set| self.queue.add(set.metadata.key()));
    }

    async fn reconcile(self: Arc<Self>, key: Key) -> Result<(), Error> {
        let Some(set) = self.sets.get(&key) else { return Ok(()) };
        let find_claim = |name: &str| self.claims.get(&Key::new(&key.namespace, name));
        let actions = plan::plan(&self.observe(&set), &find_claim, Timestamp::now());
        let recheck = |delay| self.queue.add_after(key.clone(), delay);
        let subject = Subject { resource: StatefulSet::RESOURCE, meta: &set.metadata, recheck: &recheck };
        let report = |write: &_, cause: &_| plan::plan_failure(&self.observe(&set), write, cause, Timestamp::now());
        self.executor.execute_or_report(&subject, actions, report).await
    }

    fn observe<'a>(&self, set: &'a StatefulSet) -> Observed<'a> {
        let mut pods = ownership::adoptable(&self.pods, &set.metadata.namespace, &set.spec.selector);
        pods.extend(
            self.pods.owned_by(&set.metadata.uid).into_iter().filter(|pod| pod.metadata.controller().is_some()),
        );
        Observed { set, history: History::observe(set.workload(), &self.revisions), pods }
    }
}
