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
    /// Gives an attached pod a [`TAP`] that the user `owner` may open, and starts the guest's DHCP server.
    ///
    /// Connecting the same guest again changes nothing, and completes an attempt that was cut short.
    pub async fn connect_guest(
        &self,
        pod_uid: &str,
        netns: &Path,
        guest: &Guest,
        owner: u32,
    ) -> Result<Dhcp, GuestError> {
        let (addressing, binding, runtime) =
            (self.addressing(pod_uid, guest)?, guest.binding.clone(), Handle::current());
        serve_after(netns, guest, addressing, move |links| {
            bindings::set_up(links, &binding, addressing, owner, &runtime)
        })
        .await
    }

    /// Starts the DHCP server of a guest that an earlier server connected, and touches no link.
    pub async fn resume_guest(&self, pod_uid: &str, netns: &Path, guest: &Guest) -> Result<Dhcp, GuestError> {
        serve_after(netns, guest, self.addressing(pod_uid, guest)?, |_| Ok(())).await
    }

    fn addressing(&self, pod_uid: &str, guest: &Guest) -> Result<Addressing, GuestError> {
        Addressing::of(&guest.binding, &self.config(), self.address_of(pod_uid).ok_or(GuestError::NotAttached)?)
    }
}

/// Runs `prepare` in the namespace, and then starts the DHCP server there.
async fn serve_after(
    netns: &Path,
    guest: &Guest,
    addressing: Addressing,
    prepare: impl FnOnce(&Links) -> Result<(), GuestError> + Send + 'static,
) -> Result<Dhcp, GuestError> {
    let netns = netns.to_owned();
    let open = move || {
        let links = Links::open()?;
        prepare(&links)?;
        Ok::<_, GuestError>((links.get(TAP)?.mtu, kernel::dhcp_socket(TAP).map_err(GuestError::Dhcp)?))
    };
    let opened = spawn_blocking(move || Namespace::open(&netns)?.visit(open)).await;
    let (mtu, socket) = opened.map_err(PodNetworkError::from)??;
    Dhcp::start(socket, guest, addressing, mtu).map_err(GuestError::Dhcp)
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
