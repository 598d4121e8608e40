//! The directory that holds the built-in provisioner's volumes, each under the name of its PersistentVolume.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use skerry_reconcile::kinds::{StorageClass, Volume};
use skerry_runtime::{Context, Error, files, mounts};

#[derive(Clone)]
pub struct Folders(PathBuf);

impl Folders {
    pub fn open(dir: &Path) -> Result<Self, Error> {
        files::create_private_dir(dir).map(Self)
    }

    /// The folder of a volume that the provisioner made. It is found by name, so the data directory can be moved, and
    /// nothing that a PersistentVolume says leads anywhere else.
    pub fn of(&self, volume: &Volume) -> Option<PathBuf> {
        let (name, recorded) = (&*volume.metadata.name, &volume.spec.local.as_ref()?.path);
        let is_ours = volume.provisioner() == Some(StorageClass::LOCAL_PROVISIONER)
            && recorded.file_name().is_some_and(|last| last == name);
        is_ours.then(|| self.0.join(name))
    }

    /// Any user of a container may write in it. Blocks.
    pub fn create(&self, name: &str) -> Result<PathBuf, Error> {
        let folder = self.0.join(name);
        if !folder.exists() {
            files::create_dir(&folder, 0o777)?;
        }
        File::open(&self.0).and_then(|parent| parent.sync_all()).context("sync", &self.0)?;
        Ok(folder)
    }

    /// Of a link that somebody has put in the folder's place, only the link goes. Blocks.
    pub fn remove(folder: &Path) -> Result<(), Error> {
        if folder.is_symlink() {
            fs::remove_file(folder).context("remove", folder)
        } else {
            mounts::remove_tree(folder)
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_provisioners_own_volumes_have_a_folder_and_it_is_never_outside() {
        let ours = StorageClass::LOCAL_PROVISIONER;
        for (provisioner, name, path, expected) in [
            (ours, "pvc-1", "/old/volumes/pvc-1", Some("/data/volumes/pvc-1")),
            (ours, "etc", "/etc", Some("/data/volumes/etc")),
            (ours, "pvc-1", "/data/volumes/pvc-2", None),
            (ours, "..", "/data/volumes/..", None),
            (ours, "a/b", "/a/b", None),
            ("example.com/other", "pvc-1", "/data/volumes/pvc-1", None),
        ] {
            let metadata = json!({"name": name, "annotations": {Volume::PROVISIONED_BY: provisioner}});
            let volume = serde_json::from_value(json!({"metadata": metadata, "spec": {"local": {"path": path}}}));
            assert_eq!(Folders("/data/volumes".into()).of(&volume.unwrap()), expected.map(PathBuf::from), "{path}");
        }
    }
}
