//! The node's part in persistent storage: where a claim's data is, and the folders of the built-in provisioner.

mod folders;
mod provisioner;

use std::path::{Path, PathBuf};

use skerry_reconcile::kinds::{Claim, NodeSummary, StorageClass, Volume, VolumeMode};
use skerry_reconcile::{Informer, Informers, Key, Meta, Subscription};
use tokio::sync::watch;

use self::folders::Folders;
pub use self::provisioner::provision;

/// Why a claim cannot be mounted. Clients and their users search for upstream's wording.
#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error("persistentvolumeclaims {0:?} not found")]
    Missing(String),
    #[error("PVC is being deleted")]
    Deleted,
    #[error("PVC was not created for this pod (pod is not owner)")]
    NotOwned,
    #[error("PVC is not bound")]
    Unbound,
    #[error("NodeAffinity check failed for volume {0:?}: no matching NodeSelectorTerms")]
    Elsewhere(String),
    #[error("Skerry does not support {0}")]
    Unsupported(&'static str),
}

/// Where on this machine a persistent volume is.
pub enum Location {
    Local(PathBuf),
    HostPath { path: PathBuf, r#type: String },
}

pub struct Storage {
    node: Key,
    nodes: Informer<NodeSummary>,
    claims: Informer<Claim>,
    volumes: Informer<Volume>,
    classes: Informer<StorageClass>,
    folders: Folders,
    changes: watch::Receiver<()>,
    _subscriptions: [Subscription; 3],
}

impl Storage {
    pub fn new(node: &str, data_dir: &Path, informers: &Informers) -> Result<Self, skerry_runtime::Error> {
        let (nodes, claims, volumes) = (informers.get(), informers.get(), informers.get());
        let (changed, changes) = watch::channel(());
        let _subscriptions = [nodes.untyped(), claims.untyped(), volumes.untyped()].map(|informer| {
            let changed = changed.clone();
            informer.subscribe(move |_| changed.send_replace(()))
        });
        let folders = Folders::open(&data_dir.join("volumes"))?;
        Ok(Self {
            node: Key::cluster(node),
            nodes,
            claims,
            volumes,
            classes: informers.get(),
            folders,
            changes,
            _subscriptions,
        })
    }

    /// Ticks whenever [`Self::locate`] may have another answer.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.clone()
    }

    pub fn requested_bytes(&self, claim: &Key) -> Option<u64> {
        self.claims.get(claim)?.spec.resources.requests.storage?.to_units().try_into().ok()
    }

    /// With an `owner`, the claim must be that pod's own.
    pub fn locate(&self, key: &Key, owner: Option<&Meta>) -> Result<Location, Unusable> {
        let claim = self.claims.get(key).ok_or_else(|| Unusable::Missing(key.name.to_string()))?;
        if claim.metadata.is_deleting() {
            return Err(Unusable::Deleted);
        }
        if owner.is_some_and(|pod| !claim.metadata.is_controlled_by(pod)) {
            return Err(Unusable::NotOwned);
        }
        let volume = claim.volume().and_then(|key| self.volumes.get(&key));
        let volume = volume.filter(|volume| claim.holds_volume() && volume.is_reserved_for(&claim));
        let volume = volume.ok_or(Unusable::Unbound)?;
        if !self.nodes.get(&self.node).is_some_and(|node| volume.reachable_from(&node)) {
            return Err(Unusable::Elsewhere(volume.metadata.name.to_string()));
        }
        match (&volume.spec.local, &volume.spec.host_path) {
            _ if volume.spec.volume_mode == VolumeMode::Block => Err(Unusable::Unsupported("the volumeMode Block")),
            _ if !volume.spec.mount_options.is_empty() => Err(Unusable::Unsupported("mountOptions")),
            (Some(local), _) => {
                Ok(Location::Local(self.folders.of(&volume).unwrap_or_else(|| Path::new("/").join(&local.path))))
            }
            (_, Some(host)) => {
                Ok(Location::HostPath { path: Path::new("/").join(&host.path), r#type: host.r#type.to_string() })
            }
            _ => Err(Unusable::Unsupported("persistent volumes other than local and hostPath")),
        }
    }
}
