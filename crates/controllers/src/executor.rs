//! Performs plans.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use skerry_reconcile::{Api, ApiError, Informers, Key, Meta, ObjectRef, Recorder, Resource};
use tokio::sync::Semaphore;

use crate::{
    Context,
    action::{Action, Verb, Write},
};

/// Of all controllers together. More would finish no sooner, and users' requests and watches would queue behind them.
pub const WRITES_IN_FLIGHT: usize = 64;
/// How long a broken watch may hold up a reconcile.
const CACHE_PATIENCE: Duration = Duration::from_secs(300);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{source}")]
    Write { write: Box<Write>, source: ApiError },
    #[error(transparent)]
    Read(#[from] ApiError),
    #[error("it has just been deleted")]
    Deleted,
    #[error("the cache is behind the API server")]
    StaleCache,
}

impl Error {
    /// The write that failed and the cause, unless that is one of the races which a retry settles.
    pub fn refusal(&self) -> Option<(&Write, String)> {
        let Self::Write { write, source } = self else { return None };
        let race = source.is_conflict() || source.is_already_exists();
        (!race).then(|| (&**write, source.message()))
    }
}

/// The object that a plan is about.
pub struct Subject<'a> {
    pub resource: Resource,
    pub meta: &'a Meta,
    /// Queues it again after a delay.
    pub recheck: &'a (dyn Fn(Duration) + Sync),
}

/// A write that the caches must show before the subject is planned again.
struct Written {
    resource: Resource,
    version: u64,
    deleted: Option<(Key, Arc<str>)>,
}

pub struct Executor {
    api: Api,
    informers: Informers,
    recorder: Recorder,
    writes: Arc<Semaphore>,
}

impl Executor {
    /// `component` is the source of its Events.
    pub fn new(context: &Context, component: &'static str) -> Self {
        let recorder = Recorder::new(context.api.clone(), component, "");
        Self {
            api: context.api.clone(),
            informers: context.informers.clone(),
            recorder,
            writes: context.writes.clone(),
        }
    }

    /// Returns once the shared caches show every write that succeeded, even if a later one failed.
    pub async fn execute(&self, subject: &Subject<'_>, actions: Vec<Action>) -> Result<(), Error> {
        if actions.is_empty() {
            return Ok(());
        }
        let mut written = Vec::new();
        // Boxed, so that the many reconciles with nothing to do stay small.
        let outcome = Box::pin(self.perform(subject, actions, &mut written)).await;
        tokio::time::timeout(CACHE_PATIENCE, self.await_caches(written)).await.map_err(|_| Error::StaleCache)?;
        match outcome {
            // The subject is about to go with its namespace, so there is nothing to retry or report.
            Err(Error::Write { source, .. }) if source.is_namespace_terminating() => Ok(()),
            outcome => outcome,
        }
    }

    /// Like [`Executor::execute`]. If the server refuses a write, `report` plans how users are told of it and its cause.
    pub async fn execute_or_report(
        &self,
        subject: &Subject<'_>,
        actions: Vec<Action>,
        report: impl FnOnce(&Write, &str) -> Vec<Action>,
    ) -> Result<(), Error> {
        let outcome = self.execute(subject, actions).await;
        if let Some((write, cause)) = outcome.as_ref().err().and_then(Error::refusal) {
            self.execute(subject, report(write, &cause)).await?;
        }
        outcome
    }

    async fn perform(
        &self,
        subject: &Subject<'_>,
        actions: Vec<Action>,
        written: &mut Vec<Written>,
    ) -> Result<(), Error> {
        for action in actions {
            match action {
                Action::Write(write) => written.push(self.write(subject, write).await?),
                Action::Concurrently(writes) => {
                    let calls = stream::iter(writes).map(|write| self.write(subject, write));
                    let outcomes: Vec<_> = calls.buffer_unordered(WRITES_IN_FLIGHT).collect().await;
                    let mut failure = Ok(());
                    for outcome in outcomes {
                        failure = failure.and(outcome.map(|done| written.push(done)));
                    }
                    failure?;
                }
                Action::ConfirmAlive => {
                    let live = self.api.get(&subject.resource, &subject.meta.key()).await?.meta()?;
                    if live.uid != subject.meta.uid || live.is_deleting() {
                        return Err(Error::Deleted);
                    }
                }
                Action::Record(event) => self.recorder.record(subject.reference(), event),
                Action::RecheckAfter(delay) => (subject.recheck)(delay),
            }
        }
        Ok(())
    }

    async fn write(&self, subject: &Subject<'_>, write: Write) -> Result<Written, Error> {
        let stored = match self.call(&write).await {
            Ok(stored) => stored,
            Err(error) if error.is_not_found() && matches!(write.verb, Verb::Delete { .. }) => Meta::default(),
            Err(source) => return Err(Error::Write { write: Box::new(write), source }),
        };
        if let Some(mut event) = write.event {
            if write.key.name.is_empty() {
                event.message.push_str(&stored.name);
            }
            self.recorder.record(subject.reference(), event);
        }
        let deleted = match write.verb {
            Verb::Delete { uid, .. } => Some((write.key, uid)),
            _ => None,
        };
        Ok(Written { resource: write.resource, version: stored.resource_version, deleted })
    }

    async fn call(&self, Write { resource, key, verb, .. }: &Write) -> Result<Meta, ApiError> {
        let _turn = self.writes.acquire().await;
        match verb {
            Verb::Create(object) => self.api.create(resource, &key.namespace, object).await?.meta(),
            Verb::Patch(patch) => self.api.patch(resource, key, patch).await?.meta(),
            Verb::PatchStatus(patch) => self.api.patch_status(resource, key, patch).await?.meta(),
            Verb::Replace { subresource, body } => self.api.replace(resource, key, subresource, body).await?.meta(),
            // These answers can carry a revision that no watch of this kind will ever deliver.
            Verb::Delete { options, .. } => self.api.delete(resource, key, options).await.map(|_| Meta::default()),
            Verb::DeleteCollection => {
                self.api.delete_collection(resource, &key.namespace).await.map(|_| Meta::default())
            }
        }
    }

    async fn await_caches(&self, written: Vec<Written>) {
        for write in written {
            for informer in self.informers.running(&write.resource) {
                match &write.deleted {
                    Some((key, uid)) => informer.saw_deletion(key, uid).await,
                    None => informer.reached(write.version).await,
                }
            }
        }
    }
}

impl Subject<'_> {
    fn reference(&self) -> ObjectRef {
        ObjectRef::new(self.resource.clone(), self.meta)
    }
}
