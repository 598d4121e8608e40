//! The view that a container will have of a stack of layers.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Component, Path, PathBuf};

use rustix::io::Errno;

use crate::error::{if_found, invalid_data};

pub(super) const OPAQUE_XATTR: &str = "trusted.overlay.opaque";
const MAX_DEPTH: usize = 256;
pub(super) const MAX_SYMLINKS: usize = 40;

/// The layer being written, on top of those it builds on.
pub(super) struct Stack {
    /// Topmost first.
    layers: Vec<PathBuf>,
}

/// A directory of the merged view. It need not exist.
#[derive(Clone)]
pub(super) struct Directory {
    /// Relative to the root, and free of symbolic links and `..`.
    pub path: PathBuf,
    /// The layers that contribute to it, topmost first.
    layers: Vec<usize>,
}

/// A file of any type in one layer.
pub(super) struct Found {
    pub path: PathBuf,
    pub metadata: Metadata,
}

impl Stack {
    pub fn new(top: &Path, below: &[PathBuf]) -> Self {
        Self { layers: std::iter::once(top.to_owned()).chain(below.iter().rev().cloned()).collect() }
    }

    /// `layers` come topmost first.
    pub fn of(layers: &[PathBuf]) -> Self {
        Self { layers: layers.to_vec() }
    }

    pub fn top(&self) -> &Path {
        &self.layers[0]
    }

    pub fn below(&self) -> &[PathBuf] {
        &self.layers[1..]
    }

    pub fn root(&self) -> Directory {
        Directory { path: PathBuf::new(), layers: (0..self.layers.len()).collect() }
    }

    /// The file that shows under `name` in `directory`.
    pub fn find(&self, directory: &Directory, name: impl AsRef<Path>) -> io::Result<Option<Found>> {
        for &layer in &directory.layers {
            let path = self.layers[layer].join(&directory.path).join(&name);
            if let Some(metadata) = if_found(fs::symlink_metadata(&path))? {
                return Ok((!is_whiteout(&metadata)).then_some(Found { path, metadata }));
            }
        }
        Ok(None)
    }

    /// The names that show in `directory`.
    pub fn list(&self, directory: &Directory) -> io::Result<BTreeSet<OsString>> {
        let mut names = BTreeSet::new();
        for &layer in &directory.layers {
            for entry in fs::read_dir(self.layers[layer].join(&directory.path))? {
                let name = entry?.file_name();
                names.extend(self.find(directory, &name)?.map(|_| name));
            }
        }
        Ok(names)
    }

    pub fn enter(&self, parent: &Directory, name: impl AsRef<Path>) -> io::Result<Directory> {
        let mut child = Directory { path: parent.path.join(name), layers: Vec::new() };
        for &layer in &parent.layers {
            let path = self.layers[layer].join(&child.path);
            match if_found(fs::symlink_metadata(&path))? {
                Some(metadata) if metadata.is_dir() => child.layers.push(layer),
                Some(_) => break,
                None => continue,
            }
            if rustix::fs::lgetxattr(&path, OPAQUE_XATTR, &mut [0; 1]).is_ok() {
                break;
            }
        }
        Ok(child)
    }

    /// Whether `path` is a directory, without following symbolic links.
    pub fn has_directory(&self, path: &Path) -> io::Result<bool> {
        let directory = path.iter().take(MAX_DEPTH).try_fold(self.root(), |parent, name| self.enter(&parent, name))?;
        Ok(!directory.layers.is_empty())
    }

    /// Follows `path` as a process in the container would, so that no symbolic link leads above the root. Returns
    /// each directory from the root to the destination.
    pub fn resolve(&self, path: &Path) -> io::Result<Vec<Directory>> {
        let mut trail = vec![self.root()];
        let mut pending: Vec<OsString> = path.iter().rev().map(OsString::from).collect();
        let mut symlinks = 0;
        while let Some(name) = pending.pop() {
            let current = &trail[trail.len() - 1];
            match name.as_encoded_bytes() {
                b"." => {}
                b"/" => trail.truncate(1),
                b".." => trail.truncate((trail.len() - 1).max(1)),
                _ => match self.find(current, &name)? {
                    Some(found) if found.metadata.is_symlink() => {
                        symlinks += 1;
                        pending.extend(fs::read_link(found.path)?.iter().rev().map(OsString::from));
                    }
                    Some(found) if !found.metadata.is_dir() => return Err(Errno::NOTDIR.into()),
                    _ => trail.push(self.enter(current, &name)?),
                },
            }
            if symlinks > MAX_SYMLINKS {
                return Err(Errno::LOOP.into());
            }
            if trail.len() + pending.len() > MAX_DEPTH {
                return Err(invalid_data(format!("it is more than {MAX_DEPTH} directories deep")));
            }
        }
        Ok(trail)
    }
}

fn is_whiteout(metadata: &Metadata) -> bool {
    metadata.file_type().is_char_device() && metadata.rdev() == 0
}

/// Splits an entry's name into directory and file name, both relative to the root; `None` is the root itself.
pub(super) fn split(path: &Path) -> io::Result<Option<(PathBuf, OsString)>> {
    let mut clean = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => clean.push(name),
            Component::ParentDir if !clean.pop() => {
                return Err(invalid_data(format!("{path:?} leads out of the image")));
            }
            _ => {}
        }
    }
    Ok(clean.parent().zip(clean.file_name()).map(|(parent, name)| (parent.to_owned(), name.to_owned())))
}
