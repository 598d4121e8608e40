//! Turns volumes into disk images.

mod claim;
mod cloud_init;
mod format;
mod iso;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) use self::format::Format;
use self::format::Header;
use crate::error::{Error, failed};
use crate::files::Files;
use crate::spec::{Instance, Volume, given};
use crate::{Host, Request};

/// Where a volume's contents are on the host. An empty disk and inline cloud-init data need none.
#[derive(Clone, Debug)]
pub enum Source {
    /// A container disk's file, which is never written to.
    Image(PathBuf),
    /// The folder of a claim, persistent or ephemeral, and the bytes to give its `disk.img` if there is none.
    Claim { folder: PathBuf, size: u64 },
    /// The files of a ConfigMap or a Secret.
    Folder(PathBuf),
    /// The folders with the files of cloud-init's Secrets.
    CloudInit { user_secret: Option<PathBuf>, network_secret: Option<PathBuf> },
}

/// A file as QEMU sees it.
#[derive(Debug)]
pub(crate) struct Image {
    pub path: String,
    pub format: Format,
}

/// All the files of one disk.
#[derive(Debug)]
pub(crate) struct Chain {
    pub top: Image,
    /// Shows through wherever the guest has not written to `top`.
    pub base: Option<Image>,
    pub read_only: bool,
}

/// Files by their paths.
type Contents = BTreeMap<String, Vec<u8>>;

pub(crate) fn prepare(host: &Host, request: &Request, files: &mut Files) -> Result<BTreeMap<String, Chain>, Error> {
    let spec = &request.instance.spec;
    let mut maker = Maker { host, instance: &request.instance, files };
    let mut chains = BTreeMap::new();
    for disk in &spec.domain.devices.disks {
        let Some(volume) = spec.volumes.iter().find(|volume| volume.name == disk.name) else { continue };
        let chain = maker.chain(volume, request.sources.get(&volume.name), disk.is_read_only());
        let chain = chain.map_err(|cause| Error::Volume { name: volume.name.clone(), cause: Box::new(cause) })?;
        chains.insert(disk.name.clone(), chain);
    }
    Ok(chains)
}

struct Maker<'a> {
    host: &'a Host,
    instance: &'a Instance,
    files: &'a mut Files,
}

impl Maker<'_> {
    fn chain(&mut self, volume: &Volume, source: Option<&Source>, read_only: bool) -> Result<Chain, Error> {
        let top = match (volume, source) {
            (Volume { empty_disk: Some(empty), .. }, _) => {
                let size = u64::try_from(empty.capacity.to_units());
                self.empty(size.map_err(|_| Error::unsupported("the capacity", &empty.capacity.to_string()))?)?
            }
            (Volume { cloud_init_no_cloud: Some(data), .. }, _) => {
                self.iso("cidata", &cloud_init::no_cloud(self.instance, data, source)?)?
            }
            (Volume { cloud_init_config_drive: Some(data), .. }, _) => {
                self.iso("config-2", &cloud_init::config_drive(self.instance, data, source)?)?
            }
            (Volume { config_map, secret, .. }, Some(Source::Folder(folder))) => {
                let label = config_map.as_ref().or(secret.as_ref()).and_then(|source| given(&source.volume_label));
                self.iso(label.unwrap_or("cfgdata"), &read_projection(folder)?)?
            }
            (_, Some(Source::Image(path))) => {
                let file = File::open(path).map_err(failed("open", path))?;
                let Header { format, size } = Header::read(&file, path)?;
                let base = Image { path: self.files.share(path)?, format };
                return self.protect(base, size, read_only);
            }
            (Volume { persistent_volume_claim: claim, .. }, Some(Source::Claim { folder, size })) => {
                let writable = !read_only && claim.as_ref().is_some_and(|claim| !claim.read_only);
                let Header { format, size } = claim::prepare(folder, *size, writable)?;
                // The folder is bound, not the file, which a pod with the same claim could swap for a link meanwhile.
                let image = Image { path: format!("{}/{}", self.files.bind(folder, writable), claim::IMAGE), format };
                if !writable {
                    return self.protect(image, size, read_only || claim.is_some());
                }
                image
            }
            _ => return Err(Error::invalid("its source is not supported")),
        };
        Ok(Chain { top, base: None, read_only })
    }

    /// Keeps the guest's writes, if it may make any, away from an image.
    fn protect(&mut self, image: Image, size: u64, read_only: bool) -> Result<Chain, Error> {
        let (top, base) = if read_only { (image, None) } else { (self.empty(size)?, Some(image)) };
        Ok(Chain { top, base, read_only })
    }

    /// An overlay is an empty disk too. Only QEMU's command line joins it to its base, so qemu-img, which runs as
    /// root, never opens a user's image.
    fn empty(&mut self, size: u64) -> Result<Image, Error> {
        let own = self.files.create()?;
        let path = std::path::absolute(&own.on_host).map_err(failed("resolve", &own.on_host))?;
        let tool = &self.host.image_tool;
        let output = Command::new(tool).args(["create", "-q", "-f", "qcow2"]).arg(path).arg(size.to_string()).output();
        let output = output.map_err(failed("run", tool))?;
        if !output.status.success() {
            let message = String::from_utf8_lossy(&output.stderr);
            return Err(Error::invalid(format!("cannot make a disk of {size} bytes: {}", message.trim())));
        }
        Ok(Image { path: own.in_container, format: Format::Qcow2 })
    }

    fn iso(&mut self, label: &str, contents: &Contents) -> Result<Image, Error> {
        Ok(Image { path: self.files.write(&iso::image(label, contents)?)?, format: Format::Raw })
    }
}

/// Reads the keys of a ConfigMap or a Secret. Names that begin with two dots serve atomic updates, and are no keys.
fn read_projection(folder: &Path) -> Result<Contents, Error> {
    let mut contents = Contents::new();
    for entry in fs::read_dir(folder).map_err(failed("list", folder))? {
        let entry = entry.map_err(failed("list", folder))?;
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        if !name.starts_with("..") {
            contents.insert(name, fs::read(&path).map_err(failed("read", &path))?);
        }
    }
    Ok(contents)
}
