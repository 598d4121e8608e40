//! Shows a pod the persistent volume of a claim, as a link among the pod's volumes. Removing them leaves its data.

use std::os::unix::fs::symlink;
use std::path::Path;

use skerry_reconcile::Key;
use skerry_runtime::{Context, tree};

use super::super::Pod;
use super::spec::{ClaimSource, Volume};
use super::{Error, Keeper, local};
use crate::storage::{ClaimWatch, Location};

pub async fn prepare(keeper: &Keeper, source: &ClaimSource, watch: &ClaimWatch) -> Result<(), Error> {
    let (root, pod) = (keeper.dir.root(&keeper.volume), keeper.pod.borrow().clone());
    // A pod that has its volume keeps it across a restart of the server, whatever has become of the claim.
    if root.exists() {
        return Ok(());
    }
    let (context, key) = (&keeper.context, watch.key.clone());
    let location = context.storage.locate(&context.api, watch, source.claim_name.is_none().then_some(&pod.meta)).await;
    let (location, read_only) = (location.map_err(|cause| Error::Claim { key, cause })?, source.read_only);
    keeper.dir.change(move || link(&root, &location, &pod, read_only)).await
}

pub fn claim_key(pod: &Pod, volume: &Volume, source: &ClaimSource) -> Key {
    let name = source.claim_name.clone().unwrap_or_else(|| format!("{}-{}", pod.meta.name, volume.name));
    Key::new(&pod.meta.namespace, &name)
}

fn link(root: &Path, location: &Location, pod: &Pod, read_only: bool) -> Result<(), Error> {
    let target = match location {
        Location::HostPath { path, r#type } => local::host_path(path, r#type).map(|()| path)?,
        Location::Local(path) if !path.is_dir() => return Err(Error::NoDirectory(path.clone())),
        Location::Local(path) => {
            let security = &pod.spec.security_context;
            let trusts_root = security.fs_group_change_policy == "OnRootMismatch";
            match security.fs_group {
                Some(group) if !(read_only || trusts_root && tree::is_shared(path, group)) => tree::share(path, group)?,
                _ => {}
            }
            path
        }
    };
    root.parent().map_or(Ok(()), std::fs::create_dir_all).context("create", root)?;
    // One that is left from before leads nowhere.
    let _ = std::fs::remove_file(root);
    Ok(symlink(target, root).context("create", root)?)
}
