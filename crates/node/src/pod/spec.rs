//! The parts of a Pod that the node reads.

use std::collections::BTreeMap;

use itertools::Itertools;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use skerry_reconcile::kinds::{Resources, Toleration};
use skerry_reconcile::{Meta, Object, Projection, Resource};

use super::Note;
use super::status::Status;
use super::volume::spec::{Volume, VolumeMount};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    #[serde(rename = "metadata")]
    pub meta: Meta,
    pub spec: Spec,
    pub status: Status,
}

impl Object for Pod {
    fn meta(&self) -> &Meta {
        &self.meta
    }
}

impl Projection for Pod {
    const RESOURCE: Resource = Resource::new("v1", "Pod", "pods");
}

impl Pod {
    /// Enough of a pod that has gone to stop the containers that it left.
    pub fn stand_in<'a>(uid: &str, notes: impl Iterator<Item = &'a Note>) -> Self {
        let names = notes.map(|note| note.container.clone()).unique();
        let containers = names.map(|name| Container { name, ..Container::default() }).collect();
        let meta = Meta { uid: uid.into(), ..Meta::default() };
        Self { meta, spec: Spec { containers, ..Spec::default() }, status: Status::default() }
    }

    /// Init containers first. A container's position here is its index everywhere.
    pub fn containers(&self) -> impl Iterator<Item = &Container> {
        self.spec.init_containers.iter().chain(&self.spec.containers)
    }

    pub fn container(&self, index: usize) -> &Container {
        let inits = &self.spec.init_containers;
        inits.get(index).unwrap_or_else(|| &self.spec.containers[index - inits.len()])
    }

    pub fn is_init(&self, index: usize) -> bool {
        index < self.spec.init_containers.len()
    }

    /// How messages name the pod.
    pub fn label(&self) -> String {
        format!("{}_{}({})", self.meta.name, self.meta.namespace, self.meta.uid)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub init_containers: Vec<Container>,
    pub containers: Vec<Container>,
    pub volumes: Vec<Volume>,
    pub restart_policy: RestartPolicy,
    pub termination_grace_period_seconds: i64,
    pub active_deadline_seconds: Option<u32>,
    pub image_pull_secrets: Vec<Reference>,
    pub readiness_gates: Vec<ReadinessGate>,
    pub node_name: String,
    pub priority: i32,
    pub tolerations: Vec<Toleration>,
    pub service_account_name: String,
    pub hostname: String,
    pub subdomain: String,
    pub host_network: bool,
    #[serde(rename = "hostIPC")]
    pub host_ipc: bool,
    #[serde(rename = "hostPID")]
    pub host_pid: bool,
    pub host_users: Option<bool>,
    pub security_context: Security,
    #[serde(flatten)]
    pub other: OtherFields,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub enum RestartPolicy {
    #[default]
    Always,
    OnFailure,
    Never,
}

/// A ConfigMap or a Secret, or one key of it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Reference {
    pub name: String,
    pub key: String,
    pub optional: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReadinessGate {
    pub condition_type: String,
}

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

/// An environment variable or an HTTP header.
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
    pub host_port: i32,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Requirements {
    pub requests: Resources,
    pub limits: Resources,
}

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
    #[serde(flatten)]
    pub other: OtherFields,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct CapabilityChanges {
    pub add: Vec<String>,
    pub drop: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Probe {
    pub exec: Option<ExecProbe>,
    pub http_get: Option<NetworkProbe>,
    pub tcp_socket: Option<NetworkProbe>,
    pub initial_delay_seconds: u32,
    pub timeout_seconds: u32,
    pub period_seconds: u32,
    pub success_threshold: u32,
    pub failure_threshold: u32,
    pub termination_grace_period_seconds: Option<i64>,
    #[serde(flatten)]
    pub other: OtherFields,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ExecProbe {
    pub command: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NetworkProbe {
    pub host: String,
    pub port: IntOrString,
    pub scheme: String,
    pub path: String,
    pub http_headers: Vec<Variable>,
}

/// The names of the remaining fields that are set, by which the node knows what it does not honour.
#[derive(Clone, Debug, Default)]
pub struct OtherFields(Vec<String>);

impl OtherFields {
    pub fn contains(&self, name: &str) -> bool {
        self.0.iter().any(|field| field == name)
    }
}

impl<'de> Deserialize<'de> for OtherFields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let is_set = |value: &Value| match value {
            Value::Null | Value::Bool(false) => false,
            Value::Array(items) => !items.is_empty(),
            Value::Object(fields) => !fields.is_empty(),
            _ => true,
        };
        let fields = BTreeMap::<String, Value>::deserialize(deserializer)?;
        Ok(Self(fields.into_iter().filter(|(_, value)| is_set(value)).map(|(name, _)| name).collect()))
    }
}
