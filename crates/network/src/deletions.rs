//! Notices when another program deletes nftables tables, as reloading Debian's nftables.service does.

use std::io;

use rtnetlink::packet_core::NetlinkBuffer;
use rtnetlink::sys::protocols::NETLINK_NETFILTER;
use rtnetlink::sys::{AsyncSocket, AsyncSocketExt, TokioSocket};

const NFNLGRP_NFTABLES: u32 = 7;
/// `NFNL_SUBSYS_NFTABLES` and `NFT_MSG_DELTABLE`.
const TABLE_DELETED: u16 = (10 << 8) | 2;

/// Without a socket, a deleted table comes back only with the next change to a Service.
pub(crate) struct Deletions(Option<TokioSocket>);

impl Deletions {
    pub fn subscribe() -> Self {
        Self(open().inspect_err(|error| tracing::warn!("cannot watch nftables for deleted tables: {error}")).ok())
    }

    /// Waits until a table was deleted, or may have been because events were lost.
    pub async fn next(&self) {
        let Some(socket) = &self.0 else { return std::future::pending().await };
        while socket.recv_from_full().await.is_ok_and(|(datagram, _)| !deletes_a_table(&datagram)) {}
    }
}

fn open() -> io::Result<TokioSocket> {
    let mut socket = TokioSocket::new(NETLINK_NETFILTER)?;
    socket.socket_mut().bind_auto()?;
    socket.socket_mut().add_membership(NFNLGRP_NFTABLES)?;
    Ok(socket)
}

fn deletes_a_table(mut datagram: &[u8]) -> bool {
    while let Ok(message) = NetlinkBuffer::new_checked(datagram) {
        if message.message_type() == TABLE_DELETED {
            return true;
        }
        datagram = datagram.get((message.length() as usize).next_multiple_of(4)..).unwrap_or_default();
    }
    false
}
