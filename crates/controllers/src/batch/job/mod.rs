//! Runs a Job's pods until enough have succeeded or too many have failed, and deletes the Job when it expires.

mod backoff;
mod indexes;
mod ledger;
mod object;
mod plan;
mod pod;
mod policy;
mod scale;
#[cfg(test)]
mod simulation;
mod tally;
#[cfg(test)]
mod tests;
mod verdict;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use ledger::{Notes, OpenPods};
pub use object::{COMPLETE, FAILED, Job};
use parking_lot::Mutex;
use plan::Observed;
use skerry_reconcile::{Change, Informer, Key, Projection, Queue, kinds::PodSummary};

use crate::{
    CONCURRENCY, Context,
    action::{Action, Write},
    executor::{Error, Executor, Subject},
    ownership, pods,
};

struct Controller {
    jobs: Informer<Job>,
    pods: Informer<PodSummary>,
    open: Mutex<OpenPods>,
    notes: Mutex<HashMap<Key, Notes>>,
    /// The Jobs for which there may be pods to adopt. Looking reads every pod with the Job's labels.
    may_adopt: Mutex<HashSet<Key>>,
    queue: Queue,
    /// Pods that may hold the finalizer for no Job.
    abandoned: Queue,
    executor: Executor,
}

pub async fn run(context: &Context) {
    let controller = Arc::new(Controller {
        jobs: context.informers.get(),
        pods: context.informers.get(),
        open: Mutex::default(),
        notes: Mutex::default(),
        may_adopt: Mutex::default(),
        queue: Queue::default(),
        abandoned: Queue::default(),
        executor: Executor::new(context, "job-controller"),
    });
    tokio::join!(controller.jobs.synced(), controller.pods.synced());
    let (for_jobs, for_pods) = (controller.clone(), controller.clone());
    let _jobs = controller.jobs.subscribe(move |change| for_jobs.job_changed(&change));
    let _pods = controller.pods.subscribe(move |change| for_pods.pod_changed(&change));
    tokio::join!(
        controller.queue.run("Job", CONCURRENCY, |key| controller.clone().reconcile(key)),
        controller.abandoned.run("finalizer of Pod", CONCURRENCY, |key| controller.clone().release(key)),
    );
}

impl Controller {
    fn job_changed(&self, change: &Change<'_, Job>) {
        self.queue.add(change.object.metadata.key());
        let goes_on =
            |old: &Job| change.new.is_some_and(|new| new.metadata.uid == old.metadata.uid && !new.is_finished());
        if let Some(over) = change.old.filter(|old| !goes_on(old)) {
            self.open.lock().of(&over.metadata.uid).into_iter().for_each(|pod| self.abandoned.add(pod));
        }
    }

    fn pod_changed(&self, change: &Change<'_, PodSummary>) {
        self.open.lock().update(change);
        let revisions = change.old.into_iter().chain(change.new);
        revisions.filter_map(|pod| pod.metadata.controller_key("Job")).for_each(|job| self.queue.add(job));
        if change.new.is_some_and(|pod| self.is_abandoned(pod)) {
            self.abandoned.add(change.object.metadata.key());
        }
        let Some(pod) = ownership::newly_adoptable(change) else { return };
        for job in self.jobs.in_namespace(&pod.namespace) {
            if ownership::selects(&job.spec.selector, pod) {
                self.may_adopt.lock().insert(job.metadata.key());
                self.queue.add(job.metadata.key());
            }
        }
    }

    fn is_abandoned(&self, pod: &PodSummary) -> bool {
        let job = pod.metadata.controller_key("Job").and_then(|job| self.jobs.get(&job));
        plan::is_abandoned(pod, job.as_deref())
    }

    async fn release(self: Arc<Self>, key: Key) -> Result<(), Error> {
        let Some(pod) = self.pods.get(&key).filter(|pod| self.is_abandoned(pod)) else { return Ok(()) };
        let subject = Subject { resource: PodSummary::RESOURCE, meta: &pod.metadata, recheck: &drop };
        // Only from this revision, since another Job may be adopting the pod.
        let write = Write::remove_finalizer(PodSummary::RESOURCE, &pod.metadata, pod::FINALIZER);
        self.executor.execute(&subject, vec![write.into()]).await
    }

    async fn reconcile(self: Arc<Self>, key: Key) -> Result<(), Error> {
        let (notes, may_adopt) = (self.notes.lock().remove(&key), self.may_adopt.lock().remove(&key));
        let Some(job) = self.jobs.get(&key) else { return Ok(()) };
        let actions = if job.is_finished() || job.spec.is_managed_elsewhere() {
            Vec::from_iter(plan::plan_expiry(&job, Timestamp::now()))
        } else {
            let (uid, notes) = (&job.metadata.uid, notes.filter(|notes| notes.job == job.metadata.uid));
            let observed = self.observe(&job, may_adopt || notes.is_none());
            let mut notes = notes.unwrap_or_else(|| Notes::recall(uid, &self.pods.owned_by(uid)));
            let actions = plan::plan(&observed, &mut notes.streak, Timestamp::now());
            self.notes.lock().insert(key.clone(), notes);
            actions
        };
        let recheck = |delay| self.queue.add_after(key.clone(), delay);
        let subject = Subject { resource: Job::RESOURCE, meta: &job.metadata, recheck: &recheck };
        let outcome = self.executor.execute(&subject, actions).await;
        let refusal = outcome.as_ref().err().and_then(Error::refusal);
        if let Some(event) = refusal.and_then(|(write, cause)| pods::failure(write, &cause)) {
            self.executor.execute(&subject, vec![Action::Record(event)]).await?;
        }
        outcome
    }

    fn observe<'a>(&self, job: &'a Job, may_adopt: bool) -> Observed<'a> {
        let (meta, selector) = (&job.metadata, &job.spec.selector);
        let keys = self.open.lock().of(&meta.uid);
        let pods = keys.iter().filter(|key| key.namespace == meta.namespace).filter_map(|key| self.pods.get(key));
        let pods = pods.filter(|pod| pod.metadata.is_controlled_by(meta)).collect();
        let mut uncontrolled = Vec::new();
        if may_adopt {
            uncontrolled = ownership::adoptable(&self.pods, &meta.namespace, selector);
            uncontrolled.retain(|pod| !pod.metadata.is_deleting() && ownership::selects(selector, &pod.metadata));
        }
        if !uncontrolled.is_empty() {
            self.may_adopt.lock().insert(meta.key());
        }
        Observed { job, pods, uncontrolled }
    }
}
