//! The addresses, routes and rules that carry a guest's packets between the tap and the pod's `eth0`.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use skerry_reconcile::kinds::Protocol;
use tokio::runtime::Handle;

use super::{Binding, GuestError, TAP, kernel};
use crate::config::{Config, POD_INTERFACE};
use crate::nft;
use crate::pods::links::Links;
use crate::pods::namespace::{enable, set_sysctl};
use crate::services::frontend::keyword;

const MASQUERADE_RANGE: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(10, 0, 2, 0), 24);
/// The DHCP server needs an address, and under the bridge binding the pod has none to spare.
const LINK_LOCAL: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(169, 254, 75, 10), 32);
/// The same in every pod, so that a guest that migrates finds its router where it was.
const TAP_MAC: [u8; 6] = [0x02, 0, 0, 0, 0, 0];
/// "This network", loopback, and multicast with all that lies above it.
const NOT_UNICAST: [Ipv4Net; 3] = [
    Ipv4Net::new_assert(Ipv4Addr::UNSPECIFIED, 8),
    Ipv4Net::new_assert(Ipv4Addr::new(127, 0, 0, 0), 8),
    Ipv4Net::new_assert(Ipv4Addr::new(224, 0, 0, 0), 3),
];

#[derive(Clone, Copy, Debug)]
pub(super) struct Addressing {
    pub pod: Ipv4Addr,
    pub guest: Ipv4Net,
    pub router: Ipv4Addr,
    /// The pod's end of the tap, where the DHCP server is.
    pub tap: Ipv4Net,
}

impl Addressing {
    pub fn of(binding: &Binding, config: &Config, pod: Ipv4Addr) -> Result<Self, GuestError> {
        let Binding::Masquerade { range, .. } = binding else {
            let guest = Ipv4Net::new_assert(pod, config.pod_cidr.prefix_len());
            return Ok(Self { pod, guest, router: config.gateway(), tap: LINK_LOCAL });
        };
        let range = range.unwrap_or(MASQUERADE_RANGE);
        let overlaps = |other: &Ipv4Net| other.contains(&range) || range.contains(other);
        if range.prefix_len() > 30 || NOT_UNICAST.iter().any(overlaps) {
            return Err(GuestError::UnusableRange(range));
        }
        if let Some(taken) = [config.cluster_cidr, config.service_cidr].into_iter().find(overlaps) {
            return Err(GuestError::Overlap { range, taken });
        }
        let host = |n| Ipv4Net::new_assert(Ipv4Addr::from_bits(range.network().to_bits() + n), range.prefix_len());
        Ok(Self { pod, guest: host(2), router: host(1).addr(), tap: host(1) })
    }
}

/// Blocks, and must run in the pod's namespace. Each step may be repeated.
pub(super) fn set_up(
    binding: &Binding,
    addressing: Addressing,
    owner: u32,
    runtime: &Handle,
) -> Result<(), GuestError> {
    let links = Links::open()?;
    if links.find(TAP)?.is_none() {
        kernel::create_tap(TAP, owner).map_err(GuestError::Tap)?;
    }
    let (uplink, tap) = (links.get(POD_INTERFACE)?, links.get(TAP)?);
    links.set_mtu(tap.index, uplink.mtu)?;
    links.set_mac(tap.index, TAP_MAC)?;
    links.set_up(TAP)?;
    links.add_address(tap.index, addressing.tap.addr(), addressing.tap.prefix_len())?;
    enable("net/ipv4/ip_forward")?;
    match binding {
        Binding::Bridge => hand_over_address(&links, uplink.index, tap.index, addressing),
        // nft inherits the namespace of the thread that starts it.
        Binding::Masquerade { ports, .. } => Ok(runtime.block_on(nft::apply(&nat_rules(addressing, ports)))?),
    }
}

/// Routes the pod's address to the guest, and answers each side's ARP requests for the other.
///
/// `eth0` keeps the address, as the sender of its own ARP requests and ICMP errors, but no longer receives for it.
fn hand_over_address(links: &Links, uplink: u32, tap: u32, addressing: Addressing) -> Result<(), GuestError> {
    for link in [POD_INTERFACE, TAP] {
        enable(&format!("net/ipv4/conf/{link}/proxy_arp"))?;
        // By default a proxy waits for up to 0.8 s, to let the real owner answer first.
        set_sysctl(&format!("net/ipv4/neigh/{link}/proxy_delay"), "0")?;
    }
    enable(&format!("net/ipv4/conf/{TAP}/accept_local"))?;
    links.add_link_route(addressing.pod.into(), tap, addressing.tap.addr())?;
    Ok(links.delete_local_route(addressing.pod, uplink)?)
}

/// Only addresses and numbers go in, so no user's text comes out.
fn nat_rules(Addressing { pod, guest, .. }: Addressing, ports: &[(Protocol, u16)]) -> String {
    let guest = guest.addr();
    let listed: Vec<_> = ports.iter().map(|&(protocol, port)| format!("{} . {port}", keyword(protocol))).collect();
    let forwarded = match ports {
        [] => String::new(),
        _ => format!("meta l4proto . th dport {{ {} }}", listed.join(", ")),
    };
    format!(
        "add table ip guest
flush table ip guest

add chain ip guest prerouting {{ type nat hook prerouting priority -100; }}
add rule ip guest prerouting ip daddr {pod} {forwarded} dnat to {guest}

add chain ip guest forward {{ type filter hook forward priority 0; }}
add rule ip guest forward ct state established,related accept
add rule ip guest forward ct state invalid drop
add rule ip guest forward iifname {POD_INTERFACE} ct status & dnat == 0 drop

add chain ip guest postrouting {{ type nat hook postrouting priority 100; }}
add rule ip guest postrouting ip saddr {guest} masquerade
"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_gives_its_first_two_addresses_or_is_refused_with_the_cause() {
        for (range, expected) in [
            ("10.11.12.0/24", "10.11.12.2/24 behind 10.11.12.1"),
            ("192.168.0.7/30", "192.168.0.6/30 behind 192.168.0.5"),
            ("192.168.0.0/31", "at least four unicast addresses"),
            ("127.1.0.0/24", "at least four unicast addresses"),
            ("255.255.255.252/30", "at least four unicast addresses"),
            ("10.0.0.0/8", "overlaps the cluster's 10.42.0.0/16"),
            ("10.43.7.0/24", "overlaps the cluster's 10.43.0.0/16"),
        ] {
            let binding = Binding::Masquerade { range: range.parse().ok(), ports: Vec::new() };
            let outcome = match Addressing::of(&binding, &Config::default(), Ipv4Addr::new(10, 42, 0, 2)) {
                Ok(Addressing { guest, router, .. }) => format!("{guest} behind {router}"),
                Err(error) => error.to_string(),
            };
            assert!(outcome.contains(expected), "{range}: {outcome}");
        }
    }
}
