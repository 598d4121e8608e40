//! Blocking netlink requests.
//!
//! The kernel does a request's work inside `send`, and deleting a link takes tens of milliseconds,
//! so an asynchronous socket would stall the runtime. Callers use blocking threads.

use std::io;

use rtnetlink::packet_core::{
    NLM_F_ACK, NLM_F_REQUEST, NetlinkDeserializable, NetlinkHeader, NetlinkMessage, NetlinkPayload, NetlinkSerializable,
};
use rtnetlink::sys::{Socket, SocketAddr};
use rustix::io::Errno;

/// The kernel fills no datagram of a dump beyond this.
const DATAGRAM_SIZE: usize = 32 * 1024;

/// A request that the kernel refused.
#[derive(Debug, thiserror::Error)]
#[error("cannot {operation}: {cause}{}", self.hint())]
pub struct NetlinkError {
    operation: &'static str,
    cause: io::Error,
}

impl NetlinkError {
    pub(crate) fn new(operation: &'static str, cause: impl Into<io::Error>) -> Self {
        Self { operation, cause: cause.into() }
    }

    pub(crate) fn is(&self, errno: Errno) -> bool {
        Errno::from_io_error(&self.cause) == Some(errno)
    }

    fn hint(&self) -> &'static str {
        if self.is(Errno::OPNOTSUPP) {
            "; the kernel needs the modules bridge, veth, vxlan and nf_conntrack_netlink"
        } else {
            ""
        }
    }
}

/// A socket that stays in the network namespace of the thread that opened it.
pub(crate) struct Netlink(Socket);

impl Netlink {
    pub fn open(protocol: isize) -> Result<Self, NetlinkError> {
        let socket = Socket::new(protocol).and_then(|socket| socket.connect(&SocketAddr::new(0, 0)).map(|()| socket));
        socket.map(Self).map_err(|cause| NetlinkError::new("open a netlink socket", cause))
    }

    /// Sends `message`, and passes each answer to `on_answer` until the kernel has finished.
    pub fn request<M: NetlinkSerializable + NetlinkDeserializable>(
        &self,
        operation: &'static str,
        message: M,
        flags: u16,
        on_answer: impl FnMut(M),
    ) -> Result<(), NetlinkError> {
        self.send(message, flags).and_then(|()| self.receive(on_answer)).map_err(|e| NetlinkError::new(operation, e))
    }

    fn send<M: NetlinkSerializable>(&self, message: M, flags: u16) -> io::Result<()> {
        let mut packet = NetlinkMessage::new(NetlinkHeader::default(), NetlinkPayload::InnerMessage(message));
        packet.header.flags = NLM_F_REQUEST | NLM_F_ACK | flags;
        packet.finalize();
        let mut bytes = vec![0; packet.buffer_len()];
        packet.serialize(&mut bytes);
        self.0.send(&bytes, 0).map(drop)
    }

    fn receive<M: NetlinkDeserializable>(&self, mut on_answer: impl FnMut(M)) -> io::Result<()> {
        let mut datagram = Vec::with_capacity(DATAGRAM_SIZE);
        loop {
            datagram.clear();
            self.0.recv(&mut datagram, 0)?;
            let mut rest = datagram.as_slice();
            while !rest.is_empty() {
                let packet = NetlinkMessage::<M>::deserialize(rest).map_err(io::Error::other)?;
                rest = rest.get((packet.header.length as usize).next_multiple_of(4)..).unwrap_or_default();
                match packet.payload {
                    NetlinkPayload::InnerMessage(answer) => on_answer(answer),
                    NetlinkPayload::Error(error) if error.code.is_some() => return Err(error.to_io()),
                    NetlinkPayload::Done(done) if done.code < 0 => {
                        return Err(io::Error::from_raw_os_error(-done.code));
                    }
                    NetlinkPayload::Error(_) | NetlinkPayload::Done(_) => return Ok(()),
                    _ => {}
                }
            }
        }
    }
}
