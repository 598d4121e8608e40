//! Turns frontends into nftables commands. Only addresses and numbers go in, so no user's text comes out.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::SocketAddrV4;

use ipnet::Ipv4Net;

use super::frontend::{Frontend, Reach, Target, keyword};
use crate::table::{FAMILY, MASQUERADE, NAME, NODE_PORT_MAP, SERVICE_MAP};

const CLIENT_SET: &str = "{ type ipv4_addr; flags dynamic, timeout; size 65535; }";

#[derive(Debug, Default)]
pub(super) struct Changes {
    /// `None` removes the frontend.
    pub frontends: BTreeMap<Frontend, Option<Target>>,
    /// The sets of clients whose endpoints are gone.
    pub unused_sets: BTreeSet<String>,
}

/// Every command is valid whatever the table holds, and a frontend that stays keeps its map entry throughout.
pub(super) struct Script<'a> {
    pub changes: &'a Changes,
    pub pods: Ipv4Net,
}

impl fmt::Display for Script<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (&frontend, target) in &self.changes.frontends {
            let (chain, (map, key)) = (frontend.chain(), map_entry(frontend));
            writeln!(out, "add chain {FAMILY} {NAME} {chain}")?;
            writeln!(out, "flush chain {FAMILY} {NAME} {chain}")?;
            writeln!(out, "add element {FAMILY} {NAME} {map} {{ {key} : goto {chain} }}")?;
            let Some(target) = target else {
                writeln!(out, "delete element {FAMILY} {NAME} {map} {{ {key} }}")?;
                writeln!(out, "delete chain {FAMILY} {NAME} {chain}")?;
                continue;
            };
            for set in target.client_sets() {
                writeln!(out, "add set {FAMILY} {NAME} {set} {CLIENT_SET}")?;
            }
            for rule in rules(frontend, target, self.pods) {
                writeln!(out, "add rule {FAMILY} {NAME} {chain} {rule}")?;
            }
        }
        for set in &self.changes.unused_sets {
            writeln!(out, "add set {FAMILY} {NAME} {set} {CLIENT_SET}")?;
            writeln!(out, "delete set {FAMILY} {NAME} {set}")?;
        }
        Ok(())
    }
}

fn map_entry(Frontend { address, protocol }: Frontend) -> (&'static str, String) {
    let port = format!("{} . {}", keyword(protocol), address.port());
    if address.ip().is_unspecified() {
        (NODE_PORT_MAP, port)
    } else {
        (SERVICE_MAP, format!("{} . {port}", address.ip()))
    }
}

fn rules(frontend: Frontend, target: &Target, pods: Ipv4Net) -> Vec<String> {
    let mut rules = Vec::new();
    match target.sources.as_deref() {
        None => {}
        Some([]) => return vec!["drop".into()],
        Some(ranges) => {
            let ranges: Vec<_> = ranges.iter().map(ToString::to_string).collect();
            rules.push(format!("ip saddr != {{ {} }} drop", ranges.join(", ")));
        }
    }
    let anyone = format!("meta l4proto {}", keyword(frontend.protocol));
    let masquerade = format!("meta mark set meta mark | {MASQUERADE:#x}");
    match &target.reach {
        Reach::Direct => {}
        _ if target.backends.is_empty() => {
            rules.push("goto refuse".into());
            return rules;
        }
        Reach::Masqueraded => rules.push(masquerade),
        Reach::Local(local) => {
            rules.extend(spread(&format!("{anyone} ip saddr != {pods} fib saddr type != local"), local, target));
            rules.push(format!("fib saddr type local {masquerade}"));
        }
    }
    rules.extend(spread(&anyone, &target.backends, target));
    rules
}

/// Rules that share the packets that match `packets` among `backends`, or drop them if there are none.
fn spread(packets: &str, backends: &[SocketAddrV4], target: &Target) -> Vec<String> {
    if backends.is_empty() {
        return vec![format!("{packets} drop")];
    }
    // Each rule takes its share of what the earlier ones left. A map of backends would be a
    // kernel set for each port, and nft reads every set of the table whenever it runs.
    let shares = (1..=backends.len()).rev().zip(backends).map(|(remaining, &backend)| match remaining {
        1 => (packets.to_owned(), backend),
        _ => (format!("{packets} numgen random mod {remaining} == 0"), backend),
    });
    let mut rules = Vec::new();
    if let Some(affinity) = target.affinity {
        let known = backends.iter().map(|&backend| (format!("{packets} ip saddr @{}", affinity.set(backend)), backend));
        for (packets, backend) in known.chain(shares.clone()) {
            let (set, seconds) = (affinity.set(backend), affinity.seconds);
            rules.push(format!("{packets} update @{set} {{ ip saddr timeout {seconds}s }} dnat to {backend}"));
        }
    }
    // With affinity, these serve the clients for whom the sets have no room.
    rules.extend(shares.map(|(packets, backend)| format!("{packets} dnat to {backend}")));
    rules
}

#[cfg(test)]
mod tests {
    use skerry_reconcile::kinds::Protocol;

    use super::*;

    fn udp(address: &str) -> Frontend {
        Frontend { address: address.parse().unwrap(), protocol: Protocol::Udp }
    }

    #[test]
    fn backends_get_equal_shares_and_a_frontend_without_a_target_is_removed() {
        let backends = ["10.42.0.2:1", "10.42.0.3:2", "10.42.0.4:3"].map(|backend| backend.parse().unwrap());
        let frontends = [(udp("0.0.0.0:30000"), None), (udp("10.43.0.9:53"), Some(Target::direct(backends.into())))];
        let changes = Changes { frontends: frontends.into(), ..Changes::default() };
        let script = Script { changes: &changes, pods: "10.42.0.0/16".parse().unwrap() }.to_string();
        assert_eq!(
            script.replace(" ip skerry", "").lines().collect::<Vec<_>>(),
            [
                "add chain service-0.0.0.0-udp-30000",
                "flush chain service-0.0.0.0-udp-30000",
                "add element node-ports { udp . 30000 : goto service-0.0.0.0-udp-30000 }",
                "delete element node-ports { udp . 30000 }",
                "delete chain service-0.0.0.0-udp-30000",
                "add chain service-10.43.0.9-udp-53",
                "flush chain service-10.43.0.9-udp-53",
                "add element service-ports { 10.43.0.9 . udp . 53 : goto service-10.43.0.9-udp-53 }",
                "add rule service-10.43.0.9-udp-53 meta l4proto udp numgen random mod 3 == 0 dnat to 10.42.0.2:1",
                "add rule service-10.43.0.9-udp-53 meta l4proto udp numgen random mod 2 == 0 dnat to 10.42.0.3:2",
                "add rule service-10.43.0.9-udp-53 meta l4proto udp dnat to 10.42.0.4:3",
            ]
        );
    }
}
