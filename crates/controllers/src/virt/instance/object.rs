use std::{net::IpAddr, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use skerry_reconcile::{Labels, Meta, Object, Projection, Resource};

use crate::condition::Conditions;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Instance {
    pub metadata: Meta,
    /// As text, which is a tenth of the size of a `Value`.
    spec: Box<RawValue>,
    pub status: Status,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub phase: Phase,
    pub phase_transition_timestamps: Vec<Transition>,
    pub reason: Option<String>,
    pub conditions: Conditions,
    pub node_name: Option<Arc<str>>,
    /// The node of each pod, by the pod's uid.
    pub active_pods: Labels,
    pub interfaces: Vec<Interface>,
}

/// In the order in which an instance passes through them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Phase {
    #[default]
    #[serde(rename = "", alias = "Unknown")]
    Unset,
    Pending,
    Scheduling,
    Scheduled,
    Running,
    Succeeded,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Transition {
    pub phase: Phase,
    pub phase_transition_timestamp: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Interface {
    pub name: String,
    pub mac: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ip_address: Option<IpAddr>,
    pub ip_addresses: Vec<IpAddr>,
}

impl Instance {
    /// Keeps an instance until its pod is gone.
    pub const FINALIZER: &str = "kubevirt.io/foregroundDeleteVirtualMachine";

    pub fn spec(&self) -> Value {
        serde_json::from_str(self.spec.get()).unwrap_or_default()
    }

    pub fn has_ended(&self) -> bool {
        self.status.phase > Phase::Running
    }
}

impl Status {
    /// When the instance entered a phase, if it ever did.
    pub fn entered(&self, phase: Phase) -> Option<Timestamp> {
        let transition = self.phase_transition_timestamps.iter().find(|transition| transition.phase == phase)?;
        Some(transition.phase_transition_timestamp)
    }
}

impl Object for Instance {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for Instance {
    const RESOURCE: Resource = Resource::new("kubevirt.io/v1", "VirtualMachineInstance", "virtualmachineinstances");
}
