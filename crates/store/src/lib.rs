//! Revisioned bytes: conditional commits, a snapshot and a change feed.
//!
//! A store has no read operation. Its one [`Follower`] is given everything that the store holds and
//! then every change, and answers reads from memory.
#![forbid(unsafe_code)]

mod embedded;

#[cfg(test)]
mod contract;

use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;

pub use embedded::{EmbeddedStore, OpenError};

/// Counts the commits of a store. Every commit has its own, and none is used twice.
pub type Revision = u64;

/// The largest value that a store takes, as in etcd.
pub const MAX_VALUE_BYTES: usize = 3 << 19;

pub trait Store: Send + Sync {
    /// Gives `follower` the present contents, and from then on every change. Call it once, first.
    fn follow(&self, follower: Arc<dyn Follower>) -> BoxFuture<'_, Result<(), Error>>;

    /// Makes one write durable. When this returns, the follower has seen the write, or the change
    /// that made it conflict.
    fn commit(&self, write: Write) -> BoxFuture<'_, Result<Revision, Error>>;

    /// Returns once the follower has seen every commit that anyone was told of before the call.
    fn catch_up(&self) -> BoxFuture<'_, Result<(), Error>>;
}

/// Receives a store's contents. Calls come one at a time, and hold up later commits.
pub trait Follower: Send + Sync {
    /// Everything that the store held at `revision`.
    fn snapshot(&self, revision: Revision, entries: Vec<Change>);

    /// Durable changes, in the order of their revisions.
    fn changes(&self, changes: Vec<Change>);
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub key: String,
    pub revision: Revision,
    /// `None` where the key was deleted.
    pub value: Option<Bytes>,
}

#[derive(Clone, Debug)]
pub struct Write {
    pub key: String,
    /// The revision that the key must have; `None` if it must not exist.
    pub expected: Option<Revision>,
    /// `None` deletes the key.
    pub value: Option<Bytes>,
    /// Other keys that must still have these revisions.
    pub guards: Vec<(String, Revision)>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the key or one of its guards has changed")]
    Conflict,
    #[error("the value has {0} bytes, and the store takes at most {MAX_VALUE_BYTES}")]
    TooLarge(usize),
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
}
