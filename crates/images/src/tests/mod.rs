//! The crate through its public interface, with real overlay mounts and a real registry. These tests need root.

mod archives;
mod confinement;
mod layers;
mod pulls;
mod registry;
mod store;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tar::{EntryType, Header};
use tempfile::TempDir;

use crate::build::Blobs;
use crate::{Error, Image, ImageStore, Reference};

struct Fixture {
    store: ImageStore,
    directory: TempDir,
}

impl Fixture {
    fn new() -> Self {
        assert!(rustix::process::geteuid().is_root(), "the image tests need root");
        let directory = tempfile::tempdir().unwrap();
        Self { store: ImageStore::open(&directory.path().join("images")).unwrap(), directory }
    }

    fn root(&self) -> PathBuf {
        self.directory.path().join("images")
    }

    fn import(&self, mut archive: &[u8]) -> Result<Vec<(Reference, Image)>, Error> {
        self.store.import(&mut archive, None, &mut |_| {})
    }

    fn add(&self, name: &str, layers: &[Tar]) -> Image {
        self.import(&archive(name, layers)).unwrap().remove(0).1
    }

    /// Imports an archive that must be refused without a trace, and returns the message.
    fn refuse(&self, archive: &[u8]) -> String {
        let before = self.files();
        let message = self.import(archive).unwrap_err().to_string();
        assert_eq!(self.files(), before, "{message}");
        message
    }

    fn files(&self) -> String {
        shell(
            self.directory.path(),
            "find . -not -type d -printf '%p %i %s %m %U %n %T@\\n' -o -printf '%p %m %U\\n' | sort",
        )
    }

    fn get(&self, name: &str) -> Option<Image> {
        self.store.get(&name.parse().unwrap()).unwrap()
    }

    fn names(&self) -> Vec<String> {
        self.store.list().unwrap().iter().map(|(name, _)| name.to_string()).collect()
    }

    /// The layers on disk, apart from the empty one.
    fn layer_count(&self) -> usize {
        std::fs::read_dir(self.root().join("l")).unwrap().count() - 1
    }
}

/// Runs a script in the root of a mounted image.
fn inside(image: &Image, script: &str) -> String {
    let directory = tempfile::tempdir().unwrap();
    let lower = std::env::join_paths(&image.layers).unwrap();
    let mount = "mount -t tmpfs none $PWD && cd $PWD && mkdir u w m && mount -t overlay none -o lowerdir=$0,upperdir=u,workdir=w m";
    let mut command = Command::new("unshare");
    command.args(["--mount", "--net", "sh", "-c", &format!("{mount} && cd m && {script}")]).arg(lower);
    output(command.current_dir(&directory))
}

fn tree(image: &Image) -> String {
    inside(image, "find . -mindepth 1 -printf '%P\\n' | LC_ALL=C sort | xargs")
}

fn shell(directory: &Path, script: &str) -> String {
    output(Command::new("sh").args(["-c", script]).current_dir(directory))
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success() && output.stderr.is_empty(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

#[track_caller]
fn assert_mentions(message: &str, part: &str) {
    assert!(message.contains(part), "{message:?} does not mention {part:?}");
}

/// A tar stream with any names, including those that the `tar` crate refuses to write.
#[derive(Clone, Debug, Default)]
struct Tar(Vec<u8>);

fn tar() -> Tar {
    Tar::default()
}

impl Tar {
    fn file(self, path: &str, content: &str) -> Self {
        self.entry(EntryType::Regular, path, content.as_bytes(), |_| {})
    }

    fn dir(self, path: &str) -> Self {
        self.entry(EntryType::Directory, path, &[], |header| header.set_mode(0o755))
    }

    fn symlink(self, path: &str, target: &str) -> Self {
        self.pax("linkpath", target.as_bytes()).entry(EntryType::Symlink, path, &[], |_| {})
    }

    fn link(self, path: &str, target: &str) -> Self {
        self.pax("linkpath", target.as_bytes()).entry(EntryType::Link, path, &[], |_| {})
    }

    /// Adds a PAX record for the next entry.
    fn pax(self, key: &str, value: &[u8]) -> Self {
        let mut builder = tar::Builder::new(Vec::new());
        builder.append_pax_extensions([(key, value)]).unwrap();
        Self([self.0.as_slice(), builder.get_ref()].concat())
    }

    fn entry(self, kind: EntryType, path: &str, content: &[u8], adjust: impl FnOnce(&mut Header)) -> Self {
        let mut header = Header::new_ustar();
        header.set_entry_type(kind);
        header.set_mode(0o644);
        header.set_size(content.len() as u64);
        adjust(&mut header);
        header.set_cksum();
        let mut bytes = [&self.pax("path", path.as_bytes()).0, header.as_bytes().as_slice(), content].concat();
        bytes.resize(bytes.len().next_multiple_of(512), 0);
        Self(bytes)
    }
}

fn bytes_of(layers: &[Tar]) -> Vec<Vec<u8>> {
    layers.iter().map(|layer| layer.0.clone()).collect()
}

fn archive(name: &str, layers: &[Tar]) -> Vec<u8> {
    let mut blobs = Blobs::default();
    let entry = named(blobs.add_image(&json!({}), &bytes_of(layers), <[u8]>::to_vec), name);
    layout(blobs, &[entry])
}

fn layout(blobs: Blobs, entries: &[Value]) -> Vec<u8> {
    blobs.into_layout(entries).to_tar().unwrap()
}

fn named(mut entry: Value, name: &str) -> Value {
    entry["annotations"] = json!({"org.opencontainers.image.ref.name": name});
    entry
}

fn for_platform(mut entry: Value, os: &str) -> Value {
    entry["platform"] = json!({"os": os, "architecture": crate::platform::architecture()});
    entry
}

fn add_index(blobs: &mut Blobs, entries: &[Value]) -> Value {
    let media_type = "application/vnd.oci.image.index.v1+json";
    blobs.add(media_type, json!({"schemaVersion": 2, "mediaType": media_type, "manifests": entries}).to_string().into())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}
