//! The server's ends of a process's standard streams, which are pipes or a terminal.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::time::Duration;

use rustix::termios::{Winsize, tcsetwinsize};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::sync::watch;
use tokio::time::Instant;

const READ_SIZE: usize = 32 * 1024;
/// For how long children that outlive a process may still add to its output.
const AFTERMATH: Duration = Duration::from_secs(2);
/// The largest pipe that an unprivileged process can ask for.
const LARGEST_PIPE: usize = 1 << 20;

#[allow(unsafe_code)]
fn register(fd: OwnedFd, interest: Interest) -> io::Result<AsyncFd<File>> {
    rustix::io::ioctl_fionbio(&fd, true)?;
    // SAFETY: the file owns its descriptor, and is only ever borrowed immutably, so nothing closes or replaces it.
    Ok(unsafe { AsyncFd::register_with_interest(fd.into(), interest) }?)
}

/// Dropping it ends the input of a pipe that has no other writer.
pub struct Input(AsyncFd<File>);

impl Input {
    pub(crate) fn new(fd: OwnedFd) -> io::Result<Self> {
        register(fd, Interest::WRITABLE).map(Self)
    }

    pub async fn write(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let mut guard = self.0.writable().await?;
            // A terminal that nobody reads any more is for ever ready, and for ever full.
            if guard.ready().is_write_closed() {
                return Err(ErrorKind::BrokenPipe.into());
            }
            if let Ok(written) = guard.try_io(|file| file.get_ref().write(bytes)) {
                bytes = &bytes[written?..];
            }
        }
        Ok(())
    }
}

pub struct Output {
    file: AsyncFd<File>,
    /// Closes when the process has ended.
    news: watch::Receiver<()>,
    ended_at: Option<Instant>,
    read_late: usize,
}

impl Output {
    pub(crate) fn new(fd: OwnedFd, news: watch::Receiver<()>) -> io::Result<Self> {
        Ok(Self { file: register(fd, Interest::READABLE)?, news, ended_at: None, read_late: 0 })
    }

    /// The next piece. All that the process wrote arrives, but a daemon that it left behind cannot put off the end.
    pub async fn next(&mut self) -> Option<Vec<u8>> {
        let Self { file, news, ended_at, read_late } = self;
        let aftermath = async {
            while news.changed().await.is_ok() {}
            tokio::time::sleep_until(*ended_at.get_or_insert_with(Instant::now) + AFTERMATH).await;
        };
        // A terminal reports its end as an error.
        let piece = tokio::select! {
            biased;
            () = aftermath => {
                let piece = read(file.get_ref()).ok().filter(|_| *read_late < LARGEST_PIPE)?;
                *read_late += piece.len();
                piece
            }
            piece = file.async_io(Interest::READABLE, read) => piece.ok()?,
        };
        (!piece.is_empty()).then_some(piece)
    }
}

fn read(mut file: &File) -> io::Result<Vec<u8>> {
    let mut buffer = [0; READ_SIZE];
    let count = file.read(&mut buffer)?;
    Ok(buffer[..count].to_vec())
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TerminalSize {
    pub columns: u16,
    pub rows: u16,
}

pub struct Terminal(pub(crate) OwnedFd);

impl Terminal {
    pub fn resize(&self, size: TerminalSize) {
        // This fails only for a terminal that has been hung up.
        let _ = tcsetwinsize(&self.0, Winsize { ws_row: size.rows, ws_col: size.columns, ws_xpixel: 0, ws_ypixel: 0 });
    }
}
