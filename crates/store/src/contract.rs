//! What every store promises.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures::executor::block_on;
use futures::future::join_all;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Change, EmbeddedStore, Error, Follower, MAX_VALUE_BYTES, Revision, Store, Write};

#[derive(Clone, Debug, Default, PartialEq)]
struct Contents {
    revision: Revision,
    entries: BTreeMap<String, (Revision, Bytes)>,
}

impl Contents {
    fn put(&mut self, change: Change) {
        match change.value {
            Some(value) => self.entries.insert(change.key, (change.revision, value)),
            None => self.entries.remove(&change.key),
        };
    }
}

#[derive(Default)]
struct Mirror(Mutex<Contents>);

impl Mirror {
    fn contents(&self) -> Contents {
        self.0.lock().unwrap().clone()
    }
}

impl Follower for Mirror {
    fn snapshot(&self, revision: Revision, entries: Vec<Change>) {
        let mut contents = self.0.lock().unwrap();
        contents.revision = revision;
        entries.into_iter().for_each(|entry| contents.put(entry));
    }

    fn changes(&self, changes: Vec<Change>) {
        let mut contents = self.0.lock().unwrap();
        for change in changes {
            assert!(change.revision > contents.revision);
            contents.revision = change.revision;
            contents.put(change);
        }
    }
}

fn open(folder: &Path) -> (Box<dyn Store>, Arc<Mirror>) {
    let store = EmbeddedStore::open(&folder.join("store")).unwrap();
    let mirror = Arc::new(Mirror::default());
    block_on(store.follow(mirror.clone())).unwrap();
    (Box::new(store), mirror)
}

fn put(key: &str, expected: Option<Revision>, value: &str) -> Write {
    Write { key: key.into(), expected, value: Some(Bytes::from(value.to_owned())), guards: Vec::new() }
}

#[test]
fn one_of_many_racing_creates_wins() {
    let folder = tempfile::tempdir().unwrap();
    let (store, mirror) = open(folder.path());
    let outcomes = block_on(join_all((0..50).map(|n| store.commit(put("key", None, &n.to_string())))));
    let winners: Vec<_> = (0..50).filter(|&n| outcomes[n] != Err(Error::Conflict)).collect();
    assert_eq!(winners.len(), 1);
    assert_eq!(mirror.contents().entries["key"].1, winners[0].to_string());
}

#[test]
fn a_guard_that_has_changed_stops_a_write() {
    let folder = tempfile::tempdir().unwrap();
    let (store, _) = open(folder.path());
    let first = block_on(store.commit(put("parent", None, "a"))).unwrap();
    let second = block_on(store.commit(put("parent", Some(first), "b"))).unwrap();
    let guarded = |revision| Write { guards: vec![("parent".into(), revision)], ..put("child", None, "c") };
    assert_eq!(block_on(store.commit(guarded(first))), Err(Error::Conflict));
    assert!(block_on(store.commit(guarded(second))).is_ok());
}

#[test]
fn a_value_past_the_limit_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (store, mirror) = open(folder.path());
    let too_large = put("key", None, &"x".repeat(MAX_VALUE_BYTES + 1));
    assert_eq!(block_on(store.commit(too_large)), Err(Error::TooLarge(MAX_VALUE_BYTES + 1)));
    assert!(mirror.contents().entries.is_empty());
    assert!(block_on(store.commit(put("key", None, &"x".repeat(MAX_VALUE_BYTES)))).is_ok());
}

#[test]
fn a_file_that_is_no_store_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let (path, text) = (folder.path().join("store"), "something else\n".repeat(1000));
    std::fs::write(&path, &text).unwrap();
    assert!(EmbeddedStore::open(&path).is_err());
    assert_eq!(std::fs::read_to_string(path).unwrap(), text);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn behaves_as_a_map_across_restarts(runs in prop::collection::vec(prop::collection::vec(("[abc]", any::<bool>(), any::<bool>()), 0..12), 1..4)) {
        let folder = tempfile::tempdir().unwrap();
        let mut model = open(folder.path()).1.contents();
        for run in runs {
            let (store, mirror) = open(folder.path());
            prop_assert_eq!(&mirror.contents(), &model);
            for (key, is_stale, is_delete) in run {
                let present = model.entries.get(&key).map(|entry| entry.0);
                let value = (!is_delete || present.is_none()).then(|| Bytes::from(model.revision.to_string()));
                let expected = if is_stale { Some(model.revision + 1) } else { present };
                let outcome = block_on(store.commit(Write { key: key.clone(), expected, value: value.clone(), guards: Vec::new() }));
                prop_assert_eq!(outcome.is_err(), is_stale);
                if let Ok(revision) = outcome {
                    prop_assert!(revision > model.revision);
                    model.revision = revision;
                    model.put(Change { key, revision, value });
                }
                prop_assert_eq!(&mirror.contents(), &model);
            }
        }
    }
}
