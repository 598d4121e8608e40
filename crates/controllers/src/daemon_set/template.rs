//! Which nodes a DaemonSet's template is for, and the pod that it makes for each.

use serde::Deserialize;
use serde_json::{Value, json};
use skerry_reconcile::{
    OwnerReference,
    kinds::{NodeRules, NodeSummary, TaintEffect, Toleration},
};

use crate::template::Template;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fit {
    Wanted,
    /// A pod that is there may stay, but none may come.
    Tolerated,
    Unwanted,
}

#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "Template")]
pub struct DaemonTemplate {
    pub written: Template,
    node_name: Option<Box<str>>,
    host_network: bool,
    /// With the tolerations that every daemon gets.
    rules: NodeRules,
}

impl TryFrom<Template> for DaemonTemplate {
    type Error = serde_json::Error;

    fn try_from(written: Template) -> Result<Self, Self::Error> {
        let spec = &written.to_value()["spec"];
        let host_network = spec["hostNetwork"] == true;
        let mut rules = NodeRules::deserialize(spec)?;
        rules.tolerations.extend(added_tolerations(host_network));
        Ok(Self { node_name: spec["nodeName"].as_str().map(Box::from), host_network, rules, written })
    }
}

impl DaemonTemplate {
    pub fn fit(&self, node: &NodeSummary) -> Fit {
        let repels =
            |effect| node.spec.taints.iter().any(|taint| taint.effect == effect && !self.rules.tolerates(taint));
        let named = self.node_name.as_deref().is_none_or(|name| *name == *node.metadata.name);
        if !named || !self.rules.selects(node) || repels(TaintEffect::NoExecute) {
            Fit::Unwanted
        } else if repels(TaintEffect::NoSchedule) {
            Fit::Tolerated
        } else {
            Fit::Wanted
        }
    }

    /// A pod that the scheduler can place only on `node`.
    pub fn pod(&self, owner: &OwnerReference, node: &str) -> Value {
        let mut pod = self.written.pod(owner);
        let term = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]});
        pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
            json!({"nodeSelectorTerms": [term]});
        let added: Vec<_> = added_tolerations(self.host_network).collect();
        // The template's own copy of an added toleration may have a time limit.
        let mut tolerations = pod["spec"]["tolerations"].as_array().cloned().unwrap_or_default();
        tolerations.retain(|own| !Toleration::deserialize(own).is_ok_and(|own| added.contains(&own)));
        pod["spec"]["tolerations"] = tolerations.into_iter().chain(added.iter().map(|added| json!(added))).collect();
        pod
    }
}

/// Daemons often are what makes a node healthy, so they run on nodes that are not.
fn added_tolerations(host_network: bool) -> impl Iterator<Item = Toleration> {
    use TaintEffect::{NoExecute, NoSchedule};
    let always = [
        ("not-ready", NoExecute),
        ("unreachable", NoExecute),
        ("disk-pressure", NoSchedule),
        ("memory-pressure", NoSchedule),
        ("pid-pressure", NoSchedule),
        ("unschedulable", NoSchedule),
    ];
    always.into_iter().chain(host_network.then_some(("network-unavailable", NoSchedule))).map(|(name, effect)| {
        let key = format!("node.kubernetes.io/{name}").into();
        Toleration { key, operator: "Exists".into(), value: "".into(), effect: Some(effect) }
    })
}
