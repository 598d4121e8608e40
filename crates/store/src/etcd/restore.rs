//! Writing a snapshot to etcd as a new generation.

use itertools::Itertools;

use super::feed::{Position, read_head};
use super::layout::{DATA, Head};
use super::members::Members;
use super::wire::{Operation, Range, Transaction};
use crate::{Error, Snapshot, prefix_end};

/// Within etcd's default limits on one transaction.
const BATCH_ENTRIES: usize = 100;
const BATCH_BYTES: usize = 1 << 20;
/// More commits than the old generation can take while the new one is written.
const REVISION_MARGIN: u64 = 1 << 24;

/// Returns etcd's revision at which the snapshot took effect.
pub async fn restore(members: &Members, snapshot: Snapshot) -> Result<u64, Error> {
    let Position { head: old, revision } = read_head(members).await?;
    let offset = snapshot.next_revision(revision + old.offset + REVISION_MARGIN) - revision;
    let new = Head { generation: rand::random(), offset };
    let send = async |then| {
        let verdict = members.transact(Transaction { conditions: vec![old.is_current()], then, otherwise: Vec::new() });
        let verdict = verdict.await?;
        let overtaken = || Error::Unavailable("another snapshot was restored meanwhile".into());
        verdict.succeeded.then_some(verdict.header.revision).ok_or_else(overtaken)
    };
    let mut entries = snapshot.entries.into_iter().peekable();
    while entries.peek().is_some() {
        let mut bytes = 0;
        let fitting = entries.peeking_take_while(|(key, value)| {
            let is_first = bytes == 0;
            bytes += key.len() + value.len();
            is_first || bytes <= BATCH_BYTES
        });
        let batch = fitting.take(BATCH_ENTRIES).map(|(key, value)| new.put(&key, value)).collect();
        send(batch).await?;
    }
    // This also removes what interrupted restores have left.
    let before = Operation::delete(Range::between(DATA.into(), new.key("")));
    let after = Operation::delete(Range::between(prefix_end(&new.key("")), prefix_end(DATA)));
    send(vec![new.write(), before, after]).await
}
