//! What has been fetched. It lasts only as long as the process, so that no crash can leave half a checkout behind,
//! which would read as manifests that were deleted.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::error::Result;
use crate::folder::{Folder, blocking};
use crate::normalize_url;
use crate::remote::Remote;
use crate::shared::{LATELY, Shared};
use crate::snapshot::Snapshot;

const RUN_PREFIX: &str = "run-";

pub struct Cache {
    dir: PathBuf,
    /// This process's folder, and the lock that keeps others from clearing it.
    run: OnceCell<(Folder, File)>,
    folders_made: AtomicU64,
    /// By [`Remote::identity`], so that what credentials fetched is out of reach without them.
    shelves: Mutex<HashMap<String, (Instant, Arc<Shelf>)>>,
}

/// What one repository gave to one set of credentials.
#[derive(Default)]
pub struct Shelf {
    url: String,
    /// Lists of refs, and what short commit ids and ranges of chart versions stand for.
    pub answers: Shared<Arc<str>>,
    pub snapshots: Shared<Arc<Snapshot>>,
    /// A bare git repository.
    pub clone: tokio::sync::Mutex<Option<Folder>>,
}

impl Cache {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir, run: OnceCell::new(), folders_made: AtomicU64::new(0), shelves: Mutex::default() }
    }

    /// A new empty folder, whose path has no links.
    pub async fn folder(&self) -> Result<Folder> {
        let start = || {
            let dir = self.dir.clone();
            blocking(move || start_run(&dir))
        };
        let (run, _) = self.run.get_or_try_init(start).await?;
        Folder::create(run, &format!("{}-", self.folders_made.fetch_add(1, Ordering::Relaxed)))
    }

    pub fn shelf(&self, remote: &Remote) -> Arc<Shelf> {
        let new = || (Instant::now(), Arc::new(Shelf { url: normalize_url(&remote.settings.url), ..Shelf::default() }));
        let mut shelves = self.shelves.lock();
        let (used, shelf) = shelves.entry(remote.identity()).or_insert_with(new);
        *used = Instant::now();
        shelf.clone()
    }

    /// Of the shelves not used lately, keeps the last used one of each URL given.
    pub fn retain(&self, urls: &[String], now: Instant) {
        let mut last_uses: HashMap<_, Option<Instant>> = urls.iter().map(|url| (normalize_url(url), None)).collect();
        let mut shelves = self.shelves.lock();
        for (used, shelf) in shelves.values() {
            last_uses.entry(shelf.url.clone()).and_modify(|last| *last = (*last).max(Some(*used)));
        }
        shelves.retain(|_, (used, shelf)| now - *used < LATELY || last_uses.get(&shelf.url) == Some(&Some(*used)));
    }
}

fn start_run(dir: &Path) -> Result<(Folder, File)> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    let turn = File::open(dir)?;
    turn.lock()?;
    for entry in fs::read_dir(dir)?.flatten() {
        let is_run = entry.file_name().to_string_lossy().starts_with(RUN_PREFIX);
        if is_run && File::open(entry.path()).is_ok_and(|run| run.try_lock().is_ok()) {
            drop(Folder::adopt(entry.path()));
        }
    }
    let run = Folder::create(&dir.canonicalize()?, RUN_PREFIX)?;
    let lock = File::open(&*run)?;
    lock.lock()?;
    Ok((run, lock))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Access, Repository};

    #[test]
    fn unused_shelves_go_unless_they_are_the_latest_of_a_named_repository() {
        let cache = Cache::new(PathBuf::new());
        let shelf = |url: &str, password: &str| {
            let settings = Repository { url: url.into(), password: password.into(), ..Repository::default() };
            Arc::downgrade(&cache.shelf(&Remote::git(settings, &Access::default(), None).unwrap()))
        };
        let shelves = [shelf("https://a.test/r", "old"), shelf("https://a.test/r", "new"), shelf("git://b.test/r", "")];
        let kept = || shelves.each_ref().map(|shelf| shelf.upgrade().is_some());
        cache.retain(&[], Instant::now());
        assert_eq!(kept(), [true; 3]);
        cache.retain(&["https://a.test/r.git".into()], Instant::now() + LATELY);
        assert_eq!(kept(), [false, true, false]);
    }

    #[test]
    fn only_runs_that_have_ended_are_cleared() {
        let dir = tempfile::tempdir().unwrap();
        let (live, _lock) = start_run(dir.path()).unwrap();
        let [ended, foreign] = ["run-ended", "notes"].map(|name| dir.path().join(name));
        [&ended, &foreign].into_iter().try_for_each(fs::create_dir).unwrap();
        start_run(dir.path()).unwrap();
        assert_eq!([live.exists(), ended.exists(), foreign.exists()], [true, false, true]);
    }
}
