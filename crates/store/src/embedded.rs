//! The store of a single server: one redb file, and one thread that commits waiting writes together.

use std::fs::{File, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use bytes::Bytes;
use futures::channel::oneshot;
use futures::future::{self, BoxFuture};
use redb::backends::FileBackend;
use redb::{Database, ReadableDatabase, ReadableTable, Table, TableDefinition, TableError};

use crate::{Change, Error, Follower, Revision, Snapshot, Store, Write, prefix_end};

type Entry = (Revision, &'static [u8]);

const ENTRIES: TableDefinition<&str, Entry> = TableDefinition::new("entries");
const COUNTERS: TableDefinition<&str, Revision> = TableDefinition::new("counters");
const LAST_REVISION: &str = "revision";
/// An empty store is at 1, since clients read the version 0 as "any".
const FIRST_REVISION: Revision = 1;

/// Reads come from the follower, so redb needs room only for the pages that a commit touches.
const CACHE_BYTES: usize = 2 << 20;
const MAX_BATCH: usize = 512;
/// A commit costs as much processor time as several writes do. So after a batch of this size, which shows that many
/// are writing, the next one waits for as long as more keep coming, up to [`MAX_PAUSES`] times.
const CROWD: usize = 3;
const PAUSE: Duration = Duration::from_micros(600);
const MAX_PAUSES: usize = 4;

#[derive(Debug, thiserror::Error)]
#[error("cannot open the store {path}: {cause}")]
pub struct OpenError {
    path: PathBuf,
    cause: redb::Error,
}

pub struct EmbeddedStore {
    requests: mpsc::Sender<Request>,
    writer: Option<JoinHandle<()>>,
}

type Reply<T> = oneshot::Sender<Result<T, Error>>;

enum Request {
    Follow(Arc<dyn Follower>, Reply<()>),
    Commit(Write, Reply<Revision>),
    Restore(Snapshot, Reply<()>),
    Close,
}

impl EmbeddedStore {
    /// Opens the file at `path`, or creates it for its owner alone.
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        Self::start(path).map_err(|cause| OpenError { path: path.to_owned(), cause })
    }

    fn start(path: &Path) -> Result<Self, redb::Error> {
        let file = OpenOptions::new().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)?;
        let database = Database::builder().set_cache_size(CACHE_BYTES).create_with_backend(FileBackend::new(file))?;
        // A new file is durable only once its folder is.
        File::open(std::path::absolute(path)?.with_file_name("."))?.sync_all()?;
        let (requests, queue) = mpsc::channel();
        let writer = Writer { database, follower: None };
        let writer = std::thread::Builder::new().name("store".into()).spawn(move || writer.run(&queue))?;
        Ok(Self { requests, writer: Some(writer) })
    }

    fn ask<T: Send + 'static>(&self, request: impl FnOnce(Reply<T>) -> Request) -> BoxFuture<'_, Result<T, Error>> {
        let (reply, answer) = oneshot::channel();
        // If the writer is gone, the reply is dropped with the request, and `answer` says so.
        let _ = self.requests.send(request(reply));
        Box::pin(async { answer.await.unwrap_or_else(|_| Err(Error::Unavailable("it has been closed".into()))) })
    }
}

impl Store for EmbeddedStore {
    fn follow(&self, follower: Arc<dyn Follower>) -> BoxFuture<'_, Result<(), Error>> {
        self.ask(|reply| Request::Follow(follower, reply))
    }

    fn commit(&self, write: Write) -> BoxFuture<'_, Result<Revision, Error>> {
        match write.check_size() {
            Err(error) => Box::pin(future::err(error)),
            Ok(()) => self.ask(|reply| Request::Commit(write, reply)),
        }
    }

    fn catch_up(&self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(future::ok(()))
    }

    fn restore(&self, snapshot: Snapshot) -> BoxFuture<'_, Result<(), Error>> {
        self.ask(|reply| Request::Restore(snapshot, reply))
    }
}

impl Drop for EmbeddedStore {
    fn drop(&mut self) {
        let _ = self.requests.send(Request::Close);
        // A cleanly closed file opens without a repair.
        let _ = self.writer.take().map(JoinHandle::join);
    }
}

struct Writer {
    database: Database,
    follower: Option<Arc<dyn Follower>>,
}

impl Writer {
    fn run(mut self, queue: &mpsc::Receiver<Request>) {
        let (mut open, mut is_crowded) = (true, false);
        while open && let Ok(first) = queue.recv() {
            let mut batch = Vec::new();
            for request in gather(first, queue, if is_crowded { MAX_PAUSES } else { 0 }) {
                match request {
                    Request::Commit(write, reply) => batch.push((write, reply)),
                    Request::Follow(follower, reply) => drop(reply.send(self.follow(follower).map_err(unavailable))),
                    Request::Restore(snapshot, reply) => drop(reply.send(self.restore(&snapshot).map_err(unavailable))),
                    Request::Close => open = false,
                }
            }
            is_crowded = batch.len() >= CROWD;
            self.commit(batch);
        }
    }

