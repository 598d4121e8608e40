//! What the control plane needs to know of a pod: a few hundred bytes, since there may be 150,000.

mod endurance;
mod launch;
mod outcome;
mod wire;

use std::{net::IpAddr, sync::Arc};

pub use endurance::Endurance;
use jiff::Timestamp;
pub use launch::{Cause, Launch, PodCondition};
pub use outcome::Outcome;
use serde::Deserialize;

use super::{HostPort, NodeRules, PodAffinity, Protocol, Resources, SpreadConstraint};
use crate::{Meta, Object, Projection, Resource};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "wire::Pod")]
pub struct PodSummary {
    pub metadata: Meta,
    pub node_name: Option<Arc<str>>,
    pub hostname: Option<Box<str>>,
    pub subdomain: Option<Box<str>>,
    pub named_ports: Box<[NamedPort]>,
    /// The PersistentVolumeClaims of its volumes.
    pub claims: Box<[Box<str>]>,
    /// The most that the pod needs at any one time, with its overhead.
    pub requests: Resources,
    pub priority: i32,
    pub host_network: bool,
    pub host_ports: Box<[HostPort]>,
    pub affinity: Option<Box<PodAffinity>>,
    pub endurance: Endurance,
    /// The scheduler has chosen it to make room for another pod.
    pub preempted: bool,
    /// When its node took it on.
    pub started_at: Option<Timestamp>,
    /// Only until the pod has a node.
    pub placement: Option<Box<Placement>>,
    pub phase: Phase,
    pub ips: Box<[IpAddr]>,
    pub ready: bool,
    /// When `ready` last changed.
    pub ready_since: Option<Timestamp>,
    /// Of the container that has restarted most.
    pub restarts: u32,
    /// Only for the pods of Jobs.
    pub outcome: Option<Box<Outcome>>,
    /// Only for the pods of virtual machines.
    pub launch: Option<Box<Launch>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Phase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NamedPort {
    pub name: Box<str>,
    pub protocol: Protocol,
    pub port: u16,
}

/// What the scheduler reads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    pub scheduler_name: Box<str>,
    pub gated: bool,
    pub never_preempts: bool,
    pub rules: NodeRules,
    pub spread: Box<[SpreadConstraint]>,
    /// Those of the pod's claims that are made for it, from its ephemeral volumes.
    pub ephemeral_claims: Box<[Box<str>]>,
    /// The node on which other pods were preempted for it.
    pub nominated_node: Option<Arc<str>>,
    /// The message of the condition PodScheduled=False, if the pod has it.
    pub unscheduled_because: Option<Box<str>>,
}

impl PodSummary {
    /// Its containers have ended for good.
    pub fn is_finished(&self) -> bool {
        matches!(self.phase, Phase::Succeeded | Phase::Failed)
    }

    /// It counts as a replica.
    pub fn is_active(&self) -> bool {
        !self.is_finished() && !self.metadata.is_deleting()
    }
}

impl Object for PodSummary {
    fn meta(&self) -> &Meta {
        &self.metadata
    }

    fn node_name(&self) -> Option<&str> {
        self.node_name.as_deref()
    }
}

impl Projection for PodSummary {
    const RESOURCE: Resource = Resource::new("v1", "Pod", "pods");
}
