//! Gives a cluster a default StorageClass when it starts. One that is deleted stays away until the next start.

use serde_json::json;
use skerry_reconcile::{Api, ApiError, Informer, Key, Projection, Queue, kinds::StorageClass};

use crate::Context;

pub async fn run(context: &Context) {
    let (classes, queue) = (context.informers.get::<StorageClass>(), Queue::default());
    classes.synced().await;
    queue.add(Key::cluster("local"));
    queue.run("default StorageClass", 1, |key| create(context.api.clone(), classes.clone(), key)).await;
}

async fn create(api: Api, classes: Informer<StorageClass>, key: Key) -> Result<(), ApiError> {
    if classes.list().iter().any(|class| class.is_default() || class.metadata.name == key.name) {
        return Ok(());
    }
    let class = json!({
        "apiVersion": StorageClass::RESOURCE.api_version,
        "kind": StorageClass::RESOURCE.kind,
        "metadata": {"name": key.name, "annotations": {StorageClass::DEFAULT_MARK: "true"}},
        "provisioner": StorageClass::LOCAL_PROVISIONER,
        "volumeBindingMode": "WaitForFirstConsumer",
    });
    api.create(&StorageClass::RESOURCE, "", &class).await.map(drop)
}
