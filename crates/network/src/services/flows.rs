//! Forgets UDP flows to endpoints that are gone.
//!
//! Conntrack keeps translating a flow for as long as its client sends. TCP ends by itself, but a UDP
//! client that keeps its socket would be sent to a deleted pod for ever.

use std::net::{IpAddr, Ipv4Addr, SocketAddrV4};

use netlink_packet_netfilter::conntrack::{self, ConntrackAttribute, ConntrackMessage, IPTuple, ProtoTuple, Tuple};
use netlink_packet_netfilter::{NetfilterHeader, NetfilterMessage, NetfilterMessageInner, NetfilterProtoFamily};
use rtnetlink::packet_core::NLM_F_DUMP;
use rtnetlink::sys::protocols::NETLINK_NETFILTER;
use rustix::io::Errno;
use skerry_reconcile::kinds::Protocol;

use super::frontend::Frontend;
use super::rules::Changes;
use super::sockets::is_local;
use crate::netlink::{Netlink, NetlinkError};

/// Deletes the UDP flows to any of the changed frontends that lead elsewhere than to its backends. Blocks.
pub(super) fn forget_stale(changes: &Changes) -> Result<(), NetlinkError> {
    let netlink = Netlink::open(NETLINK_NETFILTER)?;
    let mut stale = Vec::new();
    netlink.request("list tracked flows", message(ConntrackMessage::Get(Vec::new())), NLM_F_DUMP, |answer| {
        if let NetfilterMessageInner::Conntrack(ConntrackMessage::New(flow)) = answer.inner {
            stale.extend(original_if_stale(flow, changes));
        }
    })?;
    for original in stale {
        let delete = ConntrackMessage::Delete(vec![ConntrackAttribute::CtaTupleOrig(original)]);
        match netlink.request("delete a tracked flow", message(delete), 0, drop) {
            Err(error) if error.is(Errno::NOENT) => {}
            result => result?,
        }
    }
    Ok(())
}

fn message(inner: ConntrackMessage) -> NetfilterMessage {
    NetfilterMessage::new(NetfilterHeader::new(NetfilterProtoFamily::IPv4, 0, 0), inner)
}

fn original_if_stale(flow: Vec<ConntrackAttribute>, changes: &Changes) -> Option<Vec<Tuple>> {
    let (mut original, mut reply) = (Vec::new(), Vec::new());
    for attribute in flow {
        match attribute {
            ConntrackAttribute::CtaTupleOrig(tuple) => original = tuple,
            ConntrackAttribute::CtaTupleReply(tuple) => reply = tuple,
            _ => {}
        }
    }
    let ((_, address), (backend, _)) = (udp_ends(&original)?, udp_ends(&reply)?);
    let changed = |ip| changes.frontends.get(&Frontend::new(ip, address.port(), Protocol::Udp));
    let target =
        changed(*address.ip()).or_else(|| changed(Ipv4Addr::UNSPECIFIED).filter(|_| is_local(*address.ip())))?;
    target.iter().flat_map(|target| target.reachable()).all(|kept| kept != backend).then_some(original)
}

/// The source and destination of a UDP tuple.
fn udp_ends(tuple: &[Tuple]) -> Option<(SocketAddrV4, SocketAddrV4)> {
    use ProtoTuple::{DestinationPort, SourcePort};
    let [Tuple::Ip(ips), Tuple::Proto(ports), ..] = tuple else { return None };
    match (ips.as_slice(), ports.as_slice()) {
        (
            [IPTuple::SourceAddress(IpAddr::V4(from)), IPTuple::DestinationAddress(IpAddr::V4(to))],
            [ProtoTuple::Protocol(conntrack::Protocol::Udp), SourcePort(from_port), DestinationPort(to_port)],
        ) => Some((SocketAddrV4::new(*from, *from_port), SocketAddrV4::new(*to, *to_port))),
        _ => None,
    }
}
