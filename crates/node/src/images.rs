//! Lists the node's images in its status, and removes unused ones when their disk fills.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use skerry_images::{ImageStore, Stored};
use skerry_reconcile::{Key, Patch};

use crate::Error;
use crate::context::Context;
use crate::machine::{self, Supply};
use crate::registration::NODES;
use crate::residents::Resident;

const MOST_IMAGES: usize = 50;
const MOST_NAMES: usize = 5;
const RETRY: Duration = Duration::from_secs(10);

/// When unused images are removed.
#[derive(Clone, Copy, Debug)]
pub struct ImageCollection {
    /// How full the disk must be for a collection to start. 100 means never.
    pub high_percent: u8,
    /// How full a collection leaves it.
    pub low_percent: u8,
    /// How long an image must have been unused.
    pub minimum_age: Duration,
}

impl ImageCollection {
    pub(crate) fn is_due(self, disk: Supply) -> bool {
        self.high_percent < 100 && disk.used_percent() >= self.high_percent.into()
    }

    /// Removes images, least recently used first, until their disk is as `suffices` wants it, and says whether it is.
    /// Blocks.
    pub(crate) fn run(
        self,
        images: &ImageStore,
        dir: &Path,
        pods: &[Resident],
        suffices: impl Fn(&machine::Disk) -> bool,
    ) -> Result<bool, Error> {
        // A container that is between two runs holds no pin.
        let names = pods.iter().flat_map(|resident| resident.pod.containers()).map(|container| &container.image);
        let wanted: HashSet<_> = names.filter_map(|name| Some(images.get(&name.parse().ok()?).ok()??.id)).collect();
        let is_old = |image: &Stored| image.last_used.elapsed().unwrap_or_default() >= self.minimum_age;
        for image in images.inventory()? {
            if suffices(&machine::disk(dir)?) {
                break;
            }
            if image.is_collectable && is_old(&image) && !wanted.contains(&image.id) && images.collect(&image)? {
                tracing::info!(names = ?image.names, bytes = image.size, "removed an unused image to free space");
            }
        }
        Ok(suffices(&machine::disk(dir)?))
    }
}

/// Keeps `status.images` current, until it is dropped.
pub async fn report(context: &Context, node: Key) {
    let mut changes = match context.images.subscribe() {
        Ok(changes) => changes,
        Err(error) => return tracing::warn!(%error, "cannot list images in the node's status"),
    };
    loop {
        let write = async {
            let status = json!({"status": {"images": largest(context.images.inventory()?)}});
            Ok::<_, Box<dyn std::error::Error + Send + Sync>>(
                context.api.patch_status(&NODES, &node, &Patch::Merge(status)).await?,
            )
        };
        if let Err(error) = write.await {
            tracing::warn!(%error, "cannot list images in the node's status");
            tokio::time::sleep(RETRY).await;
        } else if changes.changed().await.is_err() {
            return;
        }
    }
}

fn largest(mut images: Vec<Stored>) -> Vec<Value> {
    images.sort_by(|a, b| (Reverse(a.size), &a.id).cmp(&(Reverse(b.size), &b.id)));
    let describe =
        |Stored { names, size, .. }: &Stored| json!({"names": names[..names.len().min(MOST_NAMES)], "sizeBytes": size});
    images.iter().take(MOST_IMAGES).map(describe).collect()
}
