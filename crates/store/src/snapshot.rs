//! A store's whole contents, and the file that holds them: a line that names the format, and a protobuf message in gzip.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use parking_lot::Mutex;
use prost::Message;

use crate::{Change, Error, Follower, MAX_VALUE_BYTES, Revision, Store};

const MAGIC: &[u8] = b"skerry snapshot ";
const VERSION: &[u8] = b"1\n";
/// Unpacked. It is etcd's default quota.
pub const MAX_SNAPSHOT_BYTES: u64 = 2 << 30;
/// Clients read revisions as JavaScript's numbers too.
const MAX_REVISION: Revision = 1 << 53;

#[derive(Clone, PartialEq, Message)]
pub struct Snapshot {
    #[prost(uint64, tag = "1")]
    pub revision: Revision,
    #[prost(btree_map = "string, bytes", tag = "2")]
    pub entries: BTreeMap<String, Bytes>,
}

#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    #[error("it is not a snapshot of Skerry")]
    Foreign,
    #[error("it is a snapshot of a newer release of Skerry")]
    Newer,
    #[error("it holds more than {MAX_SNAPSHOT_BYTES} bytes")]
    TooLarge,
    #[error("it is damaged or incomplete: {0}")]
    Damaged(String),
}

impl Snapshot {
    /// What a store holds that nobody else in this process follows.
    pub async fn of(store: &dyn Store) -> Result<Self, Error> {
        let latest = Arc::new(Latest::default());
        store.follow(latest.clone()).await?;
        Ok(std::mem::take(&mut latest.0.lock()))
    }

    pub fn encode(&self) -> io::Result<Vec<u8>> {
        let mut file = GzEncoder::new([MAGIC, VERSION].concat(), Compression::fast());
        file.write_all(&self.encode_to_vec())?;
        file.finish()
    }

    pub fn parse(file: &[u8]) -> Result<Self, SnapshotError> {
        let packed = file.strip_prefix(MAGIC).ok_or(SnapshotError::Foreign)?;
        let packed = packed.strip_prefix(VERSION).ok_or(SnapshotError::Newer)?;
        let (mut message, damaged) = (Vec::new(), SnapshotError::Damaged);
        let size = GzDecoder::new(packed).take(MAX_SNAPSHOT_BYTES + 1).read_to_end(&mut message);
        if size.map_err(|cause| damaged(cause.to_string()))? as u64 > MAX_SNAPSHOT_BYTES {
            return Err(SnapshotError::TooLarge);
        }
        let snapshot = Self::decode(Bytes::from(message)).map_err(|cause| damaged(cause.to_string()))?;
        if snapshot.revision > MAX_REVISION || snapshot.entries.values().any(|value| value.len() > MAX_VALUE_BYTES) {
            return Err(damaged("no store could have held it".into()));
        }
        Ok(snapshot)
    }

    /// Where revisions go on after a restore. The snapshot's source may have gone further before it was lost, but
    /// never by a commit a microsecond, so the clock is ahead of it.
    pub(crate) fn next_revision(&self, current: Revision) -> Revision {
        let clock = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
        current.max(self.revision).max(clock.try_into().unwrap_or(0)) + 1
    }
}

#[derive(Default)]
struct Latest(Mutex<Snapshot>);

impl Follower for Latest {
    fn snapshot(&self, revision: Revision, entries: Vec<Change>) {
        let entries = entries.into_iter().filter_map(|entry| Some((entry.key, entry.value?))).collect();
        *self.0.lock() = Snapshot { revision, entries };
    }

    fn changes(&self, _: Vec<Change>) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_file_is_read() {
        let snapshot = Snapshot { revision: 7, entries: [("pods/a/b".into(), "{}".into())].into() };
        let file = snapshot.encode().unwrap();
        assert_eq!(Snapshot::parse(&file).unwrap(), snapshot);
        for end in 0..file.len() {
            assert!(Snapshot::parse(&file[..end]).is_err(), "{end} bytes");
        }
        for at in 0..file.len() {
            let mut flipped = file.clone();
            flipped[at] ^= 4;
            assert!(Snapshot::parse(&flipped).map_or(true, |read| read == snapshot), "byte {at}");
        }
    }
}
