//! Turns Service ports into nftables commands. Only addresses and numbers go in, so no user's text comes out.

use std::collections::BTreeMap;
use std::fmt;
use std::net::{Ipv4Addr, SocketAddrV4};

use skerry_reconcile::kinds::Protocol;

use crate::table::{FAMILY, NAME, SERVICE_MAP};

const PROTOCOLS: [Protocol; 3] = [Protocol::Tcp, Protocol::Udp, Protocol::Sctp];

fn keyword(protocol: Protocol) -> &'static str {
    match protocol {
        Protocol::Tcp => "tcp",
        Protocol::Udp => "udp",
        Protocol::Sctp => "sctp",
    }
}

/// What clients of a Service port connect to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Frontend {
    pub address: SocketAddrV4,
    pub protocol: Protocol,
}

/// Frontends and where their connections go.
pub(super) type Ports = BTreeMap<Frontend, Vec<SocketAddrV4>>;

impl Frontend {
    /// A chain's name spells its frontend, so a list of chains tells what an earlier run left behind.
    pub fn from_chain(name: &str) -> Option<Self> {
        let ["service", ip, protocol, port] = name.split('-').collect::<Vec<_>>()[..] else { return None };
        let protocol = PROTOCOLS.into_iter().find(|known| keyword(*known) == protocol)?;
        Some(Self { address: SocketAddrV4::new(ip.parse::<Ipv4Addr>().ok()?, port.parse().ok()?), protocol })
    }

    fn chain(self) -> String {
        format!("service-{}-{}-{}", self.address.ip(), keyword(self.protocol), self.address.port())
    }

    fn map_key(self) -> String {
        format!("{} . {} . {}", self.address.ip(), keyword(self.protocol), self.address.port())
    }
}

/// The commands that give each frontend its backends. One with none is removed, and so refuses connections.
///
/// Every command is valid whatever the table holds, and a frontend that stays keeps its map entry throughout.
pub(super) struct Script<'a>(pub &'a Ports);

impl fmt::Display for Script<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (frontend, backends) in self.0 {
            let (chain, key) = (frontend.chain(), frontend.map_key());
            writeln!(out, "add chain {FAMILY} {NAME} {chain}")?;
            writeln!(out, "flush chain {FAMILY} {NAME} {chain}")?;
            writeln!(out, "add element {FAMILY} {NAME} {SERVICE_MAP} {{ {key} : goto {chain} }}")?;
            if backends.is_empty() {
                writeln!(out, "delete element {FAMILY} {NAME} {SERVICE_MAP} {{ {key} }}")?;
                writeln!(out, "delete chain {FAMILY} {NAME} {chain}")?;
            }
            // Each rule takes its share of what the earlier ones left. A map of backends would be a
            // kernel set for each port, and nft reads every set of the table whenever it runs.
            for (remaining, backend) in (1..=backends.len()).rev().zip(backends) {
                write!(out, "add rule {FAMILY} {NAME} {chain} meta l4proto {} ", keyword(frontend.protocol))?;
                if remaining > 1 {
                    write!(out, "numgen random mod {remaining} == 0 ")?;
                }
                writeln!(out, "dnat to {backend}")?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dns(protocol: Protocol) -> Frontend {
        Frontend { address: "10.43.0.10:53".parse().unwrap(), protocol }
    }

    #[test]
    fn backends_get_equal_shares_and_a_port_without_any_is_removed() {
        let cases: [(&[&str], &[&str]); 3] = [
            (
                &[],
                &[
                    "delete element ip skerry service-ports { 10.43.0.10 . udp . 53 }",
                    "delete chain ip skerry service-10.43.0.10-udp-53",
                ],
            ),
            (
                &["10.42.0.2:5353"],
                &["add rule ip skerry service-10.43.0.10-udp-53 meta l4proto udp dnat to 10.42.0.2:5353"],
            ),
            (
                &["10.42.0.2:1", "10.42.0.3:2", "10.42.0.4:3"],
                &[
                    "add rule ip skerry service-10.43.0.10-udp-53 meta l4proto udp numgen random mod 3 == 0 dnat to 10.42.0.2:1",
                    "add rule ip skerry service-10.43.0.10-udp-53 meta l4proto udp numgen random mod 2 == 0 dnat to 10.42.0.3:2",
                    "add rule ip skerry service-10.43.0.10-udp-53 meta l4proto udp dnat to 10.42.0.4:3",
                ],
            ),
        ];
        let opening = [
            "add chain ip skerry service-10.43.0.10-udp-53",
            "flush chain ip skerry service-10.43.0.10-udp-53",
            "add element ip skerry service-ports { 10.43.0.10 . udp . 53 : goto service-10.43.0.10-udp-53 }",
        ];
        for (backends, rest) in cases {
            let ports = Ports::from([(dns(Protocol::Udp), backends.iter().map(|b| b.parse().unwrap()).collect())]);
            assert_eq!(Script(&ports).to_string().lines().collect::<Vec<_>>(), [&opening, rest].concat());
        }
    }

    #[test]
    fn a_chain_names_its_frontend() {
        for frontend in PROTOCOLS.map(dns) {
            assert_eq!(Frontend::from_chain(&frontend.chain()), Some(frontend));
        }
        for other in ["services", "service-ports", "service-10.43.0.10-icmp-53", "service-10.43.0.10-udp-53-x"] {
            assert_eq!(Frontend::from_chain(other), None);
        }
    }
}
