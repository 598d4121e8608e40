//! Replaces all files of a volume at once, in the layout that programs which watch for updates expect.
//!
//! The files are in a directory named by its time, `..data` links to that, and each top name links into `..data`.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, chown, symlink};
use std::path::Path;

use jiff::Timestamp;
use skerry_runtime::{Context, Error};

use super::local::SET_GROUP;
use super::payload::Payload;

const DATA: &str = "..data";
const NEXT_DATA: &str = "..data_tmp";

/// Touches nothing if the files are as wanted, and completes a write that a crash cut short.
pub fn write(root: &Path, payload: &Payload, group: Option<u32>) -> Result<(), Error> {
    let write = || {
        if !holds(&root.join(DATA), payload) {
            swap(root, payload, group)?;
        }
        relink(root, payload)
    };
    write().context("write the files of", root)
}

/// Modes and owners come from the pod's spec, and so never change.
fn holds(dir: &Path, payload: &Payload) -> bool {
    count_files(dir).is_ok_and(|count| count == payload.len())
        && payload.iter().all(|(path, file)| fs::read(dir.join(path)).is_ok_and(|content| content == file.content))
}

fn count_files(dir: &Path) -> io::Result<usize> {
    let count = |entry: fs::DirEntry| if entry.file_type()?.is_dir() { count_files(&entry.path()) } else { Ok(1) };
    fs::read_dir(dir)?.map(|entry| count(entry?)).sum()
}

fn swap(root: &Path, payload: &Payload, group: Option<u32>) -> io::Result<()> {
    let version = Timestamp::now().strftime("..%Y_%m_%d_%H_%M_%S.%N").to_string();
    let own = |path: &Path, mode, owner| {
        chown(path, owner, group)?;
        fs::set_permissions(path, Permissions::from_mode(mode))
    };
    let parents = payload.keys().flat_map(|path| path.ancestors().skip(1));
    for parent in BTreeSet::from_iter(parents.chain([Path::new("")])) {
        let dir = root.join(&version).join(parent);
        fs::create_dir(&dir)?;
        own(&dir, 0o755 | group.map_or(0, |_| SET_GROUP), None)?;
    }
    for (path, file) in payload {
        let path = root.join(&version).join(path);
        // No one may open it before it has its mode.
        fs::File::options().write(true).create_new(true).mode(0o600).open(&path)?.write_all(&file.content)?;
        own(&path, file.mode | group.map_or(0, |_| 0o440), file.owner)?;
    }
    let next = root.join(NEXT_DATA);
    let _ = fs::remove_file(&next);
    symlink(&version, &next)?;
    fs::rename(next, root.join(DATA))
}

/// Leaves what is neither a link nor a version: those are the mount points of other volumes.
fn relink(root: &Path, payload: &Payload) -> io::Result<()> {
    let current = fs::read_link(root.join(DATA))?;
    let mut missing: BTreeSet<&OsStr> = payload.keys().filter_map(|path| path.iter().next()).collect();
    for entry in fs::read_dir(root)? {
        let entry = entry?;
        let name = entry.file_name();
        if missing.remove(name.as_os_str()) || name == DATA || name == current {
            continue;
        } else if entry.file_type()?.is_symlink() {
            fs::remove_file(entry.path())?;
        } else if name.as_encoded_bytes().starts_with(b"..") && entry.file_type()?.is_dir() {
            fs::remove_dir_all(entry.path())?;
        }
    }
    missing.into_iter().try_for_each(|name| symlink(Path::new(DATA).join(name), root.join(name)))
}

#[cfg(test)]
mod tests {
    use skerry_runtime::files::entry_names;

    use super::super::payload::File;
    use super::*;

    fn put(root: &Path, files: &[(&str, &str)]) -> std::path::PathBuf {
        let file = |content: &str| File { content: content.into(), mode: 0o640, owner: None };
        write(root, &files.iter().map(|(path, content)| (path.into(), file(content))).collect(), None).unwrap();
        fs::read_link(root.join(DATA)).unwrap()
    }

    #[test]
    fn only_a_change_makes_a_new_version_and_the_old_one_goes() {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path();
        fs::create_dir(root.join("nested")).unwrap();
        let first = put(root, &[("a", "1"), ("b/c/d", "2")]);
        assert_eq!(fs::read_to_string(root.join("b/c/d")).unwrap(), "2");
        assert_eq!(fs::metadata(root.join("a")).unwrap().permissions().mode() & 0o777, 0o640);

        fs::remove_file(root.join("a")).unwrap();
        assert_eq!(put(root, &[("a", "1"), ("b/c/d", "2")]), first);
        assert_eq!(fs::read_to_string(root.join("a")).unwrap(), "1");

        assert_ne!(put(root, &[("a", "1")]), first);
        let last = put(root, &[("a", "3")]);
        assert_eq!(fs::read_to_string(root.join("a")).unwrap(), "3");
        let names = BTreeSet::from_iter(entry_names(root).unwrap());
        assert_eq!(Vec::from_iter(names), [last.to_str().unwrap(), DATA, "a", "nested"]);
    }

    #[test]
    fn a_reader_never_finds_files_of_two_versions() {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path();
        let update = |version: u32| put(root, &[("a", &version.to_string()), ("b", &version.to_string())]);
        update(0);
        std::thread::scope(|scope| {
            let writer = scope.spawn(|| (1..200).for_each(|version| drop(update(version))));
            // A version may be removed between the two steps of an open, which then fails rather than mislead.
            let read = |name| fs::read_to_string(root.join(name)).map(|text| text.parse::<u32>().unwrap());
            while !writer.is_finished() {
                if let (Ok(first), Ok(second), Ok(third)) = (read("a"), read("b"), read("a")) {
                    assert!(first <= second && second <= third, "{first} {second} {third}");
                }
            }
        });
    }
}
