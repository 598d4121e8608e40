//! The fixed part of Skerry's nftables table.

use crate::config::{BRIDGE, Config};

pub(crate) const FAMILY: &str = "ip";
pub(crate) const NAME: &str = "skerry";
/// Sends `address . protocol . port` to the chain of that Service port.
pub(crate) const SERVICE_MAP: &str = "service-ports";

/// A script that creates the hooks or replaces their rules, and leaves existing Service ports in force.
pub(crate) fn skeleton(config: &Config) -> String {
    let Config { pod_cidr, cluster_cidr, service_cidr } = config;
    let table = format!("{FAMILY} {NAME}");
    // nft cannot compare two fields of a packet, so a set lists each pod address paired with itself.
    let hairpins: Vec<_> = config.pod_addresses().map(|address| format!("{address} . {address}")).collect();
    let hairpins = hairpins.join(", ");
    format!(
        "add table {table}
add map {table} {SERVICE_MAP} {{ type ipv4_addr . inet_proto . inet_service : verdict; }}
add set {table} hairpins {{ type ipv4_addr . ipv4_addr; }}
add element {table} hairpins {{ {hairpins} }}

add chain {table} refuse
flush chain {table} refuse
add rule {table} refuse meta l4proto tcp reject with tcp reset
add rule {table} refuse reject

add chain {table} services
flush chain {table} services
add rule {table} services ip daddr . meta l4proto . th dport vmap @{SERVICE_MAP}
add rule {table} services goto refuse

add chain {table} prerouting {{ type nat hook prerouting priority -100; }}
flush chain {table} prerouting
add rule {table} prerouting ip daddr {service_cidr} goto services

add chain {table} output {{ type nat hook output priority -100; }}
flush chain {table} output
add rule {table} output ip daddr {service_cidr} goto services

add chain {table} postrouting {{ type nat hook postrouting priority 100; }}
flush chain {table} postrouting
add rule {table} postrouting oifname lo return
add rule {table} postrouting ip saddr . ip daddr @hairpins ct status dnat masquerade
add rule {table} postrouting ip saddr != {cluster_cidr} ct original ip daddr {service_cidr} masquerade fully-random
add rule {table} postrouting ip daddr {cluster_cidr} return
add rule {table} postrouting ip saddr {pod_cidr} oifname != {BRIDGE} masquerade fully-random
"
    )
}
