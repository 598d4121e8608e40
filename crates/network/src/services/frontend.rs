//! What clients connect to, and where that leads.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddrV4};

use ipnet::Ipv4Net;
use skerry_reconcile::kinds::Protocol;

const PROTOCOLS: [Protocol; 3] = [Protocol::Tcp, Protocol::Udp, Protocol::Sctp];
/// Begins the name of every set of clients.
pub(super) const CLIENT_SET_PREFIX: &str = "clients-";

pub(crate) fn keyword(protocol: Protocol) -> &'static str {
    match protocol {
        Protocol::Tcp => "tcp",
        Protocol::Udp => "udp",
        Protocol::Sctp => "sctp",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Frontend {
    /// 0.0.0.0 stands for every address of the node.
    pub address: SocketAddrV4,
    pub protocol: Protocol,
}

impl Frontend {
    pub fn new(ip: Ipv4Addr, port: u16, protocol: Protocol) -> Self {
        Self { address: SocketAddrV4::new(ip, port), protocol }
    }

    /// A chain's name spells its frontend, so a list of chains tells what an earlier run left behind.
    pub fn from_chain(name: &str) -> Option<Self> {
        let ["service", ip, protocol, port] = name.split('-').collect::<Vec<_>>()[..] else { return None };
        let protocol = PROTOCOLS.into_iter().find(|known| keyword(*known) == protocol)?;
        Some(Self::new(ip.parse().ok()?, port.parse().ok()?, protocol))
    }

    pub fn chain(self) -> String {
        format!("service-{}-{}-{}", self.address.ip(), keyword(self.protocol), self.address.port())
    }
}

impl fmt::Display for Frontend {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} port {} of ", keyword(self.protocol).to_uppercase(), self.address.port())?;
        if self.address.ip().is_unspecified() { out.write_str("the node") } else { self.address.ip().fmt(out) }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Target {
    /// Sorted and distinct.
    pub backends: Vec<SocketAddrV4>,
    pub reach: Reach,
    pub affinity: Option<Affinity>,
    /// The only clients that may connect. The ranges do not overlap.
    pub sources: Option<Vec<Ipv4Net>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Reach {
    /// Backends see the client's address wherever that works. Without backends, packets are dropped.
    Direct,
    /// Backends see the node's address. Without backends, connections are refused.
    Masqueraded,
    /// Other machines reach only these backends, which are on this node and see their address.
    Local(Vec<SocketAddrV4>),
}

/// Keeps a client with its endpoint, whichever frontend of the Service port it uses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Affinity {
    /// The port at the Service's cluster IP.
    pub service: Frontend,
    pub seconds: u32,
}

impl Affinity {
    /// The name of the kernel's set of the recent clients of `backend`.
    pub fn set(self, backend: SocketAddrV4) -> String {
        format!("{CLIENT_SET_PREFIX}{}-{}-{}", self.service.chain(), backend.ip(), backend.port())
    }
}

impl Target {
    pub fn direct(backends: Vec<SocketAddrV4>) -> Self {
        Self { backends, reach: Reach::Direct, affinity: None, sources: None }
    }

    /// Every backend that some client may be sent to. One may come twice.
    pub fn reachable(&self) -> impl Iterator<Item = SocketAddrV4> {
        let local = if let Reach::Local(local) = &self.reach { local.as_slice() } else { &[] };
        self.backends.iter().chain(local).copied()
    }

    pub fn client_sets(&self) -> impl Iterator<Item = String> {
        self.affinity.into_iter().flat_map(|affinity| self.reachable().map(move |backend| affinity.set(backend)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_names_its_frontend() {
        for frontend in PROTOCOLS.map(|protocol| Frontend::new([10, 43, 0, 10].into(), 53, protocol)) {
            assert_eq!(Frontend::from_chain(&frontend.chain()), Some(frontend));
        }
        for other in ["services", "service-ports", "service-10.43.0.10-icmp-53", "service-10.43.0.10-udp-53-x"] {
            assert_eq!(Frontend::from_chain(other), None);
        }
    }
}
