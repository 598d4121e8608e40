//! Builds small images in memory, for examples and tests. The same input gives the same bytes.
//!
//! ```
//! use skerry_images::build::{Blueprint, Layer, oci_archive};
//!
//! let layer = Layer::new().dir("www", 0o755).file("www/index.html", 0o644, b"hello");
//! let image = Blueprint::new("site:1").layer(layer).config(serde_json::json!({"WorkingDir": "/www"}));
//! let archive: Vec<u8> = oci_archive(&[image])?;
//! # Ok::<(), std::io::Error>(())
//! ```

use std::collections::BTreeMap;
use std::io;

use serde_json::{Value, json};
use tar::{EntryType, Header};

use crate::digest::Digest;
use crate::import::blob_name;
use crate::platform;

pub(crate) const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
pub(crate) const CONFIG_TYPE: &str = "application/vnd.oci.image.config.v1+json";
pub(crate) const LAYER_TYPE: &str = "application/vnd.oci.image.layer.v1.tar";

/// The files of one layer, owned by root. Paths are relative to the image's root.
#[derive(Clone, Default)]
pub struct Layer {
    entries: Vec<(EntryType, String, u32, Vec<u8>)>,
}

impl Layer {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn dir(self, path: &str, mode: u32) -> Self {
        self.with(EntryType::Directory, path, mode, &[])
    }

    pub fn file(self, path: &str, mode: u32, content: impl AsRef<[u8]>) -> Self {
        self.with(EntryType::Regular, path, mode, content.as_ref())
    }

    pub fn symlink(self, path: &str, target: &str) -> Self {
        self.with(EntryType::Symlink, path, 0o777, target.as_bytes())
    }

    fn with(mut self, kind: EntryType, path: &str, mode: u32, data: &[u8]) -> Self {
        self.entries.push((kind, path.to_owned(), mode, data.to_vec()));
        self
    }

    pub(crate) fn to_tar(&self) -> io::Result<Vec<u8>> {
        let mut builder = tar::Builder::new(Vec::new());
        for (kind, path, mode, data) in &self.entries {
            let mut header = Header::new_gnu();
            header.set_entry_type(*kind);
            header.set_mode(*mode);
            header.set_uid(0);
            header.set_gid(0);
            if kind.is_symlink() {
                header.set_size(0);
                builder.append_link(&mut header, path, &*String::from_utf8_lossy(data))?;
            } else {
                header.set_size(data.len() as u64);
                builder.append_data(&mut header, path, data.as_slice())?;
            }
        }
        builder.into_inner()
    }
}

/// An image for this machine's architecture.
#[derive(Clone)]
pub struct Blueprint {
    name: String,
    layers: Vec<Layer>,
    config: Value,
}

impl Blueprint {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), layers: Vec::new(), config: json!({}) }
    }

    /// Adds a layer on top.
    pub fn layer(mut self, layer: Layer) -> Self {
        self.layers.push(layer);
        self
    }

    /// Sets how the image is run: an object with `Cmd`, `Entrypoint`, `Env`, `User` and so on.
    pub fn config(self, config: Value) -> Self {
        Self { config, ..self }
    }
}

/// An OCI layout with these images, as a tar archive.
pub fn oci_archive(images: &[Blueprint]) -> io::Result<Vec<u8>> {
    let mut blobs = Blobs::default();
    let mut entries = Vec::new();
    for image in images {
        let layers: Vec<_> = image.layers.iter().map(Layer::to_tar).collect::<io::Result<_>>()?;
        let mut entry = blobs.add_image(&image.config, &layers, <[u8]>::to_vec);
        entry["annotations"] = json!({"io.containerd.image.name": image.name});
        entries.push(entry);
    }
    blobs.into_layout(&entries).to_tar()
}

/// Content by digest. Adding to it returns a descriptor.
#[derive(Default)]
pub(crate) struct Blobs(pub BTreeMap<Digest, Vec<u8>>);

impl Blobs {
    pub fn add(&mut self, media_type: &str, content: Vec<u8>) -> Value {
        let digest = Digest::of(&content);
        let descriptor = json!({"mediaType": media_type, "digest": digest, "size": content.len()});
        self.0.insert(digest, content);
        descriptor
    }

    pub fn add_image(&mut self, config: &Value, layers: &[Vec<u8>], compress: fn(&[u8]) -> Vec<u8>) -> Value {
        let config = self.add(CONFIG_TYPE, configuration(config, layers));
        let layers: Vec<_> = layers.iter().map(|layer| self.add(LAYER_TYPE, compress(layer))).collect();
        let manifest = json!({"schemaVersion": 2, "mediaType": MANIFEST_TYPE, "config": config, "layers": layers});
        self.add(MANIFEST_TYPE, manifest.to_string().into())
    }

    pub fn into_layout(self, entries: &[Value]) -> Layer {
        let layout = Layer::new().file("oci-layout", 0o644, json!({"imageLayoutVersion": "1.0.0"}).to_string()).file(
            "index.json",
            0o644,
            json!({"schemaVersion": 2, "manifests": entries}).to_string(),
        );
        self.0.iter().fold(layout, |layout, (digest, content)| layout.file(&blob_name(digest), 0o644, content))
    }
}

pub(crate) fn configuration(config: &Value, layers: &[Vec<u8>]) -> Vec<u8> {
    let diff_ids: Vec<_> = layers.iter().map(|layer| Digest::of(layer)).collect();
    let rootfs = json!({"type": "layers", "diff_ids": diff_ids});
    json!({"os": "linux", "architecture": platform::architecture(), "config": config, "rootfs": rootfs})
        .to_string()
        .into()
}
