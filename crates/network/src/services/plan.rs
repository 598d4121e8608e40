//! What the kernel should hold, and which parts of that it does not hold yet.

use std::collections::{BTreeSet, HashMap};
use std::net::SocketAddrV4;

use skerry_reconcile::Key;

use super::rules::{Frontend, Ports};
use crate::directory::Port;

#[derive(Default)]
pub(super) struct Plan {
    /// Frontends that have backends, each with its Service: a cluster IP can pass to another one.
    wanted: HashMap<Frontend, (Key, Vec<SocketAddrV4>)>,
    by_service: HashMap<Key, BTreeSet<Frontend>>,
    outdated: BTreeSet<Frontend>,
}

impl Plan {
    pub fn set_service(&mut self, service: Key, ports: Vec<Port>) {
        let mut frontends = BTreeSet::new();
        for Port { cluster_ip, number, protocol, backends, .. } in ports {
            let Some(ip) = cluster_ip.filter(|_| !backends.is_empty()) else { continue };
            let frontend = Frontend { address: SocketAddrV4::new(ip, number), protocol };
            if self.wanted.get(&frontend).is_none_or(|(_, before)| *before != backends) {
                self.outdated.insert(frontend);
            }
            self.wanted.insert(frontend, (service.clone(), backends));
            frontends.insert(frontend);
        }
        for gone in self.by_service.remove(&service).unwrap_or_default().difference(&frontends) {
            if self.wanted.get(gone).is_some_and(|(owner, _)| *owner == service) {
                self.wanted.remove(gone);
                self.outdated.insert(*gone);
            }
        }
        if !frontends.is_empty() {
            self.by_service.insert(service, frontends);
        }
    }

    /// Assumes nothing of the kernel but that it has the frontends `present`.
    pub fn start_over(&mut self, present: impl Iterator<Item = Frontend>) {
        self.outdated.extend(present.chain(self.wanted.keys().copied()));
    }

    /// The frontends to rewrite, which then count as written.
    pub fn take_changes(&mut self) -> Ports {
        let backends = |frontend| self.wanted.get(&frontend).map(|(_, backends)| backends.clone()).unwrap_or_default();
        std::mem::take(&mut self.outdated).into_iter().map(|frontend| (frontend, backends(frontend))).collect()
    }
}

#[cfg(test)]
mod tests {
    use skerry_reconcile::kinds::Protocol;

    use super::*;

    /// Ports of one cluster IP, as their number and the port of their only backend, or 0 for none.
    fn set(plan: &mut Plan, service: &str, ports: &[(u16, u16)]) {
        let port = |&(number, target)| Port {
            name: String::new(),
            number,
            protocol: Protocol::Tcp,
            cluster_ip: Some([10, 43, 0, 5].into()),
            backends: (target != 0).then(|| SocketAddrV4::new([10, 42, 0, 2].into(), target)).into_iter().collect(),
        };
        plan.set_service(Key::new("default", service), ports.iter().map(port).collect());
    }

    fn changes(plan: &mut Plan) -> Vec<(u16, u16)> {
        let changes = plan.take_changes().into_iter();
        changes
            .map(|(frontend, backends)| (frontend.address.port(), backends.first().map_or(0, |b| b.port())))
            .collect()
    }

    #[test]
    fn only_what_changed_is_rewritten() {
        let mut plan = Plan::default();
        let steps: [(&[_], &[_]); 5] = [
            (&[(80, 1), (81, 1), (82, 0)], &[(80, 1), (81, 1)]),
            (&[(80, 1), (81, 1)], &[]),
            (&[(80, 1), (81, 2)], &[(81, 2)]),
            (&[(80, 0), (81, 2)], &[(80, 0)]),
            (&[], &[(81, 0)]),
        ];
        for (ports, expected) in steps {
            set(&mut plan, "a", ports);
            assert_eq!(changes(&mut plan), expected);
        }
    }

    #[test]
    fn a_reused_cluster_ip_outlives_the_late_deletion_of_its_first_service() {
        let mut plan = Plan::default();
        set(&mut plan, "old", &[(80, 1)]);
        set(&mut plan, "new", &[(80, 2)]);
        set(&mut plan, "old", &[]);
        assert_eq!(changes(&mut plan), [(80, 2)]);
    }

    #[test]
    fn starting_over_rewrites_everything_and_removes_leftovers() {
        let mut plan = Plan::default();
        set(&mut plan, "a", &[(80, 1)]);
        plan.take_changes();
        plan.start_over(Frontend::from_chain("service-10.43.0.5-tcp-99").into_iter());
        assert_eq!(changes(&mut plan), [(80, 1), (99, 0)]);
    }
}
