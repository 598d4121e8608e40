//! Where things lie in etcd.
//!
//! The entries are below `/skerry/data/GENERATION/`. `/skerry/head` names the generation, so a restore of any size takes
//! effect with one write. Every commit writes the head again: its revision is thus that of the last commit, whatever
//! else the same etcd is used for.

use std::io::Read;

use bytes::Bytes;
use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};

use crate::{Change, MAX_VALUE_BYTES, Revision};

use super::wire::{Compare, KeyValue, Operation};

pub const ROOT: &str = "/skerry/";
pub const DATA: &str = "/skerry/data/";
pub const HEAD: &str = "/skerry/head";

/// etcd's default limit is on the whole request, so the largest values only fit in gzip.
const LARGEST_PLAIN_VALUE: usize = MAX_VALUE_BYTES - (16 << 10);
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Head {
    pub generation: u64,
    /// Added to etcd's revisions, it gives the store's.
    pub offset: u64,
}

impl Head {
    pub fn parse(value: &[u8]) -> Option<Self> {
        let (generation, offset) =
            str::from_utf8(value).ok()?.strip_prefix("format=1 generation=")?.split_once(" offset=")?;
        Some(Self { generation: generation.parse().ok()?, offset: offset.parse().ok()? })
    }

    fn text(self) -> String {
        format!("format=1 generation={} offset={}", self.generation, self.offset)
    }

    pub fn is_current(self) -> Compare {
        Compare::has_value(HEAD, self.text())
    }

    pub fn write(self) -> Operation {
        Operation::put(HEAD.to_owned(), self.text().into())
    }

    pub fn key(self, key: &str) -> String {
        format!("{DATA}{}/{key}", self.generation)
    }

    pub fn put(self, key: &str, value: Bytes) -> Operation {
        let is_plain = value.len() <= LARGEST_PLAIN_VALUE && !value.starts_with(GZIP_MAGIC);
        Operation::put(
            self.key(key),
            if is_plain { value } else { read(GzEncoder::new(&*value, Compression::default())) },
        )
    }

    /// Zero for a revision from before the last restore.
    pub fn etcd_revision(self, revision: Revision) -> u64 {
        revision.saturating_sub(self.offset)
    }

    /// `None` for a key that is no entry of this generation.
    pub fn change(self, entry: KeyValue, is_deletion: bool) -> Option<Change> {
        Some(Change {
            key: entry.key.strip_prefix(&self.key(""))?.to_owned(),
            revision: entry.mod_revision + self.offset,
            value: (!is_deletion).then(|| match entry.value.starts_with(GZIP_MAGIC) {
                true => read(GzDecoder::new(&*entry.value)),
                false => entry.value.into(),
            }),
        })
    }
}

fn read(mut coder: impl Read) -> Bytes {
    let mut bytes = Vec::new();
    if let Err(cause) = coder.read_to_end(&mut bytes) {
        tracing::error!("a value in etcd is damaged: {cause}");
    }
    bytes.into()
}
