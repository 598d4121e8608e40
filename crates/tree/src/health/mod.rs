//! How an object is doing, by Argo CD's rules and in its words.

mod batch;
mod cluster;
mod pod;
#[cfg(test)]
mod tests;
mod virt;
mod workloads;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use skerry_kinds::toolkit::Json;
use skerry_reconcile::discovery::stored_group;

/// Keeps a finished hook around until its outcome has been read.
const HOOK_FINALIZER: &str = "argocd.argoproj.io/hook-finalizer";

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum HealthStatus {
    Healthy,
    Suspended,
    Progressing,
    Missing,
    Degraded,
    Unknown,
}

impl HealthStatus {
    pub fn because(self, message: impl Into<String>) -> Health {
        Health { status: self, message: message.into() }
    }
}

impl fmt::Display for HealthStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Health {
    pub status: HealthStatus,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
}

impl From<HealthStatus> for Health {
    fn from(status: HealthStatus) -> Self {
        status.because("")
    }
}

/// `None` for a kind that has no rule.
pub fn health(object: &Value) -> Option<Health> {
    if object.has("metadata.deletionTimestamp") && !object.texts("metadata.finalizers").any(|f| f == HOOK_FINALIZER) {
        return Some(HealthStatus::Progressing.because("Pending deletion"));
    }
    let (group, kind) = (object.text("apiVersion").split_once('/').map_or("", |(group, _)| group), object.text("kind"));
    let rule = match (stored_group(group, kind), kind) {
        ("", "PersistentVolumeClaim") => cluster::claim,
        ("", "Pod") => pod::pod,
        ("", "Service") => cluster::service,
        ("apiextensions.k8s.io", "CustomResourceDefinition") => cluster::definition,
        ("apiregistration.k8s.io", "APIService") => cluster::api_service,
        ("apps", "DaemonSet") => workloads::daemon_set,
        ("apps", "Deployment") => workloads::deployment,
        ("apps", "ReplicaSet") => workloads::replica_set,
        ("apps", "StatefulSet") => workloads::stateful_set,
        ("argoproj.io", "Workflow") => batch::workflow,
        ("autoscaling", "HorizontalPodAutoscaler") => cluster::autoscaler,
        ("batch", "CronJob") => batch::cron_job,
        ("batch", "Job") => batch::job,
        ("cdi.kubevirt.io", "DataVolume") => virt::data_volume,
        ("kubevirt.io", "VirtualMachine") => virt::machine,
        ("kubevirt.io", "VirtualMachineInstance") => virt::instance,
        ("networking.k8s.io", "Ingress") => cluster::load_balanced,
        ("policy", "PodDisruptionBudget") => cluster::disruption_budget,
        _ => return None,
    };
    Some(rule(object))
}

fn condition<'v>(object: &'v Value, name: &str) -> Option<&'v Value> {
    object.list("status.conditions").iter().find(|condition| condition["type"] == name)
}

/// The condition, if it is true.
pub(crate) fn holding<'v>(object: &'v Value, name: &str) -> Option<&'v Value> {
    condition(object, name).filter(|condition| condition["status"] == "True")
}
