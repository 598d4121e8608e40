//! Writes out the files of a commit.

use std::path::PathBuf;
use std::sync::Arc;

use super::fetch::git;
use super::{Git, session};
use crate::error::{Problem, Result};
use crate::snapshot::Snapshot;

/// What an entry costs beyond its content, so that a commit of countless empty files counts as large.
const ENTRY_BYTES: u64 = 1024;

impl Git<'_> {
    pub(super) async fn check_out(&self, commit: &str) -> Result<Arc<Snapshot>> {
        let mut session = session(self.workshop, self.remote).await?;
        session.set("GIT_INDEX_FILE", session.home().join("index"));
        let clone = self.clone_with(&session, commit).await?;
        let listing = git(&session, &clone).args(["ls-tree", "-r", "-t", "--long", "-z", commit]).run().await?;
        let (bytes, submodules) = survey(&String::from_utf8_lossy(&listing));
        let limit = self.workshop.limits.checkout_bytes;
        if bytes > limit {
            return Err(Problem::TooLarge { what: "the size of the commit's files", limit });
        }
        let folder = self.workshop.cache.folder().await?;
        git(&session, &clone)
            .arg("--work-tree")
            .arg(&*folder)
            .args(["read-tree", "--reset", "-u", commit])
            .run()
            .await?;
        let root = folder.to_owned();
        Snapshot::seal(folder, root, submodules).await
    }
}

/// The size and the submodules of a tree, whose entries read `MODE TYPE ID SIZE\tPATH`.
fn survey(listing: &str) -> (u64, Vec<PathBuf>) {
    let entries = || listing.split('\0').filter_map(|entry| entry.split_once('\t'));
    let sizes = entries().map(|(facts, _)| facts.rsplit(' ').next().and_then(|size| size.parse().ok()).unwrap_or(0));
    let submodules = entries().filter(|(facts, _)| facts.contains(" commit ")).map(|(_, path)| path.into());
    (sizes.fold(0, |sum: u64, size: u64| sum.saturating_add(size).saturating_add(ENTRY_BYTES)), submodules.collect())
}
