//! The node's part in persistent storage: where a claim's data is, and the folders of the built-in provisioner.

mod folders;
mod provisioner;

use std::path::{Path, PathBuf};

use skerry_reconcile::kinds::{Claim, NodeSummary, StorageClass, Volume, VolumeMode};
use skerry_reconcile::{Api, ApiError, Informer, Informers, Key, Meta, Projection, Subscription};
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
    #[error(transparent)]
    Api(#[from] ApiError),
}

/// Where on this machine a persistent volume is.
pub enum Location {
    Local(PathBuf),
    HostPath { path: PathBuf, r#type: String },
}

/// The field by which a node selects the claims and volumes that it provisions. It may list no others.
const NODE_FIELD: &str = "skerry.node";

pub struct Storage {
    client: kube::Client,
    node: Key,
    nodes: Informer<NodeSummary>,
    claims: Informer<Claim>,
    volumes: Informer<Volume>,
    classes: Informer<StorageClass>,
    folders: Folders,
}

/// Follows a claim that a pod waits for.
pub struct ClaimWatch {
    pub key: Key,
    claim: Informer<Claim>,
    /// Ticks when [`Storage::locate`] may have another answer.
    pub changes: watch::Receiver<()>,
    _subscriptions: [Subscription; 2],
}

impl Storage {
    pub fn new(
        node: &str,
        data_dir: &Path,
        client: kube::Client,
        informers: &Informers,
    ) -> Result<Self, skerry_runtime::Error> {
        let own = format!("{NODE_FIELD}={node}");
        Ok(Self {
            node: Key::cluster(node),
            nodes: informers.get(),
            claims: Informer::private(client.clone(), "", &own),
            volumes: Informer::private(client.clone(), "", &own),
            classes: informers.get(),
            folders: Folders::open(&data_dir.join("volumes"))?,
            client,
        })
    }

    pub fn watch(&self, key: Key) -> ClaimWatch {
        let (claim, (changed, changes)) = (Informer::<Claim>::single(self.client.clone(), &key), watch::channel(()));
        let _subscriptions = [self.nodes.untyped(), claim.untyped()].map(|informer| {
            let changed = changed.clone();
            informer.subscribe(move |_| changed.send_replace(()))
        });
        ClaimWatch { key, claim, changes, _subscriptions }
    }

    /// With an `owner`, the claim must be that pod's own.
    pub async fn locate(&self, api: &Api, watch: &ClaimWatch, owner: Option<&Meta>) -> Result<Location, Unusable> {
        let claim = watch.claim.get(&watch.key).ok_or_else(|| Unusable::Missing(watch.key.name.to_string()))?;
        if claim.metadata.is_deleting() {
            return Err(Unusable::Deleted);
        }
        if owner.is_some_and(|pod| !claim.metadata.is_controlled_by(pod)) {
            return Err(Unusable::NotOwned);
        }
        let key = claim.volume().filter(|_| claim.holds_volume()).ok_or(Unusable::Unbound)?;
        let volume = match api.get(&Volume::RESOURCE, &key).await {
            // A node may read only the volumes that are reserved for its pods' claims.
            Err(error) if matches!(error.code(), Some(403 | 404)) => None,
            reply => Some(reply?.parse::<Volume>()?),
        };
        let volume = volume.filter(|volume| volume.is_reserved_for(&claim)).ok_or(Unusable::Unbound)?;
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
