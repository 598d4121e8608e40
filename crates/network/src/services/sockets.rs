//! Asks the kernel which addresses and ports are the machine's own, by trying to bind them.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, UdpSocket};

use skerry_reconcile::kinds::Protocol;
use tokio::net::TcpSocket;

use super::claims::{Claim, Obstacle, Purpose};
use super::frontend::Frontend;
use crate::Config;

/// A rule comes before any socket, so a Service on port 22 would otherwise lock the administrator out.
pub(super) fn obstacle(claim: &Claim, config: &Config) -> Option<Obstacle> {
    let ip = claim.frontend.address.ip();
    if config.service_cidr.contains(ip) || config.cluster_cidr.contains(ip) && *ip != config.gateway() {
        return Some(Obstacle::ClusterAddress);
    }
    match try_bind(claim.frontend).err()?.kind() {
        ErrorKind::AddrInUse => Some(Obstacle::Listener),
        ErrorKind::AddrNotAvailable if claim.purpose == Purpose::HostPort => Some(Obstacle::NotLocal),
        _ => None,
    }
}

pub(super) fn is_local(ip: Ipv4Addr) -> bool {
    UdpSocket::bind((ip, 0)).is_ok()
}

fn try_bind(Frontend { address, protocol }: Frontend) -> io::Result<()> {
    match protocol {
        Protocol::Tcp => {
            // With this, only a listener is in the way, and not a connection that is closing.
            let socket = TcpSocket::new_v4()?;
            socket.set_reuseaddr(true)?;
            socket.bind(address.into())
        }
        Protocol::Udp => UdpSocket::bind(address).map(drop),
        // Opening an SCTP socket would load a kernel module, so this checks only the address.
        Protocol::Sctp => UdpSocket::bind((*address.ip(), 0)).map(drop),
    }
}
