//! The supervisor's end of the socket. It never blocks, so a stalled server cannot stall containers' output.

use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags};

use super::protocol::{self, Event, Request};

pub struct Connection {
    stream: UnixStream,
    incoming: Vec<u8>,
    outgoing: Vec<u8>,
    closed: bool,
}

impl Connection {
    pub fn new(stream: UnixStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        Ok(Self { stream, incoming: Vec::new(), outgoing: Vec::new(), closed: false })
    }

    pub fn interest(&self) -> PollFd<'_> {
        let write = if self.outgoing.is_empty() { PollFlags::empty() } else { PollFlags::OUT };
        PollFd::new(&self.stream, PollFlags::IN | write)
    }

    pub fn is_closed(&self) -> bool {
        self.closed
    }

    pub fn receive(&mut self) -> Vec<Request> {
        self.closed |= !self.stream.read_to_end(&mut self.incoming).is_err_and(|e| e.kind() == ErrorKind::WouldBlock);
        let complete = memchr::memrchr(b'\n', &self.incoming).map_or(0, |newline| newline + 1);
        let lines: Vec<u8> = self.incoming.drain(..complete).collect();
        let requests = lines.split_inclusive(|byte| *byte == b'\n').map(serde_json::from_slice);
        requests.filter_map(|request| request.inspect_err(|error| super::report(error)).ok()).collect()
    }

    pub fn send(&mut self, event: &Event) {
        self.outgoing.extend(protocol::encode(event).unwrap_or_default());
    }

    /// Writes what fits. A broken connection shows when it is next read.
    pub fn flush(&mut self) {
        if !self.outgoing.is_empty()
            && let Ok(written) = self.stream.write(&self.outgoing)
        {
            self.outgoing.drain(..written);
        }
    }

    pub fn duplicate(&self) -> io::Result<UnixStream> {
        self.stream.try_clone()
    }
}
