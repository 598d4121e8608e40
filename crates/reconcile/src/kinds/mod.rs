//! The projections of kinds that several components read. Add a field when something needs it.

mod claim;
mod endpoint_slice;
mod guest;
pub mod migration;
mod namespace;
mod node;
mod node_rules;
mod pod;
mod pod_rules;
mod resources;
mod service;
mod storage_class;
mod volume;

pub use claim::{AccessMode, Claim, ClaimPhase, VolumeMode};
pub use endpoint_slice::{Endpoint, EndpointConditions, EndpointPort, EndpointSlice, TargetRef};
pub use guest::guest_mac;
pub use namespace::{Namespace, NamespaceCondition};
pub use node::{NodeSummary, Taint, TaintEffect};
pub use node_rules::{Affinity, NodeRules, Toleration};
pub use pod::{Cause, Endurance, Launch, NamedPort, Outcome, Phase, Placement, PodCondition, PodSummary};
pub use pod_rules::{HostPort, InclusionPolicy, PodAffinity, PodTerm, PodTerms, SpreadConstraint, WhenUnsatisfiable};
pub use resources::Resources;
use serde::{Deserialize, Deserializer, Serialize};
pub use service::{Service, ServicePort, ServiceSpec, SessionAffinity, TargetPort, TrafficPolicy};
pub use storage_class::{BindingMode, StorageClass};
pub use volume::{ClaimRef, ReclaimPolicy, Volume, VolumePhase};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Protocol {
    #[default]
    Tcp,
    Udp,
    Sctp,
}

/// For lists that the API writes as `null` when they are empty.
fn nullable<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(deserializer: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}
