//! The Node object and its Lease.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use skerry_network::PodNetwork;
use skerry_reconcile::{Api, ApiError, Key, Meta, Patch, Resource};

use crate::Config;
use crate::machine::Machine;
use crate::pressure::{self, Pressure, Signal};

pub const NODES: Resource = Resource::new("v1", "Node", "nodes");
const LEASES: Resource = Resource::new("coordination.k8s.io/v1", "Lease", "leases");
const LEASE_NAMESPACE: &str = "kube-node-lease";
const LEASE_DURATION: Duration = Duration::from_secs(40);
const MAX_PODS: u32 = 110;

/// The Node as this machine is now.
pub fn describe(config: &Config, machine: &Machine, network: &PodNetwork, runtime: &str, pressure: &Pressure) -> Value {
    let capacity = json!({
        "cpu": machine.cpus.to_string(),
        "memory": format!("{}Ki", machine.memory_bytes / 1024),
        "ephemeral-storage": format!("{}Ki", machine.disk_bytes / 1024),
        "pods": MAX_PODS.to_string(),
    });
    let mut allocatable = capacity.clone();
    for (signal, bytes) in [(Signal::Memory, machine.memory_bytes), (Signal::NodeSpace, machine.disk_bytes)] {
        let usable = bytes.saturating_sub(config.eviction_hard.reserve(signal, bytes));
        allocatable[signal.resource()] = format!("{}Ki", usable / 1024).into();
    }
    let [memory, disk] = pressure::conditions(&pressure.conditions());
    let (now, pod_cidr) = (format!("{:.0}", Timestamp::now()), network.config().pod_cidr.to_string());
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": config.name,
            "labels": {
                "kubernetes.io/hostname": host_label(&config.name),
                "kubernetes.io/os": "linux",
                "kubernetes.io/arch": machine.architecture,
                "beta.kubernetes.io/os": "linux",
                "beta.kubernetes.io/arch": machine.architecture,
            },
        },
        "spec": {"podCIDR": pod_cidr, "podCIDRs": [pod_cidr]},
        "status": {
            "capacity": capacity,
            "allocatable": allocatable,
            "addresses": [
                {"type": "InternalIP", "address": network.node_address()},
                {"type": "Hostname", "address": config.name},
            ],
            "conditions": [memory, disk, {
                "type": "Ready",
                "status": "True",
                "reason": "KubeletReady",
                "message": "the node can run pods",
                "lastHeartbeatTime": now,
                "lastTransitionTime": now,
            }],
            "nodeInfo": {
                "architecture": machine.architecture,
                "bootID": machine.boot_id,
                "containerRuntimeVersion": format!("skerry://{}+{runtime}", env!("CARGO_PKG_VERSION")),
                "kernelVersion": machine.kernel,
                "kubeletVersion": config.version,
                "machineID": machine.machine_id,
                "operatingSystem": "linux",
                "osImage": machine.os_image,
                "runningInUserNamespace": machine.is_in_user_namespace,
                "swap": (machine.swap_bytes > 0).then(|| json!({"capacity": machine.swap_bytes})),
                "systemUUID": machine.system_uuid,
            },
        },
    })
}

/// A name cut to the length of a label or a host name.
pub fn host_label(name: &str) -> &str {
    name.get(..63).map_or(name, |start| start.trim_end_matches(['-', '.']))
}

/// Creates the Node, or brings it up to date without touching what others have set on it.
pub async fn register(api: &Api, key: &Key, node: &Value) -> Result<Meta, ApiError> {
    match api.create(&NODES, "", node).await {
        Err(error) if error.is_already_exists() => {}
        created => return created?.meta(),
    }
    let identity = json!({"metadata": {"labels": node["metadata"]["labels"]}, "spec": node["spec"]});
    api.patch(&NODES, key, &Patch::Merge(identity)).await?;
    api.patch_status(&NODES, key, &Patch::Strategic(json!({"status": node["status"]}))).await?.meta()
}

pub async fn keep_lease(api: &Api, node: &Meta) {
    loop {
        if let Err(error) = renew_lease(api, node).await {
            tracing::warn!(%error, "cannot renew the node's lease");
        }
        tokio::time::sleep(LEASE_DURATION / 4).await;
    }
}

async fn renew_lease(api: &Api, node: &Meta) -> Result<(), ApiError> {
    let lease = json!({
        "apiVersion": LEASES.api_version,
        "kind": LEASES.kind,
        "metadata": {
            "name": node.name,
            "ownerReferences": [{"apiVersion": "v1", "kind": "Node", "name": node.name, "uid": node.uid}],
        },
        "spec": {
            "holderIdentity": node.name,
            "leaseDurationSeconds": LEASE_DURATION.as_secs(),
            "renewTime": format!("{:.6}", Timestamp::now()),
        },
    });
    match api.patch(&LEASES, &Key::new(LEASE_NAMESPACE, &node.name), &Patch::Merge(lease.clone())).await {
        Err(error) if error.is_not_found() => api.create(&LEASES, LEASE_NAMESPACE, &lease).await.map(drop),
        renewed => renewed.map(drop),
    }
}
