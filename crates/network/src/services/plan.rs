//! What the kernel should hold, and which parts of that it does not hold yet.

use std::collections::{BTreeSet, HashMap};

use skerry_reconcile::Key;

use super::frontend::{CLIENT_SET_PREFIX, Frontend, Target};
use super::rules::Changes;

/// Frontends that are replaced together.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Group {
    /// The ports of this Service's cluster IP.
    Service(Key),
    /// Everything outside the Service range, and the cluster's DNS.
    Node,
}

#[derive(Default)]
pub(super) struct Plan {
    /// Each with its group: a cluster IP can pass to another Service.
    wanted: HashMap<Frontend, (Group, Target)>,
    by_group: HashMap<Group, BTreeSet<Frontend>>,
    outdated: BTreeSet<Frontend>,
    /// The sets of clients that the kernel holds.
    client_sets: BTreeSet<String>,
}

impl Plan {
    pub fn set(&mut self, group: Group, targets: impl IntoIterator<Item = (Frontend, Target)>) {
        let mut frontends = BTreeSet::new();
        for (frontend, target) in targets {
            if self.wanted.get(&frontend).is_none_or(|(_, before)| *before != target) {
                self.outdated.insert(frontend);
            }
            self.wanted.insert(frontend, (group.clone(), target));
            frontends.insert(frontend);
        }
        for gone in self.by_group.remove(&group).unwrap_or_default().difference(&frontends) {
            if self.wanted.get(gone).is_some_and(|(owner, _)| *owner == group) {
                self.wanted.remove(gone);
                self.outdated.insert(*gone);
            }
        }
        if !frontends.is_empty() {
            self.by_group.insert(group, frontends);
        }
    }

    /// Assumes nothing of the kernel but that its table has chains and sets with these names.
    pub fn start_over<'a>(&mut self, names: impl Iterator<Item = &'a str> + Clone) {
        self.outdated.extend(names.clone().filter_map(Frontend::from_chain).chain(self.wanted.keys().copied()));
        self.client_sets = names.filter(|name| name.starts_with(CLIENT_SET_PREFIX)).map(String::from).collect();
    }

    /// What to rewrite, which then counts as written.
    pub fn take_changes(&mut self) -> Changes {
        if self.outdated.is_empty() {
            return Changes::default();
        }
        let used = self.wanted.values().flat_map(|(_, target)| target.client_sets()).collect();
        let unused_sets = &std::mem::replace(&mut self.client_sets, used) - &self.client_sets;
        let with_target = |frontend| (frontend, self.wanted.get(&frontend).map(|(_, target)| target.clone()));
        Changes { frontends: std::mem::take(&mut self.outdated).into_iter().map(with_target).collect(), unused_sets }
    }
}

#[cfg(test)]
mod tests {
    use std::net::SocketAddrV4;

    use skerry_reconcile::kinds::Protocol;

    use super::*;
    use crate::services::frontend::Affinity;

    /// Ports of one cluster IP, as their number and the port of their only backend.
    fn set(plan: &mut Plan, service: &str, ports: &[(u16, u16)]) {
        let port = |&(number, target)| {
            let service = Frontend::new([10, 43, 0, 5].into(), number, Protocol::Tcp);
            let target = Target::direct(vec![SocketAddrV4::new([10, 42, 0, 2].into(), target)]);
            (service, Target { affinity: Some(Affinity { service, seconds: 9 }), ..target })
        };
        plan.set(Group::Service(Key::new("default", service)), ports.iter().map(port));
    }

    /// A removal has the backend port 0.
    fn ports(changes: &Changes) -> Vec<(u16, u16)> {
        let backend = |target: &Option<Target>| target.as_ref().map_or(0, |target| target.backends[0].port());
        changes.frontends.iter().map(|(frontend, target)| (frontend.address.port(), backend(target))).collect()
    }

    #[test]
    fn only_what_changed_is_rewritten() {
        let mut plan = Plan::default();
        let steps: [(&[_], &[_], usize); 5] = [
            (&[(80, 1), (81, 1)], &[(80, 1), (81, 1)], 0),
            (&[(80, 1), (81, 1)], &[], 0),
            (&[(80, 1), (81, 2)], &[(81, 2)], 1),
            (&[(81, 2)], &[(80, 0)], 1),
            (&[], &[(81, 0)], 1),
        ];
        for (wanted, expected, unused_sets) in steps {
            set(&mut plan, "a", wanted);
            let changes = plan.take_changes();
            assert_eq!((ports(&changes).as_slice(), changes.unused_sets.len()), (expected, unused_sets));
        }
    }

    #[test]
    fn a_reused_cluster_ip_outlives_the_late_deletion_of_its_first_service() {
        let mut plan = Plan::default();
        set(&mut plan, "old", &[(80, 1)]);
        set(&mut plan, "new", &[(80, 2)]);
        set(&mut plan, "old", &[]);
        assert_eq!(ports(&plan.take_changes()), [(80, 2)]);
    }

    #[test]
    fn starting_over_rewrites_everything_and_removes_leftovers() {
        let mut plan = Plan::default();
        set(&mut plan, "a", &[(80, 1)]);
        plan.take_changes();
        let in_use = "clients-service-10.43.0.5-tcp-80-10.42.0.2-1";
        plan.start_over(["service-10.43.0.5-tcp-99", "hairpins", in_use, "clients-of-nothing"].into_iter());
        let changes = plan.take_changes();
        assert_eq!(ports(&changes), [(80, 1), (99, 0)]);
        assert_eq!(Vec::from_iter(changes.unused_sets), ["clients-of-nothing"]);
    }
}
