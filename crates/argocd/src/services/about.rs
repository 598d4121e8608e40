//! What the server says of itself.

use serde_json::{Value, json};
use skerry_gitops::NAMESPACE;

use crate::call::{Call, Visit};
use crate::message::Payload;
use crate::status::Result;

/// The release of Argo CD whose API this is.
const VERSION: &str = concat!("v3.4.3+skerry.", env!("CARGO_PKG_VERSION"));

/// Only a known user learns what else is installed.
pub async fn version(visit: Visit) -> Result<Value> {
    if visit.authenticate().await.is_err() {
        return Ok(json!({"Version": VERSION}));
    }
    let (helm, kustomize) = visit.server.delivery.sources().tool_versions().await;
    let platform = if cfg!(target_arch = "aarch64") { "linux/arm64" } else { "linux/amd64" };
    Ok(json!({
        "Version": VERSION,
        "Compiler": "rustc",
        "Platform": platform,
        "KustomizeVersion": kustomize,
        "HelmVersion": helm,
    }))
}

/// What the CLI needs to compare and to track objects as the controller does.
pub async fn settings(_: Call) -> Result<Payload> {
    let settings = json!({
        "appLabelKey": "app.kubernetes.io/instance",
        "trackingMethod": "annotation",
        "controllerNamespace": NAMESPACE,
        "appsInAnyNamespaceEnabled": true,
        "syncWithReplaceAllowed": true,
        "kustomizeOptions": {},
    });
    Ok(settings.into())
}
