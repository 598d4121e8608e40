//! A container's root: its image's layers under a private, writable overlay.

use std::ffi::CString;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rustix::mount::MountFlags;

use crate::files::{self, Alias};
use crate::{Context, Error};

pub(crate) const ROOT: &str = "rootfs";

/// Mounts the root in a task's directory. `layers` come topmost first.
pub(crate) fn mount(dir: &Path, layers: &[PathBuf]) -> Result<PathBuf, Error> {
    let [root, upper, work] = [ROOT, "upper", "work"].map(|name| dir.join(name));
    [&root, &upper, &work].into_iter().try_for_each(|dir| files::create_dir(dir, 0o755))?;
    // Overlayfs refuses a layer that is given twice, and no layer at all; the empty mount point stands in for those.
    let lower = layers.iter().unique().chain(layers.is_empty().then_some(&root));
    let lower: Vec<_> = lower.map(|layer| Alias::of(layer)).try_collect()?;
    let (upper, work) = (Alias::of(&upper)?, Alias::of(&work)?);
    // The upper layer dies with its container, so `volatile` spares a sync of the whole disk at every unmount.
    let options = format!("lowerdir={},upperdir={upper},workdir={work},index=off,volatile", lower.iter().join(":"));
    let options = CString::new(options).context("mount an overlay on", &root)?;
    rustix::mount::mount("overlay", &root, "overlay", MountFlags::NODEV, &*options)
        .context("mount an overlay on", &root)?;
    Ok(root)
}

pub(crate) fn remove(dir: &Path) -> Result<(), Error> {
    files::unmount(&dir.join(ROOT))?;
    [ROOT, "upper", "work"].into_iter().try_for_each(|name| files::remove_dir(&dir.join(name)))
}
