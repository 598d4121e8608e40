//! Container images built from the machine's static busybox, so that no registry is needed.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tar::{EntryType, Header};

/// The name under which clusters have [`Image::busybox`].
pub const BUSYBOX: &str = "localhost/busybox:1";

#[derive(Clone)]
pub struct Image {
    /// `Env`, `Entrypoint`, `Cmd` and the like.
    pub settings: Value,
    /// Uncompressed tar files, the lowest first.
    pub layers: Vec<Vec<u8>>,
}

impl Image {
    pub fn busybox() -> Result<Self> {
        const PROGRAM: &str = "/bin/busybox";
        let program = fs::read(PROGRAM).context("cannot read /bin/busybox; install busybox-static")?;
        let applets = String::from_utf8(Command::new(PROGRAM).arg("--list").output()?.stdout)?;
        let base = Layer::default().dir("bin", 0o755).dir("tmp", 0o1777).file("bin/busybox", 0o755, &program);
        let links = applets.lines().filter(|applet| *applet != "busybox");
        let layer = links.fold(base, |layer, applet| layer.symlink(&format!("bin/{applet}"), "busybox"));
        Ok(Self { settings: json!({"Env": ["PATH=/bin"], "Cmd": ["sh"]}), layers: vec![layer.finish()] })
    }

    pub fn with(mut self, layer: Layer) -> Self {
        self.layers.push(layer.finish());
        self
    }

    /// The image's configuration file.
    pub fn config(&self) -> Vec<u8> {
        let diff_ids: Vec<_> = self.layers.iter().map(|layer| digest(layer)).collect();
        let rootfs = json!({"type": "layers", "diff_ids": diff_ids});
        let config = json!({"architecture": architecture(), "os": "linux", "config": self.settings, "rootfs": rootfs});
        config.to_string().into_bytes()
    }

    /// What `docker save` would write.
    pub fn docker_archive(&self, name: &str) -> Vec<u8> {
        let paths: Vec<_> = (0..self.layers.len()).map(|index| format!("layer{index}.tar")).collect();
        let manifest = json!([{"Config": "config.json", "RepoTags": [name], "Layers": paths}]).to_string();
        let layers = paths.iter().zip(&self.layers);
        let archive = layers.fold(Layer::default(), |archive, (path, layer)| archive.file(path, 0o644, layer));
        archive.file("config.json", 0o644, &self.config()).file("manifest.json", 0o644, manifest.as_bytes()).finish()
    }
}

/// A tar file whose entries belong to root. Paths are at most 100 bytes, and are stored unchecked.
pub struct Layer(tar::Builder<Vec<u8>>);

impl Default for Layer {
    fn default() -> Self {
        Self(tar::Builder::new(Vec::new()))
    }
}

impl Layer {
    pub fn file(self, path: &str, mode: u32, content: &[u8]) -> Self {
        self.append(header(EntryType::Regular, path, mode), content)
    }

    pub fn dir(self, path: &str, mode: u32) -> Self {
        self.append(header(EntryType::Directory, path, mode), &[])
    }

    pub fn symlink(self, path: &str, target: &str) -> Self {
        let mut header = header(EntryType::Symlink, path, 0o777);
        header.set_link_name(target).expect("a short link target");
        self.append(header, &[])
    }

    /// Adds the files below a folder of this machine, under the path `to`.
    pub fn copy(mut self, from: &Path, to: &str) -> Result<Self> {
        self = self.dir(to, 0o755);
        for entry in fs::read_dir(from)? {
            let entry = entry?;
            let (metadata, path) = (entry.metadata()?, format!("{to}/{}", entry.file_name().display()));
            self = if metadata.is_dir() {
                self.copy(&entry.path(), &path)?
            } else {
                self.file(&path, metadata.permissions().mode() & 0o777, &fs::read(entry.path())?)
            };
        }
        Ok(self)
    }

    pub fn finish(self) -> Vec<u8> {
        self.0.into_inner().expect("writing to memory succeeds")
    }

    fn append(mut self, mut header: Header, content: &[u8]) -> Self {
        header.set_size(content.len() as u64);
        header.set_cksum();
        self.0.append(&header, content).expect("writing to memory succeeds");
        self
    }
}

fn header(kind: EntryType, path: &str, mode: u32) -> Header {
    let mut header = Header::new_gnu();
    header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_uid(0);
    header.set_gid(0);
    header
}

pub fn digest(content: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(content)))
}

/// This machine's architecture, as images name it.
pub fn architecture() -> &'static str {
    match env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    }
}
