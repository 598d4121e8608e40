//! Decides who gets a port outside the Service range. Nobody takes one from whoever has it.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use jiff::Timestamp;
use skerry_reconcile::kinds::Protocol;
use skerry_reconcile::{Key, ObjectRef};

use super::frontend::{Frontend, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purpose {
    NodePort,
    HostPort,
    LoadBalancer,
    /// An address that need not be the node's.
    ExternalAddress,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Claim {
    pub purpose: Purpose,
    pub frontend: Frontend,
    pub target: Target,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    Service(Key),
    Pod(Key),
}

#[derive(Debug, PartialEq)]
pub(super) struct Claimant {
    pub object: ObjectRef,
    pub created: Option<Timestamp>,
    /// Its status shows the node's address, so it had its ports before the server started.
    pub is_published: bool,
    pub claims: Vec<Claim>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Obstacle {
    Held(Owner),
    Listener,
    NotLocal,
    ClusterAddress,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Held(Owner::Service(key)) => write!(out, "the Service {key} has it"),
            Self::Held(Owner::Pod(key)) => write!(out, "the pod {key} has it"),
            Self::Listener => out.write_str("the API, the ingress or another program of the node listens on it"),
            Self::NotLocal => out.write_str("the node does not have that address"),
            Self::ClusterAddress => out.write_str("the address is in the range of Services or pods"),
        }
    }
}

#[derive(Default)]
pub(super) struct Verdict {
    pub granted: BTreeMap<Frontend, (Owner, Target)>,
    pub denied: BTreeMap<Owner, Vec<(Purpose, Frontend, Obstacle)>>,
}

/// `on_machine` is asked only about a claim that `before` did not grant.
pub(super) fn arbitrate(
    claimants: &BTreeMap<Owner, Claimant>,
    before: &Verdict,
    on_machine: impl Fn(&Claim) -> Option<Obstacle>,
) -> Verdict {
    let is_held = |owner, claim: &Claim| before.granted.get(&claim.frontend).is_some_and(|(holder, _)| holder == owner);
    let mut queue: Vec<_> = claimants
        .iter()
        .flat_map(|(owner, claimant)| claimant.claims.iter().map(move |claim| (owner, claimant, claim)))
        .collect();
    queue.sort_by_cached_key(|&(owner, claimant, claim)| {
        (!is_held(owner, claim), !claimant.is_published, claim.purpose != Purpose::NodePort, claimant.created)
    });
    let mut verdict = Verdict::default();
    let mut by_port: HashMap<(Protocol, u16), Vec<(&Owner, Frontend)>> = HashMap::new();
    for (owner, _, claim) in queue {
        let holders = by_port.entry((claim.frontend.protocol, claim.frontend.address.port())).or_default();
        let rival = holders.iter().find(|(holder, held)| *holder != owner && overlap(*held, claim.frontend));
        let obstacle = match rival {
            Some(&(rival, _)) => Some(Obstacle::Held(rival.clone())),
            None if is_held(owner, claim) => None,
            None => on_machine(claim),
        };
        if let Some(obstacle) = obstacle {
            verdict.denied.entry(owner.clone()).or_default().push((claim.purpose, claim.frontend, obstacle));
        } else {
            holders.push((owner, claim.frontend));
            verdict.granted.entry(claim.frontend).or_insert_with(|| (owner.clone(), claim.target.clone()));
        }
    }
    verdict
}

fn overlap(a: Frontend, b: Frontend) -> bool {
    let (a, b) = (a.address.ip(), b.address.ip());
    a == b || a.is_unspecified() || b.is_unspecified()
}

#[cfg(test)]
mod tests {
    use skerry_reconcile::kinds::Service;
    use skerry_reconcile::{Meta, Projection};

    use super::*;

    /// Services named after their age, the oldest `0`, each with one claim. `+` marks one that is published.
    fn winners(before: &mut Verdict, addresses: &[&str]) -> Vec<String> {
        let claimant = |(age, address): (i64, &&str)| {
            let frontend = Frontend { address: address.trim_matches('+').parse().unwrap(), protocol: Protocol::Tcp };
            let is_node_port = frontend.address.ip().is_unspecified();
            let purpose = if is_node_port { Purpose::NodePort } else { Purpose::LoadBalancer };
            let claimant = Claimant {
                object: ObjectRef::new(Service::RESOURCE, &Meta::default()),
                created: Timestamp::from_second(age).ok(),
                is_published: address.starts_with('+'),
                claims: vec![Claim { purpose, frontend, target: Target::direct(Vec::new()) }],
            };
            (Owner::Service(Key::cluster(&age.to_string())), claimant)
        };
        let listener = |claim: &Claim| (claim.frontend.address.port() == 22).then_some(Obstacle::Listener);
        *before = arbitrate(&(0..).zip(addresses).map(claimant).collect(), before, listener);
        assert_eq!(before.granted.len() + before.denied.len(), addresses.len());
        let name = |(Owner::Service(key) | Owner::Pod(key), _): &(Owner, Target)| key.to_string();
        before.granted.values().map(name).collect()
    }

    #[test]
    fn a_free_port_goes_to_the_published_then_to_a_node_port_then_to_the_oldest() {
        let cases: [(&[_], &[&str]); 5] = [
            (&["192.0.2.1:1", "192.0.2.1:1"], &["0"]),
            (&["192.0.2.1:1", "192.0.2.2:1", "192.0.2.2:2"], &["0", "1", "2"]),
            (&["192.0.2.1:1", "0.0.0.0:1"], &["1"]),
            (&["0.0.0.0:1", "+192.0.2.1:1"], &["1"]),
            (&["+192.0.2.1:22"], &[]),
        ];
        for (addresses, expected) in cases {
            assert_eq!(winners(&mut Verdict::default(), addresses), expected, "{addresses:?}");
        }
    }

    #[test]
    fn a_port_stays_with_its_holder_until_that_lets_go() {
        let verdict = &mut Verdict::default();
        assert_eq!(winners(verdict, &["+192.0.2.1:1", "192.0.2.1:2"]), ["0", "1"]);
        assert_eq!(winners(verdict, &["+192.0.2.1:2", "192.0.2.1:2"]), ["1"]);
        assert_eq!(winners(verdict, &["192.0.2.1:2"]), ["0"]);
    }
}
