//! Where on the host the contents of a guest's disks are.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use skerry_images::Image;
use skerry_qemu::Source;
use skerry_qemu::spec::{KernelContainer, Volume};
use skerry_reconcile::kinds::Claim;
use skerry_reconcile::{Api, ApiError, Key, Projection};

use super::Materials;
use crate::pod::Pod;
use crate::pod::volume::{PodDir, spec};

const DISK_DIR: &str = "/disk";

/// Its methods read directories, and fail with a message for the user.
pub struct Sources<'a> {
    pub materials: &'a Materials,
    pub pod: &'a Pod,
    pub volumes: &'a PodDir,
    /// See [`claim_sizes`].
    pub claim_sizes: BTreeMap<String, u64>,
}

impl Sources<'_> {
    /// By the volume's name.
    pub fn disks(&self) -> Result<BTreeMap<String, Source>, String> {
        let mut sources = BTreeMap::new();
        for volume in &self.materials.instance.spec.volumes {
            let source = self.disk(volume).map_err(|why| format!("volume {:?}: {why}", volume.name))?;
            sources.extend(source.map(|source| (volume.name.clone(), source)));
        }
        Ok(sources)
    }

    /// The kernel or the initrd, if the instance names one.
    pub fn boot_file(&self, path: fn(&KernelContainer) -> &Option<String>) -> Result<Option<PathBuf>, String> {
        let boot = self.materials.instance.spec.domain.firmware.kernel_boot.as_ref();
        let Some(container) = boot.and_then(|boot| boot.container.as_ref()) else { return Ok(None) };
        let file = given(path(container)).map(|path| self.file(&container.image, Some(path)));
        file.transpose().map_err(|why| format!("kernelBoot: {why}"))
    }

    fn disk(&self, volume: &Volume) -> Result<Option<Source>, String> {
        let cloud_init = volume.cloud_init_no_cloud.as_ref().or(volume.cloud_init_config_drive.as_ref());
        Ok(Some(if let Some(disk) = &volume.container_disk {
            Source::Image(self.file(&disk.image, given(&disk.path))?)
        } else if volume.persistent_volume_claim.is_some() || volume.ephemeral.is_some() {
            self.claim(&volume.name)?
        } else if volume.config_map.is_some() || volume.secret.is_some() {
            Source::Folder(self.projection(&volume.name)?)
        } else if let Some(data) = cloud_init {
            let secret = |is_used: bool, suffix| {
                is_used.then(|| self.projection(&format!("{}-{suffix}", volume.name))).transpose()
            };
            Source::CloudInit {
                user_secret: secret(data.secret_ref.is_some(), "udata")?,
                network_secret: secret(data.network_data_secret_ref.is_some(), "ndata")?,
            }
        } else {
            return Ok(None);
        }))
    }

    fn file(&self, name: &str, path: Option<&Path>) -> Result<PathBuf, String> {
        let image = self.materials.images.iter().find(|(known, _)| known == name);
        let (_, image) = image.ok_or_else(|| format!("the image {name:?} was not fetched"))?;
        let path = path.map_or_else(|| only_disk(image), |path| Ok(path.to_owned()));
        let path = path.map_err(|why| format!("the image {name:?} {why}"))?;
        image.file(&path).map_err(|error| format!("cannot use {path:?} of the image {name:?}: {error}"))
    }

    fn pod_volume(&self, name: &str) -> Option<&spec::Volume> {
        self.pod.spec.volumes.iter().find(|volume| volume.name == name)
    }

    fn claim(&self, name: &str) -> Result<Source, String> {
        let Some(volume @ spec::Volume { source: spec::Source::Claim(claim), .. }) = self.pod_volume(name) else {
            return Err("the pod has no such claim".into());
        };
        let claim = claim.claim_name.as_deref().unwrap_or_default();
        let size = *self.claim_sizes.get(claim).ok_or_else(|| format!("cannot tell the size of claim {claim:?}"))?;
        Ok(Source::Claim { folder: self.volumes.root(volume), size })
    }

    /// The node reads these as root, so they must be of a type in which no container can have left a link.
    fn projection(&self, name: &str) -> Result<PathBuf, String> {
        let volume = self.pod_volume(name).filter(|volume| matches!(volume.source, spec::Source::Projected(_)));
        volume
            .map(|volume| self.volumes.root(volume))
            .ok_or_else(|| format!("the pod has no ConfigMap or Secret {name:?}"))
    }
}

/// The bytes that each of the pod's claims asks for, by its name.
pub async fn claim_sizes(api: &Api, pod: &Pod) -> Result<BTreeMap<String, u64>, ApiError> {
    let mut sizes = BTreeMap::new();
    for volume in &pod.spec.volumes {
        if let spec::Source::Claim(spec::ClaimSource { claim_name: Some(name), .. }) = &volume.source {
            let claim: Claim = api.get(&Claim::RESOURCE, &Key::new(&pod.meta.namespace, name)).await?.parse()?;
            let size = claim.spec.resources.requests.storage.and_then(|size| size.to_units().try_into().ok());
            sizes.extend(size.map(|size| (name.clone(), size)));
        }
    }
    Ok(sizes)
}

fn given(path: &Option<String>) -> Option<&Path> {
    path.as_deref().filter(|path| !path.is_empty()).map(Path::new)
}

fn only_disk(image: &Image) -> Result<PathBuf, String> {
    match &*image.names_in(DISK_DIR.as_ref()).map_err(|error| format!("has no directory {DISK_DIR}: {error}"))? {
        [name] => Ok(Path::new(DISK_DIR).join(name)),
        [] => Err(format!("has no file in {DISK_DIR}")),
        names => Err(format!("has {} files in {DISK_DIR}; choose one with containerDisk.path", names.len())),
    }
}
