//! A DHCP server with one lease, for one guest. It keeps no state.

mod wire;

use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

use hickory_proto::rr::Name;
use hickory_proto::serialize::binary::{BinEncodable, BinEncoder};
use tokio::net::UdpSocket;
use tokio_util::task::AbortOnDropHandle;

use self::wire::{Reply, Request, code, kind};
use super::Guest;
use super::bindings::Addressing;

pub(super) const SERVER_PORT: u16 = 67;
const CLIENT_PORT: u16 = 68;
/// A lease that never ends cannot run out while the server is stopped.
const FOR_EVER: u32 = u32::MAX;
/// The rest after each message, so that a guest cannot spend the server's CPU.
const PAUSE: Duration = Duration::from_millis(5);
const LONGEST_REQUEST: usize = 1500;

/// A running DHCP server, which holds on to its pod's network namespace. Dropping it stops it.
#[derive(Debug)]
#[must_use]
pub struct Dhcp {
    _task: AbortOnDropHandle<()>,
}

impl Dhcp {
    pub(super) fn start(
        socket: std::net::UdpSocket,
        guest: &Guest,
        addressing: Addressing,
        mtu: u32,
    ) -> io::Result<Self> {
        let lease = Lease { guest: guest.clone(), addressing, mtu: mtu.try_into().unwrap_or(u16::MAX) };
        Ok(Self { _task: AbortOnDropHandle::new(tokio::spawn(serve(UdpSocket::from_std(socket)?, lease))) })
    }
}

async fn serve(socket: UdpSocket, lease: Lease) {
    let mut buffer = [0; LONGEST_REQUEST];
    loop {
        if let Ok(length) = socket.recv(&mut buffer).await
            && let Some((reply, receiver)) = lease.answer(&buffer[..length])
            && let Err(error) = socket.send_to(&reply, (receiver, CLIENT_PORT)).await
        {
            tracing::debug!(%error, pod = %lease.addressing.pod, "cannot answer a guest's DHCP request");
        }
        tokio::time::sleep(PAUSE).await;
    }
}

struct Lease {
    guest: Guest,
    addressing: Addressing,
    mtu: u16,
}

impl Lease {
    /// The reply to a message, if it gets one, and where to send it.
    fn answer(&self, message: &[u8]) -> Option<(Vec<u8>, Ipv4Addr)> {
        let (address, server) = (self.addressing.guest.addr(), self.addressing.tap.addr());
        let request = Request::parse(message).filter(|request| request.mac == self.guest.mac)?;
        let (kind, granted) = match request.kind {
            kind::DISCOVER => (kind::OFFER, Some(address)),
            kind::REQUEST if request.server.is_some_and(|chosen| chosen != server) => return None,
            kind::REQUEST if request.requested.or(request.current) == Some(address) => (kind::ACK, Some(address)),
            kind::REQUEST => (kind::NAK, None),
            kind::INFORM => (kind::ACK, None),
            _ => return None,
        };
        let mut reply = request.reply(kind, granted.unwrap_or(Ipv4Addr::UNSPECIFIED));
        reply.add(code::SERVER, &server.octets());
        if granted.is_some() {
            reply.add(code::LEASE_TIME, &FOR_EVER.to_be_bytes());
        }
        if kind != kind::NAK {
            self.add_settings(&mut reply);
        }
        // A client without its address answers no ARP request. RFC 2131 then allows a broadcast, whatever its flag.
        let receiver = request.current.filter(|&current| current == address && kind == kind::ACK);
        Some((reply.finish(), receiver.unwrap_or(Ipv4Addr::BROADCAST)))
    }

    fn add_settings(&self, reply: &mut Reply) {
        let Guest { hostname, nameservers, searches, .. } = &self.guest;
        reply.add(code::MASK, &self.addressing.guest.netmask().octets());
        reply.add(code::ROUTER, &self.addressing.router.octets());
        reply.add(code::MTU, &self.mtu.to_be_bytes());
        reply.add(code::NAMESERVERS, &nameservers.iter().flat_map(Ipv4Addr::octets).collect::<Vec<_>>());
        reply.add(code::HOSTNAME, hostname.as_bytes());
        reply.add(code::SEARCHES, &search_list(searches, reply.room()));
        // Clients that know no search list search this domain.
        reply.add(code::DOMAIN, searches.first().map_or(&[], |domain| domain.as_bytes()));
    }
}

/// As many of the first `domains` as fit in `room` bytes, compressed as in DNS (RFC 3397).
fn search_list(domains: &[String], room: usize) -> Vec<u8> {
    let labels = domains.iter().map(|domain| domain.split_terminator('.').map(str::as_bytes));
    let (mut list, mut fitting) = (Vec::new(), 0);
    let mut encoder = BinEncoder::new(&mut list);
    for name in labels.filter_map(|labels| Name::from_labels(labels).ok()) {
        if name.emit(&mut encoder).is_err() || encoder.len() > room {
            break;
        }
        fitting = encoder.len();
    }
    list.truncate(fitting);
    list
}

#[cfg(test)]
mod tests;
