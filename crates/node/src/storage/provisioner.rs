//! Makes a folder and a PersistentVolume for each claim that is sent to this node, and deletes them when released.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use skerry_reconcile::kinds::{Claim, ReclaimPolicy, StorageClass, Volume, VolumeMode, VolumePhase};
use skerry_reconcile::{ApiError, Event, Key, ObjectRef, Patch, Projection, Queue};
use skerry_runtime::files;

use super::folders::Folders;
use crate::context::Context;

/// The annotation that names the node which holds a volume's folder.
const HOLDER: &str = "skerry.dev/node";
/// Keeps a volume until its folder has been dealt with, even if it is deleted before its claim.
const FINALIZER: &str = "skerry.dev/local-volume";
const HOST_LABEL: &str = "kubernetes.io/hostname";
const CONCURRENCY: usize = 8;

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("Skerry's local provisioner does not support {0}")]
    Unsupported(&'static str),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Host(#[from] skerry_runtime::Error),
}

#[derive(Clone)]
struct Provisioner {
    context: Arc<Context>,
}

/// Runs until it is dropped.
pub async fn provision(context: Arc<Context>) {
    let (storage, classes) = (&context.storage, &context.storage.classes);
    tokio::join!(storage.claims.synced(), storage.volumes.synced(), classes.synced());
    // A key without a namespace is a volume's.
    let queue = Queue::default();
    let _objects = [storage.claims.untyped(), storage.volumes.untyped()].map(|informer| {
        let queue = queue.clone();
        informer.subscribe(move |change| queue.add(change.object.meta().key()))
    });
    let (for_classes, claims, node) = (queue.clone(), storage.claims.clone(), storage.node.name.clone());
    let _classes = classes
        .subscribe(move |_| claims.on_node(&node).iter().for_each(|claim| for_classes.add(claim.metadata.key())));
    let provisioner = Provisioner { context };
    queue.run("local storage of", CONCURRENCY, |key| provisioner.clone().reconcile(key)).await;
}

impl Provisioner {
    async fn reconcile(self, key: Key) -> Result<(), Error> {
        let (storage, events) = (&self.context.storage, &self.context.events);
        let node = Some(&*storage.node.name);
        let (outcome, subject, reason) = if let Some(claim) = storage.claims.get(&key)
            && claim.selected_node() == node
        {
            (self.create(&claim).await, ObjectRef::new(Claim::RESOURCE, &claim.metadata), "ProvisioningFailed")
        } else if let Some(volume) = storage.volumes.get(&key)
            && volume.metadata.annotations.get(HOLDER) == node
        {
            (self.reclaim(&volume).await, ObjectRef::new(Volume::RESOURCE, &volume.metadata), "VolumeFailedDelete")
        } else {
            return Ok(());
        };
        match outcome {
            Ok(()) => Ok(()),
            // The cache is behind, and will queue whatever is left to do.
            Err(Error::Api(error)) if error.is_conflict() || error.is_already_exists() || error.is_not_found() => {
                Ok(())
            }
            Err(error) => {
                events.record(subject, Event::warning(reason, error.to_string()));
                if matches!(error, Error::Unsupported(_)) { Ok(()) } else { Err(error) }
            }
        }
    }

    async fn create(&self, claim: &Claim) -> Result<(), Error> {
        let Context { api, events, storage, .. } = &*self.context;
        let name = format!("pvc-{}", claim.metadata.uid);
        let is_wanted = claim.metadata.annotations.get(Claim::PROVISIONER) == Some(StorageClass::LOCAL_PROVISIONER)
            && claim.volume().is_none()
            && !claim.metadata.is_deleting()
            && storage.volumes.get(&Key::cluster(&name)).is_none();
        let Some(class) = storage.classes.get(&Key::cluster(claim.class())).filter(|_| is_wanted) else {
            return Ok(());
        };
        check_support(claim, &class)?;
        let (folders, folder) = (storage.folders.clone(), name.clone());
        let folder = files::blocking(move || folders.create(&folder)).await?;
        api.create(&Volume::RESOURCE, "", &describe(&name, &folder, &storage.node.name, claim, &class)).await?;
        let event = Event::normal("ProvisioningSucceeded", format!("Successfully provisioned volume {name}"));
        events.record(ObjectRef::new(Claim::RESOURCE, &claim.metadata), event);
        Ok(())
    }

    /// Deletes the object before its data, so that the API server confirms the revision that was judged.
    async fn reclaim(&self, volume: &Volume) -> Result<(), Error> {
        let (Context { api, storage, .. }, Volume { metadata, spec, status }) = (&*self.context, volume);
        let doomed = storage.folders.of(volume).filter(|_| spec.reclaim_policy == ReclaimPolicy::Delete);
        let observed = json!({"uid": metadata.uid, "resourceVersion": metadata.resource_version.to_string()});
        if !metadata.is_deleting() {
            if doomed.is_some() && status.phase == VolumePhase::Released {
                api.delete(&Volume::RESOURCE, &metadata.key(), &json!({"preconditions": observed})).await?;
            }
        } else if metadata.has_finalizer(FINALIZER) && status.phase != VolumePhase::Bound {
            if let Some(folder) = doomed {
                files::blocking(move || Folders::remove(&folder)).await?;
            }
            let mut patch = json!({"metadata": observed});
            patch["metadata"]["finalizers"] =
                json!(Vec::from_iter(metadata.finalizers.iter().filter(|held| &***held != FINALIZER)));
            api.patch(&Volume::RESOURCE, &metadata.key(), &Patch::Merge(patch)).await?;
        }
        Ok(())
    }
}

fn check_support(Claim { spec, .. }: &Claim, class: &StorageClass) -> Result<(), Error> {
    let uses = [
        ("the volumeMode Block", spec.volume_mode == VolumeMode::Block),
        ("a selector", spec.selector.is_some()),
        ("a dataSource", spec.data_source_ref.is_some()),
        ("a volumeAttributesClassName", !spec.volume_attributes_class_name.is_empty()),
        ("a class with parameters", !class.parameters.is_empty()),
        ("a class with mountOptions", !class.mount_options.is_empty()),
    ];
    uses.into_iter().find(|(_, used)| *used).map_or(Ok(()), |(what, _)| Err(Error::Unsupported(what)))
}

fn describe(name: &str, folder: &Path, node: &str, claim: &Claim, class: &StorageClass) -> Value {
    let host = json!({"key": HOST_LABEL, "operator": "In", "values": [crate::registration::host_label(node)]});
    json!({
        "apiVersion": Volume::RESOURCE.api_version,
        "kind": Volume::RESOURCE.kind,
        "metadata": {
            "name": name,
            "annotations": {Volume::PROVISIONED_BY: StorageClass::LOCAL_PROVISIONER, HOLDER: node},
            "finalizers": [FINALIZER],
        },
        "spec": {
            "accessModes": claim.spec.access_modes,
            "capacity": claim.spec.resources.requests,
            "claimRef": claim.reference(),
            "local": {"path": folder.to_string_lossy()},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [host]}]}},
            "persistentVolumeReclaimPolicy": class.reclaim_policy,
            "storageClassName": class.metadata.name,
        },
    })
}
