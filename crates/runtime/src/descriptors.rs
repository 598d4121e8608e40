//! Hands open files from one process to another. OCI runtimes deliver a terminal this way, and the supervisor does the
//! same with pipes.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use tokio::io::Interest;
use tokio::net::UnixListener;

use crate::files::Alias;
use crate::{Context, Error};

const SPACE: usize = rustix::cmsg_space!(ScmRights(3));

/// Never blocks. The label must not be empty, since descriptors travel only with data.
pub fn send(socket: impl AsFd, label: &str, fds: &[BorrowedFd]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(fds));
    let flags = SendFlags::DONTWAIT | SendFlags::NOSIGNAL;
    rustix::net::sendmsg(socket, &[IoSlice::new(label.as_bytes())], &mut control, flags)?;
    Ok(())
}

/// Never blocks. Returns the label and the descriptors of one message.
pub fn receive(socket: impl AsFd) -> io::Result<(String, Vec<OwnedFd>)> {
    let (mut label, mut space) = ([0; 256], [MaybeUninit::uninit(); SPACE]);
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
    let length = rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut label)], &mut control, flags)?.bytes;
    if length == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let mut fds = Vec::new();
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(rights) = message {
            fds.extend(rights);
        }
    }
    Ok((String::from_utf8_lossy(&label[..length]).into_owned(), fds))
}

/// Sends descriptors to the [`Mailbox`] at `path`.
pub fn post(path: &Path, fds: &[BorrowedFd]) -> Result<(), Error> {
    let socket = std::os::unix::net::UnixStream::connect(path).context("connect to", path)?;
    send(socket, "stdio", fds).context("write to", path)
}

/// A socket at which the server awaits descriptors.
pub struct Mailbox {
    listener: UnixListener,
    path: PathBuf,
}

impl Mailbox {
    pub fn open(dir: &Path, name: &str) -> Result<Self, Error> {
        let (alias, path) = (Alias::of(dir)?, dir.join(name));
        Ok(Self { listener: UnixListener::bind(format!("{alias}/{name}")).context("listen at", &path)?, path })
    }

    pub async fn collect(self) -> Result<Vec<OwnedFd>, Error> {
        let (socket, _) = self.listener.accept().await.context("accept at", &self.path)?;
        let (_, fds) = socket.async_io(Interest::READABLE, || receive(&socket)).await.context("read", &self.path)?;
        Ok(fds)
    }
}

impl Drop for Mailbox {
    fn drop(&mut self) {
        // If it stays, it goes with the task's directory.
        let _ = std::fs::remove_file(&self.path);
    }
}
