//! A container of any kind.

use serde::Deserialize;
use skerry_reconcile::kinds::Resources;

use super::super::volume::spec::VolumeMount;
use super::{Hooks, OtherFields, Probe, Reference, RestartPolicy, Security};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    pub name: String,
    pub image: String,
    pub image_pull_policy: PullPolicy,
    pub command: Vec<String>,
    pub args: Vec<String>,
    pub working_dir: String,
    pub env_from: Vec<EnvFrom>,
    pub env: Vec<Variable>,
    pub volume_mounts: Vec<VolumeMount>,
    pub ports: Vec<Port>,
    pub resources: Requirements,
    pub startup_probe: Option<Probe>,
    pub liveness_probe: Option<Probe>,
    pub readiness_probe: Option<Probe>,
    pub lifecycle: Hooks,
    /// `Always` makes an init container a sidecar.
    pub restart_policy: Option<RestartPolicy>,
    /// The container whose processes an ephemeral one sees.
    pub target_container_name: String,
    pub termination_message_path: String,
    pub termination_message_policy: String,
    pub stdin: bool,
    pub stdin_once: bool,
    pub tty: bool,
    pub security_context: Security,
    #[serde(flatten)]
    pub other: OtherFields,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub enum PullPolicy {
    Always,
    #[default]
    IfNotPresent,
    Never,
}

/// An environment variable, an HTTP header, a sysctl or an option of the resolver.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Variable {
    pub name: String,
    pub value: String,
    pub value_from: Option<Box<ValueSource>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ValueSource {
    pub config_map_key_ref: Option<Reference>,
    pub secret_key_ref: Option<Reference>,
    pub field_ref: Option<FieldReference>,
    pub resource_field_ref: Option<ResourceReference>,
    #[serde(flatten)]
    pub other: OtherFields,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FieldReference {
    pub field_path: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceReference {
    pub container_name: String,
    pub resource: String,
    pub divisor: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EnvFrom {
    pub prefix: String,
    pub config_map_ref: Option<Reference>,
    pub secret_ref: Option<Reference>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Port {
    pub name: String,
    pub container_port: i32,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Requirements {
    pub requests: Resources,
    pub limits: Resources,
}
