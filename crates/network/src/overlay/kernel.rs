//! The VXLAN link and its routes. Everything here blocks.
//!
//! Nothing is learnt or flooded. A peer's range is routed to its gateway, whose MAC address follows from its IP
//! address, and frames for that go to the peer.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use rtnetlink::packet_core::{NLM_F_CREATE, NLM_F_EXCL, NLM_F_REPLACE};
use rtnetlink::packet_route::neighbour::{
    NeighbourAddress, NeighbourAttribute, NeighbourFlags, NeighbourMessage, NeighbourState,
};
use rtnetlink::packet_route::route::RouteMessage;
use rtnetlink::packet_route::{AddressFamily, RouteNetlinkMessage as Message};
use rtnetlink::{LinkVxlan, RouteMessageBuilder};

use super::{PORT, Peers};
use crate::PodNetworkError as Error;
use crate::config::{Config, OVERLAY};
use crate::pods::bridge::disable_ipv6;
use crate::pods::links::{Links, mac};
use crate::pods::namespace::enable;

const NETWORK_ID: u32 = 42;
/// The outer IP, UDP and VXLAN headers, and the inner one of Ethernet.
const OVERHEAD: u32 = 50;
const CREATE: u16 = NLM_F_CREATE | NLM_F_REPLACE;

pub(super) struct Overlay {
    links: Links,
    index: u32,
}

impl Overlay {
    /// Makes the link, unless one with these settings exists.
    pub fn ensure(gateway: Ipv4Addr, address: Ipv4Addr) -> Result<Self, Error> {
        let links = Links::open()?;
        let gone = || Error::Config(format!("this machine no longer has the address {address}"));
        let mtu = links.uplink(Some(address))?.ok_or_else(gone)?.mtu.saturating_sub(OVERHEAD);
        let settings = format!("{gateway} at {address}, MTU {mtu}");
        if let Some(link) = links.find(OVERLAY)?.filter(|link| link.alias == settings) {
            return Ok(Self { links, index: link.index });
        }
        links.delete(OVERLAY)?;
        let link = LinkVxlan::new(OVERLAY, NETWORK_ID).local(address).port(PORT).learning(false).address(mac(gateway));
        links.change("create the VXLAN link", Message::NewLink(link.mtu(mtu).build()), NLM_F_CREATE | NLM_F_EXCL)?;
        let index = links.get(OVERLAY)?.index;
        disable_ipv6(OVERLAY)?;
        enable(&format!("net/ipv4/conf/{OVERLAY}/route_localnet"))?;
        // What the node sends or masquerades comes from this address, so that answers take the same way.
        links.add_address(index, gateway, 32)?;
        links.set_up(OVERLAY)?;
        // The alias comes last, so a link that has one is complete.
        links.set_alias(index, &settings)?;
        Ok(Self { links, index })
    }

    pub fn remove() -> Result<(), Error> {
        Ok(Links::open()?.delete(OVERLAY)?)
    }

    pub fn lead_to(&self, peers: &Peers, known: &Peers) -> Result<(), Error> {
        for &range in known.keys().filter(|range| !peers.contains_key(range)) {
            // It may have gone with an earlier link.
            let _ = self.links.change("delete a route", Message::DelRoute(self.route(range)), 0);
        }
        for (&range, &address) in peers {
            let gateway = gateway_of(range);
            let neighbour = self.entry(AddressFamily::Inet, gateway, gateway);
            self.links.change("add a neighbour", Message::NewNeighbour(neighbour), CREATE)?;
            let mut forwarding = self.entry(AddressFamily::Bridge, gateway, address);
            forwarding.header.flags = NeighbourFlags::Own;
            self.links.change("add a VXLAN destination", Message::NewNeighbour(forwarding), CREATE)?;
            self.links.change("add a route", Message::NewRoute(self.route(range)), CREATE)?;
        }
        Ok(())
    }

    /// Pairs the MAC address of `gateway` with `destination`.
    fn entry(&self, family: AddressFamily, gateway: Ipv4Addr, destination: Ipv4Addr) -> NeighbourMessage {
        let mut entry = NeighbourMessage::default();
        (entry.header.family, entry.header.ifindex, entry.header.state) =
            (family, self.index, NeighbourState::Permanent);
        entry.attributes = vec![
            NeighbourAttribute::Destination(NeighbourAddress::Inet(destination)),
            NeighbourAttribute::LinkLayerAddress(mac(gateway)),
        ];
        entry
    }

    fn route(&self, range: Ipv4Net) -> RouteMessage {
        let route = RouteMessageBuilder::<Ipv4Addr>::new().destination_prefix(range.network(), range.prefix_len());
        route.gateway(gateway_of(range)).output_interface(self.index).onlink().build()
    }
}

fn gateway_of(pod_cidr: Ipv4Net) -> Ipv4Addr {
    Config { pod_cidr, ..Config::default() }.gateway()
}
