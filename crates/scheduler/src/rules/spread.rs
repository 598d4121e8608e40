//! Topology spread: keeps the number of a pod's peers even across zones, nodes or other domains.

use std::{borrow::Cow, iter};

use foldhash::{HashMap, HashSet};
use skerry_reconcile::{
    Labels,
    kinds::{InclusionPolicy, NodeRules, NodeSummary, Placement, PodSummary, SpreadConstraint, WhenUnsatisfiable},
};
use skerry_schema::selector::LabelSelector;

use crate::{
    catalog::Catalog,
    cluster::Cluster,
    filter::{self, Reason},
    node::Candidate,
};

/// For the pods of a workload or Service that state no constraints: each topology key with its `maxSkew`.
const DEFAULTS: [(&str, i64); 2] = [("kubernetes.io/hostname", 3), ("topology.kubernetes.io/zone", 5)];
const REPLICATING_KINDS: [&str; 3] = ["ReplicaSet", "StatefulSet", "ReplicationController"];

pub struct Spread<'a> {
    pod: &'a PodSummary,
    rules: &'a NodeRules,
    /// A node takes part only if it has all of these labels.
    needed_keys: Vec<&'a str>,
    constraints: Vec<Constraint<'a>>,
}

#[derive(Default)]
struct Constraint<'a> {
    key: &'a str,
    max_skew: i64,
    peers: Peers<'a>,
    min_domains: usize,
    ignores_affinity: bool,
    honours_taints: bool,
    /// The peers in each domain.
    counts: HashMap<&'a str, i64>,
    /// The count against which skew is measured.
    floor: i64,
}

/// Which pods of the namespace are spread together.
#[derive(Clone, Default)]
enum Peers<'a> {
    #[default]
    None,
    Selected(Cow<'a, LabelSelector>),
    /// By the uid of their controller.
    Siblings(&'a str),
}

impl<'a> Spread<'a> {
    pub fn required(pod: &'a PodSummary, placement: &'a Placement, cluster: &'a Cluster) -> Self {
        let mut spread = Self::stated(pod, placement, WhenUnsatisfiable::DoNotSchedule);
        if !spread.constraints.is_empty() {
            // A domain without peers counts too.
            spread.add(cluster.candidates().map(|candidate| (candidate.node, 0)), |_| true);
            spread.count_peers(cluster);
            spread.constraints.iter_mut().for_each(Constraint::find_floor);
        }
        spread
    }

    pub fn preferred(pod: &'a PodSummary, placement: &'a Placement, cluster: &'a Cluster, catalog: &Catalog) -> Self {
        let mut spread = Self::stated(pod, placement, WhenUnsatisfiable::ScheduleAnyway);
        if let Some(peers) = placement.spread.is_empty().then(|| Peers::by_default(pod, catalog)).flatten() {
            let constraint = |(key, max_skew)| Constraint { key, max_skew, peers: peers.clone(), ..Default::default() };
            spread.constraints = DEFAULTS.map(constraint).into();
        }
        if !spread.constraints.is_empty() {
            spread.count_peers(cluster);
        }
        spread
    }

    pub fn suppose(&mut self, other: &PodSummary, node: &'a NodeSummary, change: i64) {
        if is_countable(self.pod, other) {
            self.add(iter::once((node, change)), |peers| peers.include(other));
            self.constraints.iter_mut().for_each(Constraint::find_floor);
        }
    }

    pub fn objection(&self, node: &NodeSummary) -> Option<Reason<'static>> {
        self.constraints.iter().find_map(|constraint| {
            let Some(peers) = constraint.peers_around(node) else { return Some(Reason::MissingTopologyLabel) };
            let skew = peers + i64::from(constraint.peers.include(self.pod)) - constraint.floor;
            (skew > constraint.max_skew).then_some(Reason::Skewed)
        })
    }

    /// How crowded with peers each node's domains are; `None` for a node that takes no part.
    pub fn crowding(&self, candidates: &[Candidate<'_>]) -> Vec<Option<f64>> {
        let mut crowding: Vec<_> =
            candidates.iter().map(|each| has_all(each.node, &self.needed_keys).then_some(0.0)).collect();
        for constraint in &self.constraints {
            let nodes = candidates.iter().map(|each| each.node).filter(|node| has_all(node, &self.needed_keys));
            let domains: HashSet<_> = nodes.map(|node| node.metadata.labels.get(constraint.key)).collect();
            // A peer weighs more where there are many domains to choose from, and less under a generous `maxSkew`.
            let weight = (domains.len() as f64 + 2.0).ln();
            for (sum, candidate) in crowding.iter_mut().zip(candidates) {
                if let Some((sum, peers)) = sum.as_mut().zip(constraint.peers_around(candidate.node)) {
                    *sum += peers as f64 * weight + (constraint.max_skew - 1) as f64;
                }
            }
        }
        crowding
    }

    fn stated(pod: &'a PodSummary, placement: &'a Placement, mode: WhenUnsatisfiable) -> Self {
        let stated = placement.spread.iter().filter(|stated| stated.when_unsatisfiable == mode);
        let constraints: Vec<_> = stated.map(Constraint::from).collect();
        let needed_keys = constraints.iter().map(|constraint| constraint.key).collect();
        Self { pod, rules: &placement.rules, needed_keys, constraints }
    }

    fn count_peers(&mut self, cluster: &'a Cluster) {
        let pod = self.pod;
        for (other, census) in cluster.cohorts.in_namespace(&pod.metadata.namespace) {
            if is_countable(pod, other) {
                self.add(cluster.locate(census), |peers| peers.include(other));
            }
        }
    }

    fn add(&mut self, places: impl Iterator<Item = (&'a NodeSummary, i64)>, applies: impl Fn(&Peers<'_>) -> bool) {
        let mut concerned: Vec<_> = self.constraints.iter_mut().filter(|each| applies(&each.peers)).collect();
        if concerned.is_empty() {
            return;
        }
        for (node, pods) in places.filter(|(node, _)| has_all(node, &self.needed_keys)) {
            concerned.iter_mut().for_each(|constraint| constraint.add(node, pods, self.rules));
        }
    }
}

impl<'a> From<&'a SpreadConstraint> for Constraint<'a> {
    fn from(stated: &'a SpreadConstraint) -> Self {
        // An empty selector counts no pod, unlike elsewhere in the API.
        let selector = stated.label_selector.as_ref().filter(|selector| !selector.is_empty());
        Self {
            key: &stated.topology_key,
            max_skew: stated.max_skew,
            peers: selector.map_or(Peers::None, |selector| Peers::Selected(Cow::Borrowed(selector))),
            min_domains: stated.min_domains.unwrap_or(1),
            ignores_affinity: stated.node_affinity_policy == Some(InclusionPolicy::Ignore),
            honours_taints: stated.node_taints_policy == Some(InclusionPolicy::Honor),
            ..Self::default()
        }
    }
}

