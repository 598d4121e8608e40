//! Which changes give which parked pods another turn.

use std::sync::Arc;

use skerry_reconcile::{
    Key,
    kinds::{Claim, Namespace, NodeSummary, Service, StorageClass, Volume},
};

use super::{Parked, Planner};
use crate::{budget::Budget, cluster::Placed, cohorts::are_alike, filter, rules};

impl Planner {
    pub fn observe_node(&mut self, key: &Key, node: Option<Arc<NodeSummary>>) {
        let old = self.cluster.set_node(&key.name, node.clone());
        let is_heartbeat = old.zip(node).is_some_and(|(old, new)| {
            old.spec == new.spec
                && old.status.allocatable == new.status.allocatable
                && old.metadata.labels == new.metadata.labels
        });
        if !is_heartbeat {
            self.wake(|_, _| true);
        }
    }

    pub fn observe_namespace(&mut self, key: &Key, namespace: Option<Arc<Namespace>>) {
        let old = self.catalog.namespaces.set(key, namespace.clone());
        let is_relabelled =
            namespace.is_some_and(|new| old.is_none_or(|old| old.metadata.labels != new.metadata.labels));
        if is_relabelled {
            let is_inhabited = self.cluster.cohorts.in_namespace(&key.name).next().is_some();
            let others_have_rules = self.cluster.cohorts.with_affinity().next().is_some();
            self.wake(|_, Parked { pod, .. }| {
                (is_inhabited && pod.affinity.is_some())
                    || (pod.metadata.namespace == key.name && (others_have_rules || pod.affinity.is_some()))
            });
        }
    }

    pub fn observe_service(&mut self, key: &Key, service: Option<Arc<Service>>) {
        self.catalog.services.set(key, service);
    }

    pub fn observe_budget(&mut self, key: &Key, budget: Option<Arc<Budget>>) {
        self.catalog.budgets.set(key, budget);
    }

    pub fn observe_claim(&mut self, key: &Key, claim: Option<Arc<Claim>>) {
        let old = self.catalog.claims.set(key, claim.clone());
        let has_node = |claim: &Arc<Claim>| claim.selected_node().is_some();
        if claim.as_ref().is_some_and(has_node) {
            self.catalog.assumed_nodes.remove(key);
        } else if old.as_ref().is_some_and(has_node) {
            // A volume that was meant for it is free again.
            self.wake_users_of_claims();
        }
        if claim.is_none() {
            self.forget_assumed_node(key);
        }
        self.wake(|_, Parked { pod, .. }| {
            pod.metadata.namespace == key.namespace && pod.claims.iter().any(|name| **name == *key.name)
        });
    }

    pub fn observe_volume(&mut self, key: &Key, volume: Option<Arc<Volume>>) {
        self.catalog.volumes.set(key, volume.clone());
        self.wake(|planner, Parked { pod, .. }| {
            let keys = pod.claims.iter().map(|name| Key::new(&pod.metadata.namespace, name));
            keys.filter_map(|key| planner.catalog.claims.get(&key)).any(|claim| {
                *claim.spec.volume_name == *key.name || volume.as_ref().is_some_and(|volume| volume.can_satisfy(claim))
            })
        });
    }

    pub fn observe_class(&mut self, key: &Key, class: Option<Arc<StorageClass>>) {
        self.catalog.classes.set(key, class);
        self.wake_users_of_claims();
    }

    pub(super) fn forget_assumed_node(&mut self, claim: &Key) {
        if self.catalog.assumed_nodes.remove(claim).is_some() {
            self.wake_users_of_claims();
        }
    }

    /// A pod has come to a node, left one, or changed where it is.
    pub(super) fn pod_moved(&mut self, old: Option<&Placed>, new: Option<&Placed>) {
        let stayed =
            old.zip(new).filter(|(old, new)| old.node == new.node && old.pod.metadata.uid == new.pod.metadata.uid);
        if stayed.is_none_or(|(old, new)| !are_alike(&old.pod, &new.pod)) {
            for other in old.into_iter().chain(new) {
                self.wake(|planner, parked| rules::depends_on(&parked.pod, &other.pod, &planner.catalog));
            }
        }
        if let Some(old) = old.filter(|_| stayed.is_none_or(|(old, new)| old.pod.requests != new.pod.requests)) {
            self.wake(|planner, parked| planner.may_find_room(parked, &old.node));
        }
    }

    fn may_find_room(&self, Parked { pod, wait }: &Parked, node: &Arc<str>) -> bool {
        if wait.nominated_node.as_ref() == Some(node) {
            return true;
        }
        let Some(placement) = pod.placement.as_ref().filter(|_| wait.lacks_room) else { return false };
        let Some(candidate) = self.cluster.candidate(node) else { return false };
        let mut lacking = Vec::new();
        filter::lack_of_room(pod, candidate.node, &candidate.state.usage, &mut lacking);
        let may_preempt = !placement.never_preempts && candidate.state.pods_below(pod.priority).next().is_some();
        (lacking.is_empty() || may_preempt) && filter::unsuitability(&placement.rules, candidate.node).is_none()
    }

    fn wake_users_of_claims(&mut self) {
        self.wake(|_, parked| !parked.pod.claims.is_empty());
    }

    fn wake(&mut self, is_hopeful: impl Fn(&Self, &Parked) -> bool) {
        let hopeful = self.parked.iter().filter(|(_, parked)| is_hopeful(self, parked));
        let turns: Vec<_> = hopeful.map(|(turn, _)| *turn).collect();
        turns.into_iter().for_each(|turn| self.unpark(turn));
    }
}
