//! The messages of etcd's API, with only the fields that the store uses.
//!
//! A member of a `oneof` is encoded like an optional field, so each stands here as one.

use bytes::Bytes;
use prost::Message;

#[derive(Clone, Copy, Message)]
pub struct Header {
    #[prost(uint64, tag = "3")]
    pub revision: u64,
}

#[derive(Clone, Message)]
pub struct KeyValue {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(uint64, tag = "3")]
    pub mod_revision: u64,
    /// Copied out of the answer, so that one value does not keep a whole page in memory.
    #[prost(bytes = "vec", tag = "5")]
    pub value: Vec<u8>,
}

/// Also the request to delete a range.
#[derive(Clone, Message)]
pub struct Range {
    #[prost(string, tag = "1")]
    pub key: String,
    /// Empty for the one key.
    #[prost(string, tag = "2")]
    pub end: String,
    #[prost(uint64, tag = "3")]
    pub limit: u64,
    /// Zero for the newest.
    #[prost(uint64, tag = "4")]
    pub revision: u64,
}

#[derive(Clone, Message)]
pub struct Page {
    #[prost(message, required, tag = "1")]
    pub header: Header,
    #[prost(message, repeated, tag = "2")]
    pub entries: Vec<KeyValue>,
    #[prost(bool, tag = "3")]
    pub more: bool,
}

#[derive(Clone, Message)]
pub struct Put {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(bytes = "bytes", tag = "2")]
    pub value: Bytes,
}

#[derive(Clone, Message)]
pub struct Operation {
    #[prost(message, optional, tag = "1")]
    pub read: Option<Range>,
    #[prost(message, optional, tag = "2")]
    pub put: Option<Put>,
    #[prost(message, optional, tag = "3")]
    pub delete: Option<Range>,
}

#[derive(Clone, Message)]
pub struct Outcome {
    #[prost(message, optional, tag = "1")]
    pub read: Option<Page>,
}

#[derive(Clone, Message)]
pub struct Compare {
    #[prost(int32, tag = "1")]
    relation: i32,
    #[prost(int32, tag = "2")]
    target: i32,
    #[prost(string, tag = "3")]
    key: String,
    #[prost(uint64, optional, tag = "6")]
    mod_revision: Option<u64>,
    #[prost(string, optional, tag = "7")]
    value: Option<String>,
    #[prost(string, tag = "64")]
    end: String,
}

#[derive(Clone, Message)]
pub struct Transaction {
    #[prost(message, repeated, tag = "1")]
    pub conditions: Vec<Compare>,
    #[prost(message, repeated, tag = "2")]
    pub then: Vec<Operation>,
    #[prost(message, repeated, tag = "3")]
    pub otherwise: Vec<Operation>,
}

#[derive(Clone, Message)]
pub struct Verdict {
    #[prost(message, required, tag = "1")]
    pub header: Header,
    #[prost(bool, tag = "2")]
    pub succeeded: bool,
    #[prost(message, repeated, tag = "3")]
    pub outcomes: Vec<Outcome>,
}

#[derive(Clone, Message)]
pub struct Compaction {
    #[prost(uint64, tag = "1")]
    pub revision: u64,
}

#[derive(Clone, Message)]
pub struct WatchRequest {
    #[prost(message, required, tag = "1")]
    pub create: Watch,
}

#[derive(Clone, Message)]
pub struct Watch {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub end: String,
    #[prost(uint64, tag = "3")]
    pub start_revision: u64,
}

#[derive(Clone, Message)]
pub struct Events {
    #[prost(bool, tag = "4")]
    pub canceled: bool,
    #[prost(uint64, tag = "5")]
    pub compact_revision: u64,
    #[prost(string, tag = "6")]
    pub cancel_reason: String,
    #[prost(message, repeated, tag = "11")]
    pub events: Vec<Event>,
}

#[derive(Clone, Message)]
pub struct Event {
    /// An enumeration of two.
    #[prost(bool, tag = "1")]
    pub is_deletion: bool,
    #[prost(message, required, tag = "2")]
    pub entry: KeyValue,
}

impl Range {
    pub fn key(key: &str) -> Self {
        Self { key: key.to_owned(), ..Self::default() }
    }

    pub fn between(key: String, end: String) -> Self {
        Self { key, end, ..Self::default() }
    }
}

impl Operation {
    pub fn read(range: Range) -> Self {
        Self { read: Some(range), ..Self::default() }
    }

    pub fn put(key: String, value: Bytes) -> Self {
        Self { put: Some(Put { key, value }), ..Self::default() }
    }

    pub fn delete(range: Range) -> Self {
        Self { delete: Some(range), ..Self::default() }
    }
}

impl Compare {
    const LESS: i32 = 2;
    const MOD_REVISION: i32 = 2;
    const VALUE: i32 = 3;

    /// A key that does not exist has the revision 0.
    pub fn has_revision(key: String, revision: u64) -> Self {
        Self { target: Self::MOD_REVISION, key, mod_revision: Some(revision), ..Self::default() }
    }

    pub fn none_newer(prefix: String, revision: u64) -> Self {
        Self { relation: Self::LESS, end: crate::prefix_end(&prefix), ..Self::has_revision(prefix, revision + 1) }
    }

    pub fn has_value(key: &str, value: String) -> Self {
        Self { target: Self::VALUE, key: key.to_owned(), value: Some(value), ..Self::default() }
    }
}
