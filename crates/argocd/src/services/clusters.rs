//! `cluster.ClusterService`. The only cluster is this one, and any user may learn as much from Kubernetes' discovery.

use serde_json::{Value, json};
use skerry_gitops::{IN_CLUSTER, IN_CLUSTER_NAME};

use crate::call::Call;
use crate::message::{Fields, Payload};
use crate::status::{Code, Result};

pub async fn list(call: Call) -> Result<Payload> {
    Ok(json!({"metadata": {}, "items": Vec::from_iter(selected(&call).await)}).into())
}

pub async fn get(call: Call) -> Result<Payload> {
    let unknown = || Code::NotFound.because(format_args!("the only cluster is {IN_CLUSTER}, named {IN_CLUSTER_NAME}"));
    Ok(selected(&call).await.ok_or_else(unknown)?.into())
}

/// This cluster, unless the query names another. The CLI renders local charts with its versions.
async fn selected(call: &Call) -> Option<Value> {
    let (query, delivery) = (&call.message, &call.server.delivery);
    let named = [query.text("server"), query.text("name"), query["id"].text("value")];
    if !named.iter().all(|name| ["", IN_CLUSTER, IN_CLUSTER_NAME].contains(&name.trim_end_matches('/'))) {
        return None;
    }
    delivery.live().ready().await;
    let (version, state) = (delivery.kubernetes_version(), json!({"status": "Successful"}));
    let info =
        json!({"serverVersion": version, "connectionState": state, "apiVersions": *delivery.live().api_versions()});
    Some(json!({
        "server": IN_CLUSTER, "name": IN_CLUSTER_NAME, "serverVersion": version, "connectionState": state, "info": info,
    }))
}
