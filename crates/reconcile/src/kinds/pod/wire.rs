//! The fields of a Pod from which its summary is computed.

use std::{net::IpAddr, sync::Arc};

use jiff::Timestamp;
use serde::Deserialize;

use super::{
    Cause, Endurance, Launch, NamedPort, Outcome, Phase, Placement, PodCondition, PodSummary,
    endurance::TimedToleration, outcome::ContainerStatus,
};
use crate::{
    Labels, Meta,
    kinds::{Affinity, HostPort, NodeRules, PodAffinity, PodTerms, Protocol, Resources, SpreadConstraint},
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Pod {
    metadata: Meta,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: Option<Arc<str>>,
    hostname: Option<Box<str>>,
    subdomain: Option<Box<str>>,
    host_network: bool,
    containers: Vec<Container>,
    init_containers: Vec<Container>,
    resources: Requirements,
    overhead: Resources,
    scheduler_name: Box<str>,
    priority: i32,
    scheduling_gates: Vec<serde::de::IgnoredAny>,
    node_selector: Labels,
    preemption_policy: Box<str>,
    affinity: Affinities,
    topology_spread_constraints: Box<[SpreadConstraint]>,
    tolerations: Vec<TimedToleration>,
    volumes: Vec<Volume>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Affinities {
    #[serde(flatten)]
    to_nodes: Affinity,
    pod_affinity: PodTerms,
    pod_anti_affinity: PodTerms,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Volume {
    name: Box<str>,
    persistent_volume_claim: Option<ClaimSource>,
    ephemeral: Option<serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimSource {
    claim_name: Box<str>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    ports: Vec<Port>,
    resources: Requirements,
    restart_policy: Box<str>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Requirements {
    requests: Resources,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Port {
    name: Option<Box<str>>,
    protocol: Protocol,
    container_port: u16,
    host_port: u16,
    #[serde(rename = "hostIP")]
    host_ip: Box<str>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: Phase,
    reason: Box<str>,
    message: Box<str>,
    #[serde(rename = "podIPs")]
    pod_ips: Vec<PodIp>,
    start_time: Option<Timestamp>,
    nominated_node_name: Option<Arc<str>>,
    conditions: Vec<PodCondition>,
    container_statuses: Vec<ContainerStatus>,
    init_container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PodIp {
    ip: Box<str>,
}

impl Status {
    fn outcome(&self) -> Outcome {
        let conditions = self.conditions.iter().filter(|_| self.phase == Phase::Failed);
        let conditions = conditions.map(|condition| (&*condition.r#type, &*condition.status));
        Outcome::new(&self.container_statuses, &self.init_container_statuses, conditions)
    }

    fn launch(&self) -> Launch {
        let container = self.container_statuses.first();
        Launch {
            conditions: self.conditions.as_slice().into(),
            verdict: Cause { reason: self.reason.clone(), message: self.message.clone(), exit_code: 0 },
            waiting: container.and_then(ContainerStatus::waiting),
            terminated: container.and_then(ContainerStatus::terminated),
        }
    }
}

impl Volume {
    fn claim(&self, pod: &str) -> Option<Box<str>> {
        let named = self.persistent_volume_claim.as_ref().map(|source| source.claim_name.clone());
        named.or_else(|| self.ephemeral.map(|_| format!("{pod}-{}", self.name).into()))
    }
}

impl Container {
    fn is_sidecar(&self) -> bool {
        &*self.restart_policy == "Always"
    }
}

impl Spec {
    /// Init containers run one at a time, each beside the sidecars that started before it.
    fn requests(&self) -> Resources {
        let (mut running, mut peak) = (Resources::default(), Resources::default());
        for container in &self.init_containers {
            let requests = &container.resources.requests;
            if container.is_sidecar() {
                running.merge(requests, i64::saturating_add);
            } else {
                let mut during = requests.clone();
                during.merge(&running, i64::saturating_add);
                peak.merge(&during, i64::max);
            }
        }
        self.containers.iter().for_each(|container| running.merge(&container.resources.requests, i64::saturating_add));
        peak.merge(&running, i64::max);
        peak.merge(&self.resources.requests, |_, of_pod| of_pod);
        peak.merge(&self.overhead, i64::saturating_add);
        peak
    }

    fn ports(&self) -> impl Iterator<Item = &Port> {
        let sidecars = self.init_containers.iter().filter(|container| container.is_sidecar());
        self.containers.iter().chain(sidecars).flat_map(|container| &container.ports)
    }

    /// Without those whose `hostIP` is no address: the API accepts them, but nothing can listen there.
    fn host_ports(&self) -> Box<[HostPort]> {
        let on_host = |port: &Port| {
            let ip: Option<IpAddr> = if port.host_ip.is_empty() { None } else { Some(port.host_ip.parse().ok()?) };
            let ip = ip.filter(|ip| !ip.is_unspecified());
            Some(HostPort { ip, protocol: port.protocol, port: port.host_port, container_port: port.container_port })
        };
        self.ports().filter(|port| port.host_port != 0).filter_map(on_host).collect()
    }

    fn named_ports(&self) -> Box<[NamedPort]> {
        self.ports()
            .filter_map(|port| {
                Some(NamedPort { name: port.name.clone()?, protocol: port.protocol, port: port.container_port })
            })
            .collect()
    }
}

impl From<Pod> for PodSummary {
    fn from(Pod { metadata, spec, status }: Pod) -> Self {
        let condition = |name| status.conditions.iter().find(|condition| &*condition.r#type == name);
        let unscheduled = condition("PodScheduled").filter(|condition| &*condition.status == "False");
        let restarts = status.container_statuses.iter().map(|container| container.restart_count).max();
        Self {
            claims: spec.volumes.iter().filter_map(|volume| volume.claim(&metadata.name)).collect(),
            outcome: metadata.controller_key("Job").map(|_| Box::new(status.outcome())),
            launch: metadata.controller_key("VirtualMachineInstance").map(|_| Box::new(status.launch())),
            named_ports: spec.named_ports(),
            host_network: spec.host_network,
            host_ports: spec.host_ports(),
            requests: spec.requests(),
            priority: spec.priority,
            endurance: Endurance::new(&spec.tolerations),
            affinity: Some(PodAffinity { near: spec.affinity.pod_affinity, apart: spec.affinity.pod_anti_affinity })
                .filter(|affinity| *affinity != PodAffinity::default())
                .map(Box::new),
            preempted: condition("DisruptionTarget")
                .is_some_and(|target| &*target.status == "True" && &*target.reason == "PreemptionByScheduler"),
            started_at: status.start_time,
            placement: spec.node_name.is_none().then(|| {
                let ephemeral = spec.volumes.iter().filter(|volume| volume.ephemeral.is_some());
                Box::new(Placement {
                    scheduler_name: spec.scheduler_name,
                    never_preempts: &*spec.preemption_policy == "Never",
                    spread: spec.topology_spread_constraints,
                    ephemeral_claims: ephemeral.filter_map(|volume| volume.claim(&metadata.name)).collect(),
                    nominated_node: status.nominated_node_name.clone().filter(|name| !name.is_empty()),
                    gated: !spec.scheduling_gates.is_empty(),
                    rules: NodeRules {
                        node_selector: spec.node_selector,
                        affinity: spec.affinity.to_nodes,
                        tolerations: spec.tolerations.into_iter().map(|timed| timed.toleration).collect(),
                    },
                    unscheduled_because: unscheduled.map(|condition| condition.message.clone()),
                })
            }),
            metadata,
            node_name: spec.node_name,
            hostname: spec.hostname,
            subdomain: spec.subdomain,
            phase: status.phase,
            ips: status.pod_ips.iter().filter_map(|address| address.ip.parse().ok()).collect(),
            ready: condition("Ready").is_some_and(|condition| &*condition.status == "True"),
            ready_since: condition("Ready").and_then(|condition| condition.last_transition_time),
            restarts: restarts.and_then(|count| count.try_into().ok()).unwrap_or(0),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn requests_are_the_peak_over_the_pods_life() {
        let plain = |cpu| json!({"resources": {"requests": {"cpu": cpu}}});
        let sidecar = |cpu| json!({"restartPolicy": "Always", "resources": {"requests": {"cpu": cpu}}});
        let cases = [
            (json!({"containers": [plain("100m"), plain("1"), {}]}), 1100),
            (json!({"containers": [plain("1")], "initContainers": [plain("3"), plain("2")]}), 3000),
            (json!({"containers": [plain("3")], "initContainers": [plain("2"), sidecar("1")]}), 4000),
            (json!({"containers": [plain("1")], "initContainers": [sidecar("1"), plain("2")]}), 3000),
            (json!({"containers": [plain("1")], "overhead": {"cpu": "50m"}}), 1050),
            (json!({"containers": [plain("1")], "resources": {"requests": {"cpu": "2"}}}), 2000),
        ];
        for (spec, milli_cpu) in cases {
            let pod: PodSummary = serde_json::from_value(json!({"spec": spec})).unwrap();
            assert_eq!(pod.requests.milli_cpu, milli_cpu, "{spec}");
        }
    }
}
