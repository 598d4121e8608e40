//! Walks of directories that a container may be changing meanwhile. They follow no link and enter no mount.

use std::collections::HashSet;
use std::fs::File;
use std::ops::Add;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{AtFlags, Dir, FileType, Gid, Mode, OFlags, ResolveFlags, Stat};
use rustix::io::Errno;

use crate::mounts::by_descriptor;
use crate::{Context, Error};

/// Each level holds two descriptors.
const DEEPEST: usize = 256;
const BLOCK_BYTES: u64 = 512;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DiskUsage {
    pub bytes: u64,
    pub inodes: u64,
}

impl Add for DiskUsage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { bytes: self.bytes + other.bytes, inodes: self.inodes + other.inodes }
    }
}

/// The space that `root` takes, as far as it can be read. A file with several names counts once.
pub fn disk_usage(root: &Path) -> DiskUsage {
    let (mut usage, mut linked) = (DiskUsage::default(), HashSet::new());
    let mut count = |_: &OwnedFd, stat: &Stat| {
        if stat.st_nlink < 2 || is_dir(stat) || linked.insert(stat.st_ino) {
            usage = usage + DiskUsage { bytes: stat.st_blocks.unsigned_abs() * BLOCK_BYTES, inodes: 1 };
        }
        Ok(())
    };
    let _ = File::open(root).map(|root| walk(&root.into(), DEEPEST, &mut count));
    usage
}

/// Lets `group` read and write everything below `root`, and own what is made there later.
pub fn share(root: &Path, group: u32) -> Result<(), Error> {
    let mut grant = |file: &OwnedFd, stat: &Stat| {
        let mode = shared_mode(stat.st_mode);
        if stat.st_gid != group {
            rustix::fs::chownat(file, "", None, Some(Gid::from_raw(group)), AtFlags::EMPTY_PATH)?;
        }
        // A link has no mode of its own, and a change of group drops the set-id bits.
        if FileType::from_raw_mode(mode).is_symlink() || (stat.st_gid, stat.st_mode) == (group, mode) {
            return Ok(());
        }
        rustix::fs::chmod(by_descriptor(file), Mode::from_raw_mode(mode))
    };
    match walk(&File::open(root).context("open", root)?.into(), DEEPEST, &mut grant) {
        Err(Errno::LOOP) => Err(std::io::Error::other(format!("it is more than {DEEPEST} directories deep"))),
        outcome => outcome.map_err(Into::into),
    }
    .context("change the group of", root)
}

/// Whether `root` itself is as [`share`] leaves it, which happens last.
pub fn is_shared(root: &Path, group: u32) -> bool {
    root.metadata().is_ok_and(|root| root.gid() == group && root.mode() == shared_mode(root.mode()))
}

fn shared_mode(mode: u32) -> u32 {
    mode | if FileType::from_raw_mode(mode).is_dir() { 0o2770 } else { 0o660 }
}

fn is_dir(stat: &Stat) -> bool {
    FileType::from_raw_mode(stat.st_mode).is_dir()
}

type Visit<'a> = dyn FnMut(&OwnedFd, &Stat) -> Result<(), Errno> + 'a;

/// Visits a directory after what is in it, and only if all of that went well. A failure does not stop the rest.
fn walk(file: &OwnedFd, levels: usize, visit: &mut Visit<'_>) -> Result<(), Errno> {
    let (stat, mut outcome) = (rustix::fs::fstat(file)?, Ok(()));
    if is_dir(&stat) {
        let levels = levels.checked_sub(1).ok_or(Errno::LOOP)?;
        let listing = rustix::fs::openat(file, ".", OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
        for entry in Dir::new(listing)? {
            let entry = entry?;
            if [c".", c".."].contains(&entry.file_name()) {
                continue;
            }
            let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            let child = rustix::fs::openat2(file, entry.file_name(), flags, Mode::empty(), ResolveFlags::NO_XDEV);
            match child.and_then(|child| walk(&child, levels, visit)) {
                Ok(()) | Err(Errno::NOENT | Errno::XDEV) => {}
                Err(errno) => outcome = Err(errno),
            }
        }
    }
    outcome.and_then(|()| visit(file, &stat))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::files::{create_dir, set_mode};

    #[test]
    fn what_a_link_leads_to_is_neither_shared_nor_counted() {
        let dir = tempfile::tempdir().unwrap();
        let [root, inner, outside] = ["root", "root/a/file", "outside"].map(|name| dir.path().join(name));
        create_dir(&root.join("a"), 0o700).unwrap();
        for file in [&inner, &outside] {
            fs::write(file, vec![1; 1 << 20]).unwrap();
            set_mode(file, 0o400).unwrap();
        }
        fs::hard_link(&inner, root.join("twin")).unwrap();
        symlink(&outside, root.join("to-file")).unwrap();
        symlink(dir.path(), root.join("to-dir")).unwrap();
        assert_eq!(disk_usage(&root).inodes, 5);

        let group = root.metadata().unwrap().gid();
        assert!(!is_shared(&root, group));
        share(&root, group).unwrap();
        assert!(is_shared(&root, group));
        let modes = [root.join("a"), inner, outside].map(|path| path.metadata().unwrap().mode() & 0o7777);
        assert_eq!(modes, [0o2770, 0o660, 0o400]);
    }

    #[test]
    fn a_tree_that_is_too_deep_is_refused() {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir_all(dir.path().join("a/".repeat(DEEPEST))).unwrap();
        let group = dir.path().metadata().unwrap().gid();
        assert!(share(dir.path(), group).unwrap_err().to_string().contains("directories deep"));
        assert!(!is_shared(dir.path(), group));
    }
}
