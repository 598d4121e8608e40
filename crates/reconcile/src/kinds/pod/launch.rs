//! How the pod of a virtual machine has fared.

use serde::Deserialize;

/// What the VirtualMachineInstance controller reads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Launch {
    pub conditions: Box<[PodCondition]>,
    /// Why the pod as a whole was ended, as by an eviction. Empty otherwise.
    pub verdict: Cause,
    /// The state of its only container.
    pub waiting: Option<Cause>,
    pub terminated: Option<Cause>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Cause {
    pub reason: Box<str>,
    pub message: Box<str>,
    pub exit_code: i32,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodCondition {
    pub r#type: Box<str>,
    pub status: Box<str>,
    pub reason: Box<str>,
    pub message: Box<str>,
    pub last_transition_time: Option<jiff::Timestamp>,
}

impl Launch {
    pub fn condition(&self, r#type: &str) -> Option<&PodCondition> {
        self.conditions.iter().find(|condition| &*condition.r#type == r#type)
    }
}
