//! `index.json`: what the store holds. Replacing this file is what commits a change.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::error::{Context, Error, Result};
use crate::{ImageConfig, Reference};

pub(super) const FILE_NAME: &str = "index.json";
const FORMAT: u32 = 1;
const MIN_ID_PREFIX: usize = 4;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Index {
    format: u32,
    /// By normalised reference.
    pub names: BTreeMap<String, NameRecord>,
    /// By image id. An image without a name stays while it is pinned.
    pub images: BTreeMap<Digest, ImageRecord>,
    /// By chain id.
    pub layers: BTreeMap<Digest, LayerRecord>,
    pub next_directory: u64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct NameRecord {
    pub image: Digest,
    /// The digests of the indexes and the manifest that led to the image, outermost first.
    pub manifests: Vec<Digest>,
    /// From a registry, and so can be had again.
    #[serde(default)]
    pub pulled: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct ImageRecord {
    pub config: ImageConfig,
    /// Chain ids, lowest first.
    pub layers: Vec<Digest>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct LayerRecord {
    /// Directories are numbered because all of an image's paths must fit into one page of mount options.
    pub directory: u64,
    pub size: u64,
}

impl Default for Index {
    fn default() -> Self {
        let (names, images, layers) = Default::default();
        Self { format: FORMAT, names, images, layers, next_directory: 1 }
    }
}

impl Index {
    pub fn read(mut file: &File, path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).on("read", path)?;
        match serde_json::from_slice(&bytes).on("read", path)? {
            Header { format: FORMAT } => serde_json::from_slice(&bytes).on("read", path),
            Header { format } => Err(Error::LaterFormat(format)),
        }
    }

    /// Durably replaces the index in `root`. The caller holds the exclusive lock.
    pub fn write(&self, root: &Path) -> Result<()> {
        let (draft, path) = (root.join("index.json.new"), root.join(FILE_NAME));
        let replace = || {
            let mut file = File::create(&draft)?;
            file.write_all(&serde_json::to_vec(self)?)?;
            file.sync_all()?;
            std::fs::rename(&draft, &path)?;
            File::open(root)?.sync_all()
        };
        replace().on("write", &path)
    }

    /// The names that `reference` stands for. A digest also finds the tags that were pulled with that digest.
    pub fn matching<'a>(&'a self, reference: &'a Reference) -> impl Iterator<Item = (&'a String, &'a NameRecord)> {
        let (exact, repository) = (reference.to_string(), reference.name());
        let tag_prefix = format!("{repository}:");
        let candidates =
            self.names.range(repository.clone()..).take_while(move |(name, _)| name.starts_with(&repository));
        candidates.filter(move |(name, record)| {
            let has_digest = reference.digest().is_some_and(|digest| record.manifests.contains(digest));
            **name == exact || (has_digest && name.strip_prefix(&tag_prefix).is_some_and(|tag| !tag.contains('/')))
        })
    }

    /// The names that a user means by `text`: a reference, or else the start of an image id.
    pub fn select(&self, text: &str) -> Result<Vec<String>> {
        let reference = text.parse::<Reference>();
        let named: Vec<_> = reference.iter().flat_map(|it| self.matching(it)).map(|(name, _)| name.clone()).collect();
        if !named.is_empty() {
            return Ok(named);
        }
        let prefix = text.strip_prefix("sha256:").unwrap_or(text);
        let is_id = prefix.len() >= MIN_ID_PREFIX && prefix.bytes().all(|byte| byte.is_ascii_hexdigit());
        let identified = || self.names.iter().filter(|(_, record)| is_id && record.image.hex().starts_with(prefix));
        match identified().map(|(_, record)| &record.image).collect::<BTreeSet<_>>().len() {
            0 if is_id => Err(Error::NotFound(text.to_owned())),
            0 => Err(Error::NotFound(reference?.to_string())),
            1 => Ok(identified().map(|(name, _)| name.clone()).collect()),
            _ => Err(Error::AmbiguousId(prefix.to_owned())),
        }
    }

    pub fn is_named(&self, image: &Digest) -> bool {
        self.names.values().any(|record| record.image == *image)
    }

    /// Forgets the images that are neither named nor `pinned`, and the layers that are neither used nor `leased`.
    pub fn prune(&mut self, pinned: &BTreeSet<Digest>, leased: &BTreeSet<Digest>) {
        let named: BTreeSet<_> = self.names.values().map(|record| &record.image).collect();
        self.images.retain(|id, _| named.contains(id) || pinned.contains(id));
        let used: BTreeSet<_> = self.images.values().flat_map(|image| &image.layers).collect();
        self.layers.retain(|id, _| used.contains(id) || leased.contains(id));
    }
}
