//! The status that follows from what is known of a pod.

mod conditions;
pub mod containers;
#[cfg(test)]
mod tests;

use std::net::Ipv4Addr;
use std::ops::Range;

use itertools::Itertools;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ContainerStatus;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::conditions::Condition;
use super::lifecycle::{Lifecycle, Phase};
use super::state::Failure;
use super::support;

/// The part of a pod's status that the node writes, and others' conditions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub phase: Phase,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    pub observed_generation: i64,
    /// The API server sets it.
    #[serde(skip_serializing)]
    pub qos_class: String,
    pub start_time: Option<Timestamp>,
    #[serde(rename = "hostIP")]
    pub host_ip: Option<String>,
    #[serde(rename = "podIP")]
    pub pod_ip: Option<String>,
    pub conditions: Vec<Condition>,
    pub init_container_statuses: Vec<ContainerStatus>,
    pub container_statuses: Vec<ContainerStatus>,
    pub ephemeral_container_statuses: Vec<ContainerStatus>,
}

impl Status {
    /// `taken_at` is when the node first saw the pod.
    pub fn of(life: Lifecycle<'_>, host: Ipv4Addr, taken_at: Timestamp, now: Timestamp) -> Self {
        let (old, mains) = (&life.pod.status, life.pod.mains());
        let all = if support::refusal(life.pod).is_some() { Vec::new() } else { containers::statuses(life, now) };
        let part = |range: Range<usize>| all.get(range).unwrap_or_default().iter().cloned();
        let by_name = |range| part(range).sorted_by(|a, b| a.name.cmp(&b.name)).collect();
        let failure = life.state.failure.as_ref().filter(|_| life.phase().is_final() && !old.phase.is_final());
        let mut status = Self {
            phase: life.phase(),
            reason: failure.map(|failure| failure.reason.into()).or_else(|| old.reason.clone()),
            message: failure.map(|failure| failure.message.clone()).or_else(|| old.message.clone()),
            observed_generation: life.pod.meta.generation,
            qos_class: old.qos_class.clone(),
            start_time: old.start_time.or(Some(whole_seconds(taken_at))),
            host_ip: Some(host.to_string()),
            pod_ip: life.state.address.map(|address| address.to_string()).or_else(|| old.pod_ip.clone()),
            conditions: old.conditions.clone(),
            init_container_statuses: part(0..mains.start).collect(),
            ephemeral_container_statuses: by_name(mains.end..all.len()),
            container_statuses: by_name(mains),
        };
        conditions::update(&mut status, life, whole_seconds(now));
        status
    }

    /// The eviction that an earlier server began.
    pub fn eviction(&self) -> Option<Failure> {
        let message = self.conditions.iter().find(|condition| condition.is_eviction())?.message.clone()?;
        Some(Failure { reason: "Evicted", message, is_eviction: true })
    }

    pub fn is_ready(&self) -> bool {
        self.conditions.iter().any(|condition| condition.r#type == "Ready" && condition.is_true())
    }

    pub fn containers(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.init_container_statuses.iter().chain(&self.container_statuses).chain(&self.ephemeral_container_statuses)
    }

    /// A strategic merge patch that leaves others' conditions alone, and fails on another pod of the same name.
    pub fn patch(&self, uid: &str) -> Value {
        let addresses = |ip: &Option<String>| ip.as_ref().map(|ip| json!([{"ip": ip}, {"$patch": "replace"}]));
        let mut status = json!(self);
        status["conditions"] = json!(Vec::from_iter(self.conditions.iter().filter(|condition| condition.is_ours())));
        status["hostIPs"] = json!(self.host_ip.as_ref().map(|ip| [json!({"ip": ip})]));
        status["podIPs"] = json!(addresses(&self.pod_ip));
        json!({"metadata": {"uid": uid}, "status": status})
    }
}

/// The API keeps no fractions, and a status must compare equal to its stored form.
fn whole_seconds(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}
