//! Connects a virtual machine to the network namespace of its pod.
//!
//! The namespace routes between its `eth0` and a tap. The guest's MAC address and its broadcasts thus never reach the
//! node's bridge, whose ports, records and neighbour caches are the same as for any pod. Everything made here goes
//! away with the namespace.

mod bindings;
mod dhcp;
mod kernel;

use std::io;
use std::net::Ipv4Addr;
use std::path::Path;

pub use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};
use skerry_reconcile::kinds::Protocol;
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;

use self::bindings::Addressing;
pub use self::dhcp::Dhcp;
use crate::pods::links::Links;
use crate::pods::namespace::Namespace;
use crate::{NetlinkError, NftError, PodNetwork, PodNetworkError};

/// The tap that the hypervisor opens, with one queue.
pub const TAP: &str = "tap0";

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Guest {
    pub binding: Binding,
    pub mac: [u8; 6],
    pub hostname: String,
    pub nameservers: Vec<Ipv4Addr>,
    pub searches: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub enum Binding {
    /// The guest takes over the pod's address.
    Bridge,
    /// The guest has the second address of `range`, by default 10.0.2.0/24, behind the pod's.
    Masquerade {
        range: Option<Ipv4Net>,
        /// What is forwarded to the guest. If empty, everything is.
        ports: Vec<(Protocol, u16)>,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum GuestError {
    #[error("the guest's pod has no address of its own")]
    NotAttached,
    #[error("vmNetworkCIDR {0} must be a range of at least four unicast addresses")]
    UnusableRange(Ipv4Net),
    #[error("the guest's network {range} overlaps the cluster's {taken}: choose another vmNetworkCIDR")]
    Overlap { range: Ipv4Net, taken: Ipv4Net },
    #[error("cannot create the guest's tap through /dev/net/tun: {0}")]
    Tap(io::Error),
    #[error("cannot open the guest's DHCP server: {0}")]
    Dhcp(io::Error),
    #[error(transparent)]
    Netlink(#[from] NetlinkError),
    #[error(transparent)]
    Nft(#[from] NftError),
    #[error(transparent)]
    Pod(#[from] PodNetworkError),
}

impl PodNetwork {
    /// Gives an attached pod a [`TAP`] that the user `owner` may open.
    ///
    /// Connecting the same guest again changes nothing, and completes an attempt that was cut short.
    pub async fn connect_guest(
        &self,
        pod_uid: &str,
        netns: &Path,
        guest: &Guest,
        owner: u32,
    ) -> Result<(), GuestError> {
        let (binding, addressing) = (guest.binding.clone(), self.addressing(pod_uid, guest)?);
        let runtime = Handle::current();
        within(netns, move || bindings::set_up(&binding, addressing, owner, &runtime)).await
    }

    /// Starts the DHCP server of a guest that this server or an earlier one has connected. It touches no link.
    pub async fn serve_dhcp(&self, pod_uid: &str, netns: &Path, guest: &Guest) -> Result<Dhcp, GuestError> {
        let addressing = self.addressing(pod_uid, guest)?;
        let open = || Ok((Links::open()?.get(TAP)?.mtu, kernel::dhcp_socket(TAP).map_err(GuestError::Dhcp)?));
        let (mtu, socket) = within(netns, open).await?;
        Dhcp::start(socket, guest, addressing, mtu).map_err(GuestError::Dhcp)
    }

    fn addressing(&self, pod_uid: &str, guest: &Guest) -> Result<Addressing, GuestError> {
        Addressing::of(&guest.binding, &self.config(), self.address_of(pod_uid).ok_or(GuestError::NotAttached)?)
    }
}

async fn within<T: Send + 'static>(
    netns: &Path,
    work: impl FnOnce() -> Result<T, GuestError> + Send + 'static,
) -> Result<T, GuestError> {
    let netns = netns.to_owned();
    spawn_blocking(move || Namespace::open(&netns)?.visit(work)).await.map_err(PodNetworkError::from)?
}

/// Reads `02:00:00:00:00:01`, `02-00-00-00-00-01` or `0200.0000.0001`.
pub fn parse_mac(text: &str) -> Option<[u8; 6]> {
    let (separator, width) = [(':', 2), ('-', 2), ('.', 4)].into_iter().find(|(mark, _)| text.contains(*mark))?;
    let is_group = |group: &str| group.len() == width && group.bytes().all(|digit| digit.is_ascii_hexdigit());
    let digits = text.replace(separator, "");
    if digits.len() != 12 || !text.split(separator).all(is_group) {
        return None;
    }
    u64::from_str_radix(&digits, 16).ok()?.to_be_bytes().last_chunk().copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mac_address_has_three_spellings() {
        for text in ["de:ad:00:00:BE:af", "DE-AD-00-00-BE-AF", "dead.0000.beaf"] {
            assert_eq!(parse_mac(text), Some([0xde, 0xad, 0, 0, 0xbe, 0xaf]), "{text}");
        }
        for text in ["", "de:ad:00:00:be", "de:ad:00:00:be:af:00:00", "+e:ad:00:00:be:af", "de:ad-00:00:be:af"] {
            assert_eq!(parse_mac(text), None, "{text}");
        }
    }
}
