//! The objects that every cluster has. They are applied at each start, which restores any that are missing.

use std::net::{Ipv4Addr, SocketAddrV4};

use axum::body::Body;
use futures::future::try_join_all;
use http::header;
use serde_json::{Value, json};

use crate::auth::{Component, roles};
use crate::value::ValueExt;
use crate::wire::{APPLY_PATCH, read_body};
use crate::{Server, StartError};

const NAMESPACES: [&str; 4] = ["default", "kube-system", "kube-public", "kube-node-lease"];

pub async fn create_defaults(server: &Server) -> Result<(), StartError> {
    let namespaces =
        NAMESPACES.map(|name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
    apply_all(server, &[&namespaces[..], &roles::defaults()].concat()).await
}

/// Makes the `kubernetes` Service at `address` lead to `endpoint`.
pub async fn publish_endpoint(server: &Server, address: Ipv4Addr, endpoint: SocketAddrV4) -> Result<(), StartError> {
    let metadata = |labels: Value| json!({"name": "kubernetes", "namespace": "default", "labels": labels});
    let service = json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": metadata(json!({"component": "apiserver", "provider": "kubernetes"})),
        "spec": {"clusterIP": address, "ports": [{"name": "https", "port": 443, "targetPort": endpoint.port()}]},
    });
    let slice = json!({
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": metadata(json!({"kubernetes.io/service-name": "kubernetes"})),
        "addressType": "IPv4",
        "endpoints": [{"addresses": [endpoint.ip()], "conditions": {"ready": true}}],
        "ports": [{"name": "https", "port": endpoint.port()}],
    });
    // No pod can reach a loopback address, and no EndpointSlice may hold one.
    let is_reachable = !endpoint.ip().is_loopback() && !endpoint.ip().is_unspecified();
    apply_all(server, &Vec::from_iter([service].into_iter().chain(is_reachable.then_some(slice)))).await
}

/// Applied together, the objects share one commit.
async fn apply_all(server: &Server, objects: &[Value]) -> Result<(), StartError> {
    try_join_all(objects.iter().map(|object| async move {
        let (kind, name) = (object["kind"].text(), object["metadata"]["name"].text());
        apply(server, object).await.map_err(|cause| StartError::Bootstrap(format!("{kind} {name:?}: {cause}")))
    }))
    .await
    .map(drop)
}

async fn apply(server: &Server, object: &Value) -> Result<(), axum::BoxError> {
    let (api_version, metadata) = (object["apiVersion"].text(), &object["metadata"]);
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let catalog = server.cluster.catalog.load_full();
    let mut endpoints = catalog.group_version(group, version).into_iter().flat_map(|served| served.endpoints.values());
    let plural = &endpoints.find(|endpoint| endpoint.wire.kind == object["kind"]).ok_or("its kind is not served")?.name;
    let root = if group.is_empty() { "api" } else { "apis" };
    let scope = metadata["namespace"].as_str().map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
    let (name, manager) = (metadata["name"].text(), Component::ApiServer.manager());
    let uri = format!("/{root}/{api_version}{scope}/{plural}/{name}?fieldManager={manager}&force=true");
    let request =
        http::Request::patch(uri).header(header::CONTENT_TYPE, APPLY_PATCH).body(Body::from(object.to_string()))?;
    let response = server.local(Component::ApiServer).send(request).await;
    if response.status().is_success() {
        return Ok(());
    }
    let status: Value = serde_json::from_slice(&read_body(response.into_body()).await?)?;
    Err(status["message"].text().into())
}
