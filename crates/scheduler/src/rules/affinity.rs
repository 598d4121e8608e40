//! Affinity and anti-affinity between pods, which work in both directions.

use foldhash::HashMap;
use skerry_reconcile::{
    Key,
    kinds::{NodeSummary, PodSummary, PodTerm},
};

use crate::{catalog::Catalog, cluster::Cluster, filter::Reason};

/// How much a pod that requires this one's company draws it, beside preferences of weight 1 to 100.
const REQUIRED_WEIGHT: i64 = 1;

pub struct Affinity<'a> {
    pod: &'a PodSummary,
    catalog: &'a Catalog,
    /// The pods that meet all of this pod's required affinity.
    wanted: Tally<'a>,
    /// Those that meet any of its required anti-affinity.
    avoided: Tally<'a>,
    /// Those whose required anti-affinity it meets.
    hostile: Tally<'a>,
    attraction: Tally<'a>,
}

impl<'a> Affinity<'a> {
    pub fn new(pod: &'a PodSummary, cluster: &'a Cluster, catalog: &'a Catalog) -> Self {
        let [wanted, avoided, hostile, attraction] = Default::default();
        let mut affinity = Self { pod, catalog, wanted, avoided, hostile, attraction };
        let count = |(other, census)| affinity.count(other, cluster.locate(census));
        match pod.affinity {
            Some(_) => cluster.cohorts.all().for_each(count),
            None => cluster.cohorts.with_affinity().for_each(count),
        }
        affinity
    }

    /// Takes account of pods like `other`: so many on each of these nodes.
    pub fn count(&mut self, other: &'a PodSummary, places: impl Iterator<Item = (&'a NodeSummary, i64)> + Clone) {
        let (pod, catalog) = (self.pod, self.catalog);
        if let Some(own) = &pod.affinity {
            let meets = |term: &PodTerm| selects(term, pod, other, catalog);
            if own.near.required.iter().all(meets) {
                own.near.required.iter().for_each(|term| self.wanted.add(term, 1, places.clone()));
            }
            for term in own.apart.required.iter().filter(|term| meets(term)) {
                self.avoided.add(term, 1, places.clone());
            }
        }
        if let Some(theirs) = &other.affinity {
            let meets = |term: &&PodTerm| selects(term, other, pod, catalog);
            for term in theirs.near.required.iter().filter(meets) {
                self.attraction.add(term, REQUIRED_WEIGHT, places.clone());
            }
            theirs.apart.required.iter().filter(meets).for_each(|term| self.hostile.add(term, 1, places.clone()));
        }
        for (owner, target) in [(pod, other), (other, pod)] {
            for (term, weight) in preferences(owner).filter(|(term, _)| selects(term, owner, target, catalog)) {
                self.attraction.add(term, weight, places.clone());
            }
        }
    }

    pub fn objection(&self, node: &NodeSummary) -> Option<Reason<'static>> {
        if !self.has_company(node) {
            Some(Reason::Affinity)
        } else if self.avoided.around(node) > 0 {
            Some(Reason::AntiAffinity)
        } else {
            (self.hostile.around(node) > 0).then_some(Reason::OthersAntiAffinity)
        }
    }

    /// The sum of the weights for and against a node.
    pub fn attraction(&self, node: &NodeSummary) -> i64 {
        self.attraction.around(node)
    }

    fn has_company(&self, node: &NodeSummary) -> bool {
        let Some(terms) = self.pod.affinity.as_ref().map(|own| &own.near.required) else { return true };
        // Otherwise pods that want each other's company could never start.
        let is_first = || self.wanted.is_empty() && terms.iter().all(|t| selects(t, self.pod, self.pod, self.catalog));
        terms.iter().all(|term| node.metadata.labels.get(&term.topology_key).is_some())
            && (terms.iter().all(|term| self.wanted.in_domain(&term.topology_key, node) > 0) || is_first())
    }
}

pub fn depends_on(pod: &PodSummary, other: &PodSummary, catalog: &Catalog) -> bool {
    let mut own = pod.affinity.iter().flat_map(|own| own.near.required.iter().chain(&own.apart.required));
    let mut theirs = other.affinity.iter().flat_map(|theirs| &theirs.apart.required);
    own.any(|term| selects(term, pod, other, catalog)) || theirs.any(|term| selects(term, other, pod, catalog))
}

/// Anti-affinity has negative weights.
fn preferences(pod: &PodSummary) -> impl Iterator<Item = (&PodTerm, i64)> {
    let sides = pod.affinity.iter().flat_map(|affinity| [(&affinity.near, 1), (&affinity.apart, -1)]);
    sides.flat_map(|(terms, sign)| terms.preferred.iter().map(move |wish| (&wish.term, sign * wish.weight)))
}

/// Whether a term of `owner` is about `target`.
fn selects(term: &PodTerm, owner: &PodSummary, target: &PodSummary, catalog: &Catalog) -> bool {
    let name = &target.metadata.namespace;
    let is_listed = || term.namespaces.iter().any(|listed| **listed == **name);
    super::selects(term.label_selector.as_ref(), target)
        && match &term.namespace_selector {
            None if term.namespaces.is_empty() => *name == owner.metadata.namespace,
            None => is_listed(),
            Some(selector) => {
                let namespace = catalog.namespaces.get(&Key::cluster(name));
                is_listed() || selector.matches(|key| namespace?.metadata.labels.get(key))
            }
        }
}

/// Sums by topology key, and then by domain: the value of that label on a node.
#[derive(Default)]
struct Tally<'a>(HashMap<&'a str, HashMap<&'a str, i64>>);

impl<'a> Tally<'a> {
    fn add(&mut self, term: &'a PodTerm, weight: i64, places: impl Iterator<Item = (&'a NodeSummary, i64)>) {
        let domains = self.0.entry(&term.topology_key).or_default();
        for (node, pods) in places {
            let Some(domain) = node.metadata.labels.get(&term.topology_key) else { continue };
            let sum = domains.entry(domain).or_default();
            *sum += weight * pods;
            if *sum == 0 {
                domains.remove(domain);
            }
        }
    }

    fn is_empty(&self) -> bool {
        self.0.values().all(HashMap::is_empty)
    }

    fn in_domain(&self, key: &str, node: &NodeSummary) -> i64 {
        node.metadata.labels.get(key).and_then(|domain| self.0.get(key)?.get(domain)).copied().unwrap_or(0)
    }

    /// Over all the domains that a node is in.
    fn around(&self, node: &NodeSummary) -> i64 {
        self.0.keys().map(|key| self.in_domain(key, node)).sum()
    }
}
