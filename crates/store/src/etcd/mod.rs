//! The store of several servers. Each follows etcd through one watch.

mod feed;
mod layout;
mod members;
mod restore;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;

use feed::{Feed, Position};
use layout::{HEAD, Head};
pub use members::EtcdConfig;
use members::Members;
use wire::{Compare, Operation, Page, Range, Transaction};

use crate::{Error, Follower, Revision, Snapshot, Store, Write};

/// How long the follower may take to see what etcd has confirmed.
const LAG_LIMIT: Duration = Duration::from_secs(5);
/// A restore has to be read again in full.
const RELOAD_LIMIT: Duration = Duration::from_secs(300);
/// etcd keeps its history until a client compacts it. Between one and two of these periods are left.
const COMPACTION_PERIOD: Duration = Duration::from_secs(300);

/// Asks for etcd's revision of the last commit.
type Question = oneshot::Sender<Result<u64, Error>>;

pub struct EtcdStore {
    members: Arc<Members>,
    position: watch::Sender<Position>,
    questions: mpsc::UnboundedSender<Question>,
    tasks: Mutex<JoinSet<()>>,
}

impl EtcdStore {
    /// Checks the settings, and connects on first use. Call it inside a Tokio runtime.
    pub fn new(config: &EtcdConfig) -> Result<Self, Error> {
        let (members, mut tasks) = (Arc::new(Members::new(config)?), JoinSet::new());
        let (questions, asked) = mpsc::unbounded_channel();
        tasks.spawn(answer(members.clone(), asked));
        Ok(Self { members, position: watch::Sender::default(), questions, tasks: tasks.into() })
    }

    async fn reach(&self, revision: u64, limit: Duration) -> Result<(), Error> {
        let mut position = self.position.subscribe();
        let reached = tokio::time::timeout(limit, position.wait_for(|position| position.revision >= revision)).await;
        reached.map(drop).map_err(|_| Error::Unavailable("this server has fallen behind etcd".into()))
    }
}

impl Store for EtcdStore {
    fn follow(&self, follower: Arc<dyn Follower>) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async move {
            let feed = Feed { members: self.members.clone(), follower, position: self.position.clone() };
            feed.load().await?;
            let mut tasks = self.tasks.lock();
            tasks.spawn(feed.run());
            tasks.spawn(compact(self.members.clone(), self.position.subscribe()));
            Ok(())
        })
    }

    fn commit(&self, write: Write) -> BoxFuture<'_, Result<Revision, Error>> {
        Box::pin(async move {
            write.check_size()?;
            let head = self.position.borrow().head;
            let verdict = self.members.transact(transaction(head, write)).await?;
            if verdict.succeeded {
                self.reach(verdict.header.revision, LAG_LIMIT).await?;
                return Ok(verdict.header.revision + head.offset);
            }
            let page = verdict.outcomes.into_iter().find_map(|outcome| outcome.read).unwrap_or_default();
            self.reach(last_commit(&page)?, LAG_LIMIT).await?;
            Err(Error::Conflict)
        })
    }

    fn catch_up(&self) -> BoxFuture<'_, Result<(), Error>> {
        let (question, answer) = oneshot::channel();
        // If nobody answers any more, the question is dropped, and `answer` says so.
        let _ = self.questions.send(question);
        Box::pin(async move {
            let revision = answer.await.map_err(|_| Error::Unavailable("it has been closed".into()))??;
            self.reach(revision, LAG_LIMIT).await
        })
    }

    fn restore(&self, snapshot: Snapshot) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async move { self.reach(restore::restore(&self.members, snapshot).await?, RELOAD_LIMIT).await })
    }
}

fn transaction(head: Head, write: Write) -> Transaction {
    // No key has the highest revision, so what was read before a restore conflicts.
    let exact =
        |revision| Some(head.etcd_revision(revision)).filter(|&revision| revision > 0).unwrap_or(i64::MAX as u64);
    let guards = write.guards.iter().map(|(key, revision)| match key.ends_with('/') {
        true => Compare::none_newer(head.key(key), head.etcd_revision(*revision)),
        false => Compare::has_revision(head.key(key), exact(*revision)),
    });
    let key = head.key(&write.key);
    let own = Compare::has_revision(key.clone(), write.expected.map_or(0, exact));
    let change = match write.value {
        Some(value) => head.put(&write.key, value),
        None => Operation::delete(Range::key(&key)),
    };
    Transaction {
        conditions: guards.chain([own, head.is_current()]).collect(),
        then: vec![change, head.write()],
        otherwise: vec![Operation::read(Range::key(HEAD))],
    }
}

fn last_commit(head: &Page) -> Result<u64, Error> {
    let revision = head.entries.first().map(|head| head.mod_revision);
    revision.ok_or_else(|| Error::Unavailable(format!("{HEAD} has been removed from etcd")))
}

/// One read serves all who asked before it began.
async fn answer(members: Arc<Members>, mut asked: mpsc::UnboundedReceiver<Question>) {
    let (mut questions, mut was_failing) = (Vec::new(), false);
    while asked.recv_many(&mut questions, usize::MAX).await > 0 {
        let outcome = members.read(Range::key(HEAD)).await.and_then(|page| last_commit(&page));
        match (&outcome, std::mem::replace(&mut was_failing, outcome.is_err())) {
            (Err(error), false) => tracing::warn!("{error}"),
            (Ok(_), true) => tracing::info!("the store is available again"),
            _ => {}
        }
        // A failure is also the answer for those who came meanwhile, so that none waits twice.
        questions.extend(std::iter::from_fn(|| was_failing.then(|| asked.try_recv().ok())?));
        for question in questions.drain(..) {
            let _ = question.send(outcome.clone());
        }
    }
}

async fn compact(members: Arc<Members>, position: watch::Receiver<Position>) {
    loop {
        let revision = position.borrow().revision;
        tokio::time::sleep(COMPACTION_PERIOD).await;
        // It fails where another server has been there first.
        members.compact(revision).await.unwrap_or_else(|error| tracing::debug!("cannot compact: {error}"));
    }
}
