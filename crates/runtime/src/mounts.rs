//! Mounts on the host, and removals, that what a container has written cannot misdirect.

use std::fs::{self, File};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;
use rustix::mount::{MountFlags, MountPropagationFlags, OpenTreeFlags};

use crate::{Context, Error, files};

/// The kernel asks for another try when a rename anywhere on the machine races with a `..` in a link.
const RESOLVE_TRIES: usize = 64;

/// Mounts a tmpfs on a directory, which it creates, unless one is there already.
pub fn tmpfs(dir: &Path, mode: u32, group: u32, bytes: u64) -> Result<(), Error> {
    fs::create_dir_all(dir).context("create", dir)?;
    let device = |path: &Path| fs::metadata(path).map(|metadata| metadata.dev()).context("inspect", path);
    if device(dir)? != device(&dir.join(".."))? {
        return Ok(());
    }
    let options = std::ffi::CString::new(format!("mode={mode:o},gid={group},size={bytes}")).context("mount", dir)?;
    rustix::mount::mount("tmpfs", dir, "tmpfs", MountFlags::NODEV, &*options).context("mount a tmpfs on", dir)
}

/// Shows `path`, which must stay below `root`, at `target`. What is missing of it is created as directories.
///
/// The file that was checked is the file that is mounted, so swapping it for a link meanwhile achieves nothing.
pub fn bind_beneath(root: &Path, path: &Path, target: &Path) -> Result<(), Error> {
    let root = rustix::fs::open(root, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).context("open", root)?;
    let source = open_or_create(&root, path).map_err(|errno| match errno {
        Errno::XDEV => Error::Escape(path.to_owned()),
        errno => Error::Io { operation: "open", path: path.to_owned(), cause: errno.into() },
    })?;
    files::unmount(target)?;
    // An earlier run may have found the other type of file there.
    let _ = fs::remove_file(target).or_else(|_| fs::remove_dir(target));
    let mode = rustix::fs::fstat(&source).context("inspect", path)?.st_mode;
    create_mount_point(target, FileType::from_raw_mode(mode).is_dir())?;
    rustix::mount::mount_bind(by_descriptor(&source), target).context("mount", path)?;
    // As a peer of its source, it would take the host's mounts below that along when it is detached.
    rustix::mount::mount_change(target, MountPropagationFlags::DOWNSTREAM).context("mount", path)
}

/// Creates an empty directory or file, with its parents, unless something is there.
pub fn create_mount_point(path: &Path, is_dir: bool) -> Result<(), Error> {
    if path.exists() {
        return Ok(());
    }
    let missing = path.ancestors().skip(usize::from(!is_dir)).take_while(|dir| !dir.exists());
    Vec::from_iter(missing).into_iter().rev().try_for_each(|dir| files::create_dir(dir, 0o755))?;
    if is_dir { Ok(()) } else { File::create(path).map(drop).context("create", path) }
}

/// Removes a directory without ever entering a mount below it: one that is left makes this fail.
pub fn remove_tree(dir: &Path) -> Result<(), Error> {
    // A copy of the mount that is not recursive shows nothing that is mounted below.
    let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC;
    let tree = match rustix::mount::open_tree(CWD, dir, flags) {
        Err(Errno::NOENT) => return Ok(()),
        tree => tree.context("open", dir)?,
    };
    for entry in fs::read_dir(by_descriptor(&tree)).context("list", dir)? {
        let entry = entry.context("list", dir)?;
        let is_dir = entry.file_type().context("list", dir)?.is_dir();
        let removed = if is_dir { fs::remove_dir_all(entry.path()) } else { fs::remove_file(entry.path()) };
        removed.context("remove", dir.join(entry.file_name()))?;
    }
    fs::remove_dir(dir).context("remove", dir)
}

pub(crate) fn by_descriptor(file: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

fn open_beneath(root: &OwnedFd, path: &Path) -> Result<OwnedFd, Errno> {
    let (flags, resolve) = (OFlags::PATH | OFlags::CLOEXEC, ResolveFlags::BENEATH | ResolveFlags::NO_MAGICLINKS);
    let mut tries = (0..RESOLVE_TRIES).map(|_| rustix::fs::openat2(root, path, flags, Mode::empty(), resolve));
    tries.find(|opened| !matches!(opened, Err(Errno::AGAIN))).unwrap_or(Err(Errno::AGAIN))
}

/// New directories get the mode of `root`, so that whoever may write there may write in them.
fn open_or_create(root: &OwnedFd, path: &Path) -> Result<OwnedFd, Errno> {
    match open_beneath(root, path) {
        Err(Errno::NOENT) => {}
        opened => return opened,
    }
    let mode = Mode::from_raw_mode(rustix::fs::fstat(root)?.st_mode);
    let (mut parent, mut reached) = (open_beneath(root, Path::new("."))?, PathBuf::new());
    for name in path {
        reached.push(name);
        parent = match open_beneath(root, &reached) {
            Err(Errno::NOENT) => create_child(&parent, name.as_ref(), mode)?,
            opened => opened?,
        };
    }
    Ok(parent)
}

fn create_child(parent: &OwnedFd, name: &Path, mode: Mode) -> Result<OwnedFd, Errno> {
    match rustix::fs::mkdirat(parent, name, mode) {
        // Containers that share a path start at the same time.
        Ok(()) | Err(Errno::EXIST) => {}
        Err(errno) => return Err(errno),
    }
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let child = rustix::fs::openat2(parent, name, flags, Mode::empty(), ResolveFlags::BENEATH)?;
    rustix::fs::fchmod(&child, mode)?;
    Ok(child)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_path_is_created_below_its_root_and_nowhere_else() {
        let dir = tempfile::tempdir().unwrap();
        let (volume, outside) = (dir.path().join("volume"), dir.path().join("outside"));
        [&volume, &outside, &volume.join("real")].iter().for_each(|dir| files::create_dir(dir, 0o777).unwrap());
        for (link, target) in [("in", "real"), ("up", "../outside"), ("nowhere", "../outside/new")] {
            symlink(target, volume.join(link)).unwrap();
        }
        symlink(&outside, volume.join("absolute")).unwrap();
        let root = OwnedFd::from(File::open(&volume).unwrap());

        for path in ["up", "up/new", "nowhere", "absolute/new", "/", "..", "real/../../outside/new"] {
            assert_eq!(open_or_create(&root, path.as_ref()).err(), Some(Errno::XDEV), "{path}");
        }
        assert_eq!(fs::read_dir(&outside).unwrap().count(), 0);
        open_or_create(&root, "in/a/b".as_ref()).unwrap();
        assert_eq!(fs::metadata(volume.join("real/a/b")).unwrap().mode() & 0o777, 0o777);
    }
}
