//! Argo CD's ApplicationTree, field for field and in its order.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use skerry_reconcile::Labels;

use crate::Health;

fn is_zero<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares a struct whose JSON leaves out empty fields, as Go's `omitempty` does.
macro_rules! sparse {
    ($(#[$outer:meta])* $name:ident { $($(#[$inner:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$outer])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {
            $($(#[$inner])* #[serde(skip_serializing_if = "is_zero")] pub $field: $type,)*
        }
    };
}

sparse! {
    Tree {
        nodes: Vec<Node>,
        orphaned_nodes: Vec<Node>,
        hosts: Vec<Host>,
        /// Tells of how Argo CD stores a tree. Never set here.
        shards_count: i64,
    }
}

sparse! {
    /// An object. One that is desired but absent has no uid, and the health Missing.
    Node {
        group: String,
        version: String,
        kind: String,
        namespace: String,
        name: String,
        uid: String,
        parent_refs: Vec<ResourceRef>,
        info: Vec<InfoItem>,
        networking_info: Option<NetworkingInfo>,
        resource_version: String,
        images: Vec<String>,
        health: Option<Health>,
        created_at: Option<Timestamp>,
    }
}

sparse! {
    #[derive(PartialOrd, Ord)]
    ResourceRef {
        group: String,
        version: String,
        kind: String,
        namespace: String,
        name: String,
        uid: String,
    }
}

sparse! {
    InfoItem {
        name: String,
        value: String,
    }
}

sparse! {
    NetworkingInfo {
        target_labels: Labels,
        target_refs: Vec<ResourceRef>,
        labels: Labels,
        ingress: Vec<Address>,
        #[serde(rename = "externalURLs")]
        external_urls: Vec<String>,
    }
}

sparse! {
    /// Where a load balancer is reached. One of the two is set.
    Address {
        ip: String,
        hostname: String,
    }
}

sparse! {
    /// A machine that runs pods of the application.
    Host {
        name: String,
        resources_info: Vec<HostResource>,
        system_info: Option<SystemInfo>,
        labels: Labels,
    }
}

sparse! {
    /// All amounts are in thousandths, bytes too.
    HostResource {
        resource_name: String,
        requested_by_app: i64,
        requested_by_neighbors: i64,
        capacity: i64,
    }
}

sparse! {
    Swap {
        capacity: Option<i64>,
    }
}

/// A Node's `status.nodeInfo`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SystemInfo {
    #[serde(rename = "machineID")]
    pub machine_id: String,
    #[serde(rename = "systemUUID")]
    pub system_uuid: String,
    #[serde(rename = "bootID")]
    pub boot_id: String,
    pub kernel_version: String,
    pub os_image: String,
    pub container_runtime_version: String,
    pub kubelet_version: String,
    pub kube_proxy_version: String,
    pub operating_system: String,
    pub architecture: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub swap: Option<Swap>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running_in_user_namespace: Option<bool>,
}

/// Which nodes and orphaned nodes a tree shows. An empty field matches all.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub namespace: String,
    pub name: String,
    pub group: String,
    pub version: String,
    pub kind: String,
}

impl Filter {
    pub(crate) fn admits(&self, id: &crate::ObjectId, version: &str) -> bool {
        let pairs = [
            (&self.namespace, &*id.namespace),
            (&self.name, &id.name),
            (&self.group, &id.group),
            (&self.version, version),
            (&self.kind, &id.kind),
        ];
        pairs.into_iter().all(|(wanted, found)| wanted.is_empty() || wanted == found)
    }
}

impl InfoItem {
    pub(crate) fn new(name: &str, value: impl ToString) -> Self {
        Self { name: name.into(), value: value.to_string() }
    }
}
