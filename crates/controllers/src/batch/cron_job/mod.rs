//! Starts a CronJob's Jobs on time, and deletes the old ones.

mod object;
mod plan;
#[cfg(test)]
mod tests;
mod timetable;

use std::sync::Arc;

use jiff::{Timestamp, tz::TimeZone};
use object::CronJob;
use plan::Observed;
use skerry_reconcile::{Change, Event, Informer, Key, Projection, Queue};

use super::job::Job;
use crate::{
    CONCURRENCY, Context,
    action::{Action, Verb},
    executor::{Error, Executor, Subject},
};

struct Controller {
    cron_jobs: Informer<CronJob>,
    jobs: Informer<Job>,
    queue: Queue,
    executor: Executor,
}

pub async fn run(context: &Context) {
    let (cron_jobs, jobs) = (context.informers.get::<CronJob>(), context.informers.get::<Job>());
    tokio::join!(cron_jobs.synced(), jobs.synced());
    let queue = Queue::default();
    let (for_cron_jobs, for_jobs) = (queue.clone(), queue.clone());
    let _cron_jobs = cron_jobs.subscribe(move |change| for_cron_jobs.add(change.object.metadata.key()));
    let _jobs = jobs.subscribe(move |change| concerned(&change).for_each(|key| for_jobs.add(key)));
    let controller =
        Arc::new(Controller { cron_jobs, jobs, queue, executor: Executor::new(context, "cronjob-controller") });
    controller.queue.run("CronJob", CONCURRENCY, |key| controller.clone().reconcile(key)).await;
}

/// A CronJob cares when its Jobs come, finish and go, but not for their progress.
fn concerned(change: &Change<'_, Job>) -> impl Iterator<Item = Key> {
    let view = |job: &Job| Some((job.metadata.controller_key("CronJob")?, job.metadata.uid.clone(), job.is_finished()));
    let (old, new) = (change.old.and_then(view), change.new.and_then(view));
    (old != new).then_some([old, new]).into_iter().flatten().flatten().map(|(key, ..)| key)
}

impl Controller {
    async fn reconcile(self: Arc<Self>, key: Key) -> Result<(), Error> {
        let Some(cron_job) = self.cron_jobs.get(&key) else { return Ok(()) };
        let recheck = |delay| self.queue.add_after(key.clone(), delay);
        let subject = Subject { resource: CronJob::RESOURCE, meta: &cron_job.metadata, recheck: &recheck };
        let outcome = self.executor.execute(&subject, self.plan(&cron_job)).await;
        let warning = outcome.as_ref().err().and_then(Error::refusal).and_then(|(write, cause)| match write.verb {
            Verb::Create(_) => Some(plan::creation_failure(&cause)),
            Verb::Delete { .. } => Some(Event::warning("FailedDelete", format!("Deleted job: {cause}"))),
            _ => None,
        });
        self.executor.execute(&subject, Vec::from_iter(warning.map(Action::Record))).await?;
        outcome
    }

    fn plan(&self, cron_job: &CronJob) -> Vec<Action> {
        let meta = &cron_job.metadata;
        let mut jobs = self.jobs.owned_by(&meta.uid);
        jobs.retain(|job| job.metadata.namespace == meta.namespace && job.metadata.is_controlled_by(meta));
        let job_named = |name: &str| self.jobs.get(&Key::new(&meta.namespace, name));
        plan::plan(
            &Observed { cron_job, jobs, job_named: &job_named, local_zone: TimeZone::system() },
            Timestamp::now(),
        )
    }
}
