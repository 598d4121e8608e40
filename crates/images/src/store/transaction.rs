//! Adds images to the store: all of them, or none.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::Arc;

use super::index::{ImageRecord, Index, LayerRecord, NameRecord};
use super::scratch::Scratch;
use super::{ImageStore, LAYERS, SCRATCH};
use crate::digest::{Digest, Verifier};
use crate::error::{Context, Result};
use crate::manifest::Configuration;
use crate::{Image, Reference, layer};

/// An image on its way into the store.
pub(crate) struct Source {
    pub names: Vec<Reference>,
    /// The digests of the indexes and the manifest that led to it, outermost first.
    pub manifests: Vec<Digest>,
    pub configuration: Configuration,
    pub pulled: bool,
}

/// Layers are staged under their chain ids: a new one as a directory, one that the store has as a symbolic link,
/// which also keeps it from being collected. Dropping the transaction discards them.
pub(crate) struct Transaction {
    store: ImageStore,
    scratch: Scratch,
    claimed: BTreeSet<Digest>,
    /// The sizes of the new layers.
    unpacked: BTreeMap<Digest, u64>,
}

/// A layer that the store lacks.
pub(crate) struct Missing {
    /// Its place in the image, counted from the lowest.
    pub position: usize,
    diff_id: Digest,
    chain_id: Digest,
    /// Where the image's layers are staged, lowest first.
    stack: Arc<[PathBuf]>,
}

impl Transaction {
    pub fn begin(store: &ImageStore) -> Result<Self> {
        let scratch = Scratch::create(&store.path(SCRATCH), &store.lock(File::lock_shared)?)?;
        Ok(Self { store: store.clone(), scratch, claimed: BTreeSet::new(), unpacked: BTreeMap::new() })
    }

    /// Leases the image's layers that are present. The others must be unpacked, in the order returned.
    pub fn prepare(&mut self, configuration: &Configuration) -> Result<Vec<Missing>> {
        let _lock = self.store.lock(File::lock_shared)?;
        let index = self.store.index()?;
        let chain_ids = configuration.chain_ids();
        let stack: Arc<[PathBuf]> = chain_ids.iter().map(|chain_id| self.staged(chain_id)).collect();
        let mut missing = Vec::new();
        for (position, (chain_id, diff_id)) in chain_ids.into_iter().zip(&configuration.diff_ids).enumerate() {
            if !self.claimed.insert(chain_id.clone()) {
                continue;
            }
            let path = &stack[position];
            match index.layers.get(&chain_id) {
                Some(layer) => symlink(self.store.layer_path(layer.directory), path).on("create", path)?,
                None => missing.push(Missing { position, diff_id: diff_id.clone(), chain_id, stack: stack.clone() }),
            }
        }
        Ok(missing)
    }

    /// Unpacks a layer from `blob`, which must have `digest` if the image states one.
    pub fn unpack(&mut self, layer: &Missing, blob: &mut dyn Read, digest: Option<&Digest>) -> Result<()> {
        let (target, below) = (&layer.stack[layer.position], &layer.stack[..layer.position]);
        let size = match digest.filter(|digest| **digest != layer.diff_id) {
            None => layer::unpack(blob, &layer.diff_id, target, below)?,
            Some(digest) => {
                let mut blob = Verifier::new(blob, digest);
                let unpacked = layer::unpack(&mut blob, &layer.diff_id, target, below);
                // A damaged blob is the cause of whatever else went wrong, so it is reported first.
                io::copy(&mut blob, &mut io::sink()).context(|| format!("read layer {digest}"))?;
                blob.compare()?;
                unpacked?
            }
        };
        self.unpacked.insert(layer.chain_id.clone(), size);
        Ok(())
    }

    /// Makes the images durable and visible, and returns them by name.
    pub fn commit(self, sources: &[Source]) -> Result<Vec<(Reference, Image)>> {
        if !self.unpacked.is_empty() {
            // One call, where syncing each file would cost thousands of disk flushes.
            let path = self.scratch.path();
            rustix::fs::syncfs(File::open(path).on("open", path)?).on("sync", path)?;
        }
        self.store.update(|index| {
            self.move_layers_in(index)?;
            let mut added = Vec::new();
            for Source { names, manifests, configuration, pulled } in sources {
                let image = ImageRecord { config: configuration.run.clone(), layers: configuration.chain_ids() };
                index.images.insert(configuration.id.clone(), image);
                let record =
                    NameRecord { image: configuration.id.clone(), manifests: manifests.clone(), pulled: *pulled };
                self.store.mark_used(&configuration.id);
                for name in names {
                    index.names.insert(name.to_string(), record.clone());
                    added.push((name.clone(), self.store.image(index, name, &record)?));
                }
            }
            Ok(added)
        })
    }

    fn move_layers_in(&self, index: &mut Index) -> Result<()> {
        for (chain_id, &size) in &self.unpacked {
            // Another transaction may have been quicker.
            if index.layers.contains_key(chain_id) {
                continue;
            }
            // A crash just before a commit leaves directories that the index does not know.
            while self.store.layer_path(index.next_directory).exists() {
                index.next_directory += 1;
            }
            let target = self.store.layer_path(index.next_directory);
            fs::rename(self.staged(chain_id), &target).on("create", &target)?;
            index.layers.insert(chain_id.clone(), LayerRecord { directory: index.next_directory, size });
            index.next_directory += 1;
        }
        if self.unpacked.is_empty() {
            return Ok(());
        }
        let layers = self.store.path(LAYERS);
        File::open(&layers).and_then(|directory| directory.sync_all()).on("sync", &layers)
    }

    fn staged(&self, chain_id: &Digest) -> PathBuf {
        self.scratch.path().join(chain_id.as_str())
    }
}