    fn follow(&mut self, follower: Arc<dyn Follower>) -> Result<(), redb::Error> {
        let transaction = self.database.begin_read()?;
        match transaction.open_table(COUNTERS) {
            Err(TableError::TableDoesNotExist(_)) => follower.snapshot(FIRST_REVISION, Vec::new()),
            counters => follower.snapshot(last_revision(&counters?)?, read_all(&transaction.open_table(ENTRIES)?)?),
        }
        self.follower = Some(follower);
        Ok(())
    }

    fn restore(&mut self, snapshot: &Snapshot) -> Result<(), redb::Error> {
        let transaction = self.database.begin_write()?;
        transaction.delete_table(ENTRIES)?;
        {
            let (mut entries, mut counters) = (transaction.open_table(ENTRIES)?, transaction.open_table(COUNTERS)?);
            let revision = snapshot.next_revision(last_revision(&counters)?);
            for (key, value) in &snapshot.entries {
                entries.insert(key.as_str(), (revision, value.as_ref()))?;
            }
            counters.insert(LAST_REVISION, revision)?;
        }
        transaction.commit()?;
        self.follower.clone().map_or(Ok(()), |follower| self.follow(follower))
    }

    fn commit(&self, batch: Vec<(Write, Reply<Revision>)>) {
        if batch.is_empty() {
            return;
        }
        let (writes, replies): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
        let outcomes = match self.persist(&writes) {
            Ok(revisions) => {
                self.publish(writes, &revisions);
                revisions.into_iter().map(|revision| revision.ok_or(Error::Conflict)).collect()
            }
            Err(cause) => {
                tracing::error!("cannot commit to the store: {cause}");
                vec![Err(unavailable(cause)); replies.len()]
            }
        };
        for (reply, outcome) in replies.into_iter().zip(outcomes) {
            let _ = reply.send(outcome);
        }
    }

    /// The revision of each write, or `None` where it conflicts.
    fn persist(&self, writes: &[Write]) -> Result<Vec<Option<Revision>>, redb::Error> {
        let transaction = self.database.begin_write()?;
        let mut revisions = Vec::with_capacity(writes.len());
        {
            let (mut entries, mut counters) = (transaction.open_table(ENTRIES)?, transaction.open_table(COUNTERS)?);
            let mut revision = last_revision(&counters)?;
            for write in writes {
                let is_applied = apply(&mut entries, write, revision + 1)?;
                revision += Revision::from(is_applied);
                revisions.push(is_applied.then_some(revision));
            }
            counters.insert(LAST_REVISION, revision)?;
        }
        if revisions.iter().any(Option::is_some) {
            transaction.commit()?;
        } else {
            transaction.abort()?;
        }
        Ok(revisions)
    }

    fn publish(&self, writes: Vec<Write>, revisions: &[Option<Revision>]) {
        let changes = writes
            .into_iter()
            .zip(revisions)
            .filter_map(|(write, &revision)| Some(Change { key: write.key, revision: revision?, value: write.value }));
        if let Some(follower) = &self.follower {
            follower.changes(changes.collect());
        }
    }
}

fn gather(first: Request, queue: &mpsc::Receiver<Request>, pauses: usize) -> Vec<Request> {
    let mut requests = Vec::from_iter(std::iter::once(first).chain(queue.try_iter()).take(MAX_BATCH));
    for _ in 0..pauses {
        let known = requests.len();
        if known == MAX_BATCH {
            break;
        }
        std::thread::sleep(PAUSE);
        requests.extend(queue.try_iter().take(MAX_BATCH - known));
        if requests.len() == known {
            break;
        }
    }
    requests
}

fn apply(entries: &mut Table<'_, &str, Entry>, write: &Write, revision: Revision) -> Result<bool, redb::Error> {
    let guards = write.guards.iter().map(|(key, revision)| (key, Some(*revision)));
    for (key, expected) in guards.chain([(&write.key, write.expected)]) {
        let holds = match key.ends_with('/') {
            true => newest_below(entries, key)? <= expected,
            false => entries.get(key.as_str())?.map(|entry| entry.value().0) == expected,
        };
        if !holds {
            return Ok(false);
        }
    }
    match &write.value {
        Some(value) => entries.insert(write.key.as_str(), (revision, value.as_ref()))?,
        None => entries.remove(write.key.as_str())?,
    };
    Ok(true)
}

fn newest_below(entries: &Table<'_, &str, Entry>, prefix: &str) -> Result<Option<Revision>, redb::Error> {
    entries
        .range(prefix..prefix_end(prefix).as_str())?
        .try_fold(None, |newest, entry| Ok(newest.max(Some(entry?.1.value().0))))
}

fn last_revision(counters: &impl ReadableTable<&'static str, Revision>) -> Result<Revision, redb::Error> {
    Ok(counters.get(LAST_REVISION)?.map_or(FIRST_REVISION, |revision| revision.value()))
}

fn read_all(entries: &impl ReadableTable<&'static str, Entry>) -> Result<Vec<Change>, redb::Error> {
    let mut changes = Vec::new();
    for entry in entries.iter()? {
        let (key, entry) = entry?;
        let (revision, value) = entry.value();
        changes.push(Change { key: key.value().to_owned(), revision, value: Some(Bytes::copy_from_slice(value)) });
    }
    Ok(changes)
}

fn unavailable(cause: redb::Error) -> Error {
    Error::Unavailable(cause.to_string())
}
