//! Changes the index, and deletes what it no longer mentions.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;

use super::index::Index;
use super::scratch::{Claim, Scratch};
use super::{EMPTY_LAYER, ImageStore, LAYERS, Lock, SCRATCH, children};
use crate::digest::Digest;
use crate::error::{Context, Result, if_found};

impl ImageStore {
    /// Applies `change` atomically and durably, then collects garbage.
    pub(super) fn update<T>(&self, change: impl FnOnce(&mut Index) -> Result<T>) -> Result<T> {
        // Declared before the lock, so that the slow deletion happens after its release.
        let mut garbage = Vec::new();
        let lock = self.lock(File::lock)?;
        let before = self.index()?;
        let mut index = Index::clone(&before);
        let outcome = change(&mut index)?;
        index.prune(&self.pinned_images()?, &self.survey_scratch(&mut garbage)?);
        if index != *before {
            index.write(&self.shared.root)?;
        }
        // The change is committed, so this must not fail it. The next one tries again.
        if let Err(error) =
            self.discard_unlisted_layers(&index, &lock, &mut garbage).and(self.discard_unlisted_uses(&index))
        {
            tracing::warn!("unused layers stay on disk: {error}");
        }
        Ok(outcome)
    }

    /// Adds abandoned work to `garbage`, and returns the layers that work in progress builds on.
    fn survey_scratch(&self, garbage: &mut Vec<Scratch>) -> Result<BTreeSet<Digest>> {
        let mut leased = BTreeSet::new();
        for path in children(&self.path(SCRATCH))?.iter().filter(|path| path.is_dir()) {
            match Scratch::claim(path)? {
                Claim::Abandoned(scratch) => garbage.push(scratch),
                Claim::InUse => leased.extend(leases(path).on("list", path)?),
                Claim::Gone => {}
            }
        }
        Ok(leased)
    }

    fn discard_unlisted_layers(&self, index: &Index, lock: &Lock, garbage: &mut Vec<Scratch>) -> Result<()> {
        let numbers = index.layers.values().map(|layer| layer.directory).chain([EMPTY_LAYER]);
        let listed: BTreeSet<_> = numbers.map(|number| self.layer_path(number)).collect();
        let mut unlisted = children(&self.path(LAYERS))?;
        unlisted.retain(|path| !listed.contains(path));
        if unlisted.is_empty() {
            return Ok(());
        }
        let bin = Scratch::create(&self.path(SCRATCH), lock)?;
        let bin_path = bin.path().to_owned();
        garbage.push(bin);
        (unlisted.iter().enumerate())
            .try_for_each(|(number, path)| fs::rename(path, bin_path.join(number.to_string())).on("delete", path))
    }
}

/// A transaction has an entry for each layer that it uses, named by the chain id. It may end at any moment.
fn leases(scratch: &Path) -> std::io::Result<Vec<Digest>> {
    let mut leases = Vec::new();
    for entry in if_found(fs::read_dir(scratch))?.into_iter().flatten() {
        leases.extend(entry?.file_name().to_str().and_then(Digest::parse));
    }
    Ok(leases)
}
