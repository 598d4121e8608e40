//! The standard streams that clients use: a terminal, or pipes.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::path::Path;

use rustix::fs::Mode;
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer};

use super::protocol::STDIO_SOCKET;
use crate::{Context, Error, TaskId, descriptors};

/// The end that reads, and the end that writes. A named pipe would not do for input: opening `/dev/stdin` would wait for
/// a writer after the last has gone.
pub fn pipe() -> io::Result<(OwnedFd, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    // Any user in the container may reopen its standard streams.
    rustix::fs::fchmod(&reader, Mode::from_raw_mode(0o666))?;
    Ok((reader.into(), writer.into()))
}

/// Makes the standard streams of a command, and sends their other ends to the server.
pub fn hand_over_pipes(dir: &Path) -> Result<[OwnedFd; 3], Error> {
    let pipe = || pipe().context("create a pipe for", dir);
    let ((stdin, input), (output, stdout), (errors, stderr)) = (pipe()?, pipe()?, pipe()?);
    descriptors::post(&dir.join(STDIO_SOCKET), &[input.as_fd(), output.as_fd(), errors.as_fd()])?;
    Ok([stdin, stdout, stderr])
}

/// Where the OCI runtime leaves a container's terminal.
pub struct TerminalSocket(UnixListener);

impl TerminalSocket {
    pub fn listen(dir: &Path) -> Result<Self, Error> {
        let path = dir.join(STDIO_SOCKET);
        let listener = UnixListener::bind(&path).context("listen at", &path)?;
        listener.set_nonblocking(true).context("listen at", &path)?;
        Ok(Self(listener))
    }

    /// Call it once the runtime has ended.
    pub fn collect(self) -> io::Result<OwnedFd> {
        descriptors::receive(self.0.accept()?.0)?.1.pop().ok_or_else(|| io::Error::other("no terminal arrived"))
    }
}

/// What the supervisor keeps open so that a container's input does not end between clients.
pub struct Console {
    /// A terminal's master, or the end of a pipe that writes.
    pub handle: File,
    /// While the terminal's other side is open, the master reports no end, which `poll` would repeat for ever.
    peer: Option<OwnedFd>,
}

impl Console {
    pub fn new(handle: OwnedFd) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&handle, true)?;
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let peer = rustix::termios::isatty(&handle).then(|| ioctl_tiocgptpeer(&handle, flags)).transpose()?;
        Ok(Self { handle: handle.into(), peer })
    }

    pub fn terminal(&self) -> Option<&File> {
        self.peer.is_some().then_some(&self.handle)
    }
}

/// Puts consoles in a socket's queue, where they outlast the replacement of this program.
pub fn bequeath<'a>(consoles: impl Iterator<Item = (&'a TaskId, &'a Console)>) -> io::Result<OwnedFd> {
    let (ours, theirs) = UnixDatagram::pair()?;
    // The default has room for a few hundred.
    let _ = rustix::net::sockopt::set_socket_send_buffer_size_force(&ours, 16 << 20);
    for (id, console) in consoles {
        descriptors::send(&ours, id.as_str(), &[console.handle.as_fd()]).unwrap_or_else(|error| super::report(&error));
    }
    Ok(theirs.into())
}

/// Takes what [`bequeath`] left in `socket`, which for a first supervisor is no socket at all.
pub fn inherit(socket: impl AsFd) -> HashMap<TaskId, Console> {
    let messages = std::iter::from_fn(|| descriptors::receive(&socket).ok());
    messages.filter_map(|(id, mut fds)| Some((id.into(), Console::new(fds.pop()?).ok()?))).collect()
}
