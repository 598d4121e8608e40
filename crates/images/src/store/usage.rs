//! When images were last used, and the removal of those that can be pulled again.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::time::SystemTime;

use super::index::Index;
use super::{ImageStore, USES, children};
use crate::Reference;
use crate::digest::Digest;
use crate::error::{Context, Result};

/// An image with all its names.
#[derive(Clone, Debug)]
pub struct Stored {
    pub id: String,
    /// Those with a digest come first.
    pub names: Vec<String>,
    pub size: u64,
    /// When it arrived, or a container last began or ceased to use it.
    pub last_used: SystemTime,
    /// No container uses it, and each of its names came from a registry.
    pub is_collectable: bool,
}

impl ImageStore {
    /// The named images, least recently used first.
    pub fn inventory(&self) -> Result<Vec<Stored>> {
        let (index, pinned) = (self.index()?, self.pinned_images()?);
        let mut images = BTreeMap::new();
        for (name, record) in &index.names {
            let image = self.image(&index, &name.parse::<Reference>()?, record)?;
            let stored = images.entry(&record.image).or_insert_with(|| Stored {
                id: image.id,
                names: Vec::new(),
                size: image.size,
                last_used: self.last_used(&record.image),
                is_collectable: !pinned.contains(&record.image),
            });
            stored.is_collectable &= record.pulled;
            stored.names.extend(image.repo_digest.into_iter().chain([name.clone()]));
        }
        let mut images = Vec::from_iter(images.into_values());
        for Stored { names, .. } in &mut images {
            names.sort_by_cached_key(|name| (!name.contains('@'), name.clone()));
            names.dedup();
        }
        images.sort_by_key(|image| image.last_used);
        Ok(images)
    }

    /// Removes an image with all its names if it is still collectable, and says whether it was.
    pub fn collect(&self, image: &Stored) -> Result<bool> {
        let Some(id) = Digest::parse(&image.id) else { return Ok(false) };
        self.update(|index| {
            let is_imported = index.names.values().any(|record| record.image == id && !record.pulled);
            let goes = !is_imported && !self.pinned_images()?.contains(&id);
            index.names.retain(|_, record| !goes || record.image != id);
            Ok(goes)
        })
    }

    /// A failure only makes the image seem older, which must not keep a container from starting on a full disk.
    pub(super) fn mark_used(&self, image: &Digest) {
        let _ =
            File::create(self.path(USES).join(image.as_str())).and_then(|mark| mark.set_modified(SystemTime::now()));
    }

    fn last_used(&self, image: &Digest) -> SystemTime {
        let mark = fs::metadata(self.path(USES).join(image.as_str()));
        mark.and_then(|mark| mark.modified()).unwrap_or(SystemTime::UNIX_EPOCH)
    }

    pub(super) fn discard_unlisted_uses(&self, index: &Index) -> Result<()> {
        let mut marks = children(&self.path(USES))?;
        marks.retain(|mark| !index.images.keys().any(|id| mark.ends_with(id.as_str())));
        marks.iter().try_for_each(|mark| fs::remove_file(mark).on("delete", mark))
    }
}
