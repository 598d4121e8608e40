//! Finds single files of an image without mounting it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::io::Errno;

use super::stack::{Directory, MAX_SYMLINKS, Stack};
use crate::Image;
use crate::error::invalid_data;

impl Image {
    /// Where on the host the regular file is that a container would see at `path`. No link leads out of the image.
    pub fn file(&self, path: &Path) -> io::Result<PathBuf> {
        let (stack, mut path) = (Stack::of(&self.layers), Path::new("/").join(path));
        for _ in 0..MAX_SYMLINKS {
            let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::ISDIR)?;
            let found = stack.find(&directory(&stack, parent)?, name)?.ok_or(Errno::NOENT)?;
            if found.metadata.is_file() {
                return Ok(found.path);
            }
            if !found.metadata.is_symlink() {
                return Err(invalid_data("it is not a regular file"));
            }
            path = parent.join(fs::read_link(found.path)?);
        }
        Err(Errno::LOOP.into())
    }

    /// The sorted names that a container would see in the directory `path`. None if there is no such directory.
    pub fn names_in(&self, path: &Path) -> io::Result<Vec<OsString>> {
        let stack = Stack::of(&self.layers);
        Ok(stack.list(&directory(&stack, path)?)?.into_iter().collect())
    }
}

fn directory(stack: &Stack, path: &Path) -> io::Result<Directory> {
    Ok(stack.resolve(path)?.pop().unwrap_or_else(|| stack.root()))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use rustix::fs::{CWD, FileType, Mode, mknodat};

    use super::*;

    #[test]
    fn only_regular_files_inside_the_image_are_found() {
        let dir = tempfile::tempdir().unwrap();
        let [top, low, secret] = ["top", "low", "secret"].map(|name| dir.path().join(name));
        [&top, &low].iter().for_each(|layer| fs::create_dir_all(layer.join("disk")).unwrap());
        for file in [&secret, &low.join("disk/a"), &low.join("disk/b"), &top.join("disk/b"), &low.join("disk/gone")] {
            fs::write(file, "").unwrap();
        }
        for (name, kind) in [("disk/gone", FileType::CharacterDevice), ("pipe", FileType::Fifo)] {
            mknodat(CWD, top.join(name), kind, Mode::RUSR, 0).unwrap();
        }
        for (link, target) in [("in", "/disk/a"), ("up", "../secret"), ("loop", "loop"), ("dir", "../../disk")] {
            symlink(target, top.join(link)).unwrap();
        }
        symlink(&secret, top.join("out")).unwrap();
        symlink(dir.path(), top.join("host")).unwrap();
        let layers = vec![top.clone(), low.clone()];
        let image = Image { id: String::new(), repo_digest: None, size: 0, config: Default::default(), layers };

        assert_eq!(image.names_in("/dir".as_ref()).unwrap(), ["a", "b"]);
        assert!(image.names_in("/host".as_ref()).unwrap().is_empty());
        for (path, file) in [("in", low.join("disk/a")), ("/dir/b", top.join("disk/b"))] {
            assert_eq!(image.file(path.as_ref()).unwrap(), file);
        }
        for path in ["/", "/disk", "/disk/gone", "/pipe", "/up", "/out", "/loop", "/host/secret", "../secret"] {
            assert!(image.file(path.as_ref()).is_err(), "{path}");
        }
    }
}
