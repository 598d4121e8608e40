//! The rules by which a pod picks its neighbours: affinity, spread and host ports.

use std::net::IpAddr;

use serde::Deserialize;
use skerry_schema::selector::LabelSelector;

use super::Protocol;

/// Affinity and anti-affinity to other pods. They bind later pods too, so they are kept once the pod has a node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodAffinity {
    pub near: PodTerms,
    pub apart: PodTerms,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct PodTerms {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    pub required: Box<[PodTerm]>,
    #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    pub preferred: Box<[WeightedPodTerm]>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct WeightedPodTerm {
    pub weight: i64,
    #[serde(rename = "podAffinityTerm")]
    pub term: PodTerm,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodTerm {
    /// `None` selects no pod. The API server has folded `matchLabelKeys` into it.
    pub label_selector: Option<LabelSelector>,
    pub namespaces: Box<[Box<str>]>,
    pub namespace_selector: Option<LabelSelector>,
    pub topology_key: Box<str>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SpreadConstraint {
    pub max_skew: i64,
    pub topology_key: Box<str>,
    pub when_unsatisfiable: WhenUnsatisfiable,
    /// `None` selects no pod. The API server has folded `matchLabelKeys` into it.
    pub label_selector: Option<LabelSelector>,
    pub min_domains: Option<usize>,
    pub node_affinity_policy: Option<InclusionPolicy>,
    pub node_taints_policy: Option<InclusionPolicy>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum WhenUnsatisfiable {
    #[default]
    DoNotSchedule,
    ScheduleAnyway,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum InclusionPolicy {
    Honor,
    Ignore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostPort {
    /// `None` stands for every address of the node.
    pub ip: Option<IpAddr>,
    pub protocol: Protocol,
    pub port: u16,
    pub container_port: u16,
}

impl HostPort {
    pub fn conflicts_with(&self, other: &Self) -> bool {
        (self.port, self.protocol) == (other.port, other.protocol) && self.ip.zip(other.ip).is_none_or(|(a, b)| a == b)
    }
}