impl<'a> Constraint<'a> {
    fn add(&mut self, node: &'a NodeSummary, pods: i64, rules: &NodeRules) {
        if let Some(domain) = node.metadata.labels.get(self.key)
            && (self.ignores_affinity || rules.selects(node))
            && (!self.honours_taints || filter::tolerates_all(rules, node))
        {
            *self.counts.entry(domain).or_default() += pods;
        }
    }

    fn find_floor(&mut self) {
        let least = self.counts.values().min().copied();
        self.floor = least.filter(|_| self.counts.len() >= self.min_domains).unwrap_or(0);
    }

    fn peers_around(&self, node: &NodeSummary) -> Option<i64> {
        Some(self.counts.get(node.metadata.labels.get(self.key)?).copied().unwrap_or(0))
    }
}

impl<'a> Peers<'a> {
    /// The other replicas of its workload, or else the pods that are behind all of its Services.
    fn by_default(PodSummary { metadata: pod, .. }: &'a PodSummary, catalog: &Catalog) -> Option<Self> {
        if let Some(workload) = pod.controller().filter(|owner| REPLICATING_KINDS.contains(&&*owner.kind)) {
            return Some(Self::Siblings(&workload.uid));
        }
        let selectors = catalog.services.in_namespace(&pod.namespace).map(|service| &service.spec.selector);
        let shared: Labels =
            selectors.filter(|selector| pod.labels.includes(selector)).flat_map(Labels::iter).collect();
        (!shared.is_empty()).then(|| Self::Selected(Cow::Owned(LabelSelector::from_labels(shared.iter()))))
    }

    fn include(&self, pod: &PodSummary) -> bool {
        match self {
            Self::None => false,
            Self::Selected(selector) => super::selects(Some(selector), pod),
            Self::Siblings(uid) => pod.metadata.controller().is_some_and(|controller| *controller.uid == **uid),
        }
    }
}

pub fn depends_on(pod: &PodSummary, other: &PodSummary) -> bool {
    pod.placement.iter().flat_map(|placement| &placement.spread).any(|stated| {
        stated.when_unsatisfiable == WhenUnsatisfiable::DoNotSchedule
            && is_countable(pod, other)
            && super::selects(stated.label_selector.as_ref(), other)
    })
}

fn is_countable(pod: &PodSummary, other: &PodSummary) -> bool {
    other.metadata.namespace == pod.metadata.namespace && !other.metadata.is_deleting()
}

fn has_all(node: &NodeSummary, keys: &[&str]) -> bool {
    keys.iter().all(|key| node.metadata.labels.get(key).is_some())
}
