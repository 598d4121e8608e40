//! Pins keep an image's files while containers use them.
//!
//! They outlive the server but are not synced: after a power failure no container is running.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::{ImageStore, PINS, children};
use crate::Image;
use crate::digest::Digest;
use crate::error::{Context, Error, Result, if_found};

impl ImageStore {
    /// Keeps the layers of `image` until `owner`, a file name such as a container's id, is unpinned or pins another
    /// image. Call it before mounting them; it fails with [`Error::Removed`] if they went since the look-up.
    pub fn pin(&self, owner: &str, image: &Image) -> Result<()> {
        let path = self.pin_path(owner)?;
        let _lock = self.lock(File::lock_shared)?;
        let index = self.index()?;
        let listed = Digest::parse(&image.id).filter(|id| index.images.contains_key(id));
        // An image that was removed and imported again has other directories.
        let Some(id) = listed.filter(|_| image.layers.iter().all(|layer| layer.exists())) else {
            return Err(Error::Removed(image.id.clone()));
        };
        self.mark_used(&id);
        if_found(fs::remove_file(&path)).on("replace", &path)?;
        std::os::unix::fs::symlink(&image.id, &path).on("create", &path)
    }

    /// Drops the pin of `owner`, if it has one. The last pin of a removed image takes its files along, which can
    /// take a while.
    pub fn unpin(&self, owner: &str) -> Result<()> {
        let path = self.pin_path(owner)?;
        let Some(image) = read_pin(&path)? else { return Ok(()) };
        let is_named = {
            let _lock = self.lock(File::lock_shared)?;
            if_found(fs::remove_file(&path)).on("delete", &path)?;
            self.mark_used(&image);
            self.index()?.is_named(&image)
        };
        if is_named { Ok(()) } else { self.update(|_| Ok(())) }
    }

    /// Who holds pins, so that a restarted server can drop those of containers that are gone.
    pub fn pin_owners(&self) -> Result<Vec<String>> {
        let pins = children(&self.path(PINS))?;
        Ok(pins.iter().filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect())
    }

    pub(super) fn pinned_images(&self) -> Result<BTreeSet<Digest>> {
        children(&self.path(PINS))?.iter().filter_map(|path| read_pin(path).transpose()).collect()
    }

    fn pin_path(&self, owner: &str) -> Result<PathBuf> {
        if Path::new(owner).file_name().is_none_or(|name| name != owner) {
            return Err(Error::Invalid(format!("{owner:?} cannot own a pin: it is not a file name")));
        }
        Ok(self.path(PINS).join(owner))
    }
}

fn read_pin(path: &Path) -> Result<Option<Digest>> {
    Ok(if_found(fs::read_link(path)).on("read", path)?.and_then(|target| Digest::parse(target.to_str()?)))
}
