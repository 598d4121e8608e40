//! Virtual machines. QEMU is the process of a container in the instance's pod, so that its cgroup, its log and its
//! exit are handled as any container's. What differs is how the container is made, and that QEMU is spoken to.

mod attend;
mod launch;
mod materials;
pub mod migration;
mod network;
pub mod routes;
mod sources;

use std::net::Ipv4Addr;
use std::time::Duration;

use http::StatusCode;
use serde::{Deserialize, Serialize};
use skerry_qemu::{Monitor, Sockets};
use skerry_reconcile::{Key, Resource};
use skerry_runtime::Task;

pub use self::attend::{Halt, Report, attend, shut_down};
pub use self::launch::start;
pub use self::materials::Materials;
pub use self::network::serve_dhcp;
use crate::logs::{Refusal, missing_pod};
use crate::pod::Pod;
use crate::pods::Pods;

/// Stands for the node's own QEMU, and is never pulled.
const IMAGE: &str = "skerry.invalid/qemu";
const INSTANCES: Resource = Resource::new("kubevirt.io/v1", "VirtualMachineInstance", "virtualmachineinstances");
/// How long a request waits for a QEMU that runs to answer.
const PATIENCE: Duration = Duration::from_secs(10);

/// The instance that this container is to run, if it is one for QEMU.
pub fn instance_of(pod: &Pod, index: usize) -> Option<Key> {
    pod.meta.controller_key("VirtualMachineInstance").filter(|_| pod.container(index).image == IMAGE)
}

/// What is stored with QEMU's task, so that the next server needs no instance to go on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// Why it runs without KVM, if it does.
    pub emulation: Option<String>,
    pub network: Option<skerry_network::guests::Guest>,
    /// Without ACPI it has no power button.
    pub lacks_acpi: bool,
    /// The ids of the images that its disks and its kernel come from.
    pub images: Vec<String>,
}

/// A guest whose QEMU answers.
#[derive(Clone)]
pub struct Guest {
    pub task: Task,
    pub monitor: Monitor,
    pub sockets: Sockets,
    /// The pod's. It leads to the guest from the node's network namespace, not from the pod's.
    pub address: Ipv4Addr,
}

/// The guest of a pod. Waits for one that has just started, or that a restarted server has yet to reach.
pub async fn find(pods: &Pods, pod: &Key) -> Result<Guest, Refusal> {
    let mut view = pods.view(pod).ok_or_else(|| missing_pod(pod))?;
    let settled = view.wait_for(|view| !view.is_empty() && view.values().all(|it| !it.runs_qemu || it.guest.is_some()));
    let Ok(view) = tokio::time::timeout(PATIENCE, settled).await else {
        return Err((StatusCode::SERVICE_UNAVAILABLE, format!("QEMU in pod {:?} does not answer", pod.name)));
    };
    let guest = view.map_err(|_| missing_pod(pod))?.values().find_map(|container| container.guest.clone());
    guest.ok_or_else(|| (StatusCode::BAD_REQUEST, format!("no guest is running in pod {:?}", pod.name)))
}
