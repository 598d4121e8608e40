//! Interfaces, and the networks that they join.

use ipnet::Ipv4Net;
use skerry_schema::names;

use crate::formats::ensure;
use crate::toolkit::{Field, Json, Seen};
use crate::virt::defaults::BINDINGS;

pub const INTERFACE_MODELS: &[&str] = &["e1000", "e1000e", "igb", "ne2k_pci", "pcnet", "rtl8139", "virtio"];

pub fn check(spec: Field) {
    let (networks, interfaces) = (spec.field("networks"), spec.field("domain.devices.interfaces"));
    check_pairing(networks, interfaces);
    check_pairing(interfaces, networks);
    for network in networks.items() {
        if network.count_set(&["pod", "multus", "resourceClaim"]) != 1 {
            network.missing("must have exactly one type, such as pod");
        }
        network.field("pod.vmNetworkCIDR").format(guest_subnet);
    }
    for extra in networks.items().filter(|network| network.value.has("pod")).skip(1) {
        extra.field("pod").forbidden("only one network may be the pod network");
    }
    interfaces.items().for_each(check_interface);
}

/// Each of `own` needs a name that is unique, and that one of `others` has.
fn check_pairing(own: Field, others: Field) {
    let partners: Seen<&str> = others.items().map(|other| other.value.text("name")).collect();
    let mut seen = Seen::new();
    for item in own.items() {
        let name = item.field("name").required().unique(&mut seen);
        if name.is_set() && !partners.contains(name.str()) {
            name.invalid("interfaces and networks must pair by name");
        }
    }
}

fn check_interface(interface: Field) {
    if interface.count_set(BINDINGS) > 1 {
        interface.forbidden("may have only one binding");
    }
    interface.field("model").one_of(INTERFACE_MODELS);
    interface.field("macAddress").format(mac_address);
    let mut seen = Seen::new();
    interface.each("ports", |port| {
        port.field("name").unique(&mut seen).format(names::port_name);
        port.field("port").required().port();
        port.field("protocol").one_of(&["TCP", "UDP"]);
    });
}

fn mac_address(text: &str) -> Result<(), String> {
    let is_octet = |part: &str| part.len() == 2 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    let octet = |part| u8::from_str_radix(part, 16).ok().filter(|_| is_octet(part));
    let octets: Vec<u8> = text.split([':', '-']).map(octet).collect::<Option<_>>().unwrap_or_default();
    ensure(octets.len() == 6, "must be a MAC address, such as 02:00:00:12:34:56")?;
    ensure(octets[0] & 1 == 0 && octets != [0; 6], "must be a unicast address")
}

fn guest_subnet(text: &str) -> Result<(), String> {
    let has_room = text.parse::<Ipv4Net>().is_ok_and(|subnet| subnet.prefix_len() <= 30);
    ensure(has_room, "must be an IPv4 subnet with room for a gateway and a guest, such as 10.0.2.0/24")
}
