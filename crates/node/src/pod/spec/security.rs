//! Security contexts.

use serde::Deserialize;

use super::{OtherFields, Variable};

/// The security context of a pod or a container; each uses some of the fields.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Security {
    pub run_as_user: Option<u32>,
    pub run_as_group: Option<u32>,
    pub run_as_non_root: Option<bool>,
    pub fs_group: Option<u32>,
    pub fs_group_change_policy: String,
    pub supplemental_groups: Vec<u32>,
    pub supplemental_groups_policy: String,
    pub capabilities: CapabilityChanges,
    pub read_only_root_filesystem: bool,
    pub allow_privilege_escalation: Option<bool>,
    pub privileged: bool,
    pub seccomp_profile: Option<SeccompProfile>,
    pub sysctls: Vec<Variable>,
    #[serde(flatten)]
    pub other: OtherFields,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct CapabilityChanges {
    pub add: Vec<String>,
    pub drop: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "type", content = "localhostProfile")]
pub enum SeccompProfile {
    Unconfined,
    RuntimeDefault,
    Localhost(String),
}
