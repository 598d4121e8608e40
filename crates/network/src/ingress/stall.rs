//! A socket that fails when it makes no progress.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, Sleep, sleep};

/// How long a tunnel may be silent.
const TUNNEL_LIMIT: Duration = Duration::from_secs(60 * 60);

/// Lengthens a guard's limit once its socket, by then deep inside hyper, has become a tunnel.
#[derive(Clone, Default)]
pub(super) struct TunnelSwitch(Arc<AtomicBool>);

impl TunnelSwitch {
    pub fn turn_on(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Fails with `TimedOut` once nothing has moved in either direction for `limit`. A transfer of any
/// length is fine as long as it moves.
pub(super) struct StallGuard<S> {
    stream: S,
    limit: Duration,
    pub tunnel: TunnelSwitch,
    moved_at: Instant,
    /// Moved on only when it fires, so a busy socket pays for no timer updates.
    timer: Pin<Box<Sleep>>,
}

impl<S: Unpin> StallGuard<S> {
    pub fn new(stream: S, limit: Duration) -> Self {
        Self { stream, limit, tunnel: TunnelSwitch::default(), moved_at: Instant::now(), timer: Box::pin(sleep(limit)) }
    }

    fn guard<T>(&mut self, cx: &mut Context, outcome: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        if outcome.is_ready() {
            self.moved_at = Instant::now();
            return outcome;
        }
        loop {
            ready!(self.timer.as_mut().poll(cx));
            let deadline =
                self.moved_at + if self.tunnel.0.load(Ordering::Relaxed) { TUNNEL_LIMIT } else { self.limit };
            if deadline <= self.timer.deadline() {
                return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
            }
            self.timer.as_mut().reset(deadline);
        }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for StallGuard<S> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let outcome = Pin::new(&mut self.stream).poll_read(cx, buffer);
        self.guard(cx, outcome)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for StallGuard<S> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let outcome = Pin::new(&mut self.stream).poll_write(cx, bytes);
        self.guard(cx, outcome)
    }

    fn poll_write_vectored(mut self: Pin<&mut Self>, cx: &mut Context, slices: &[IoSlice]) -> Poll<io::Result<usize>> {
        let outcome = Pin::new(&mut self.stream).poll_write_vectored(cx, slices);
        self.guard(cx, outcome)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

    use super::*;

    #[tokio::test]
    async fn a_silent_peer_fails_reads_and_writes_but_waiting_data_is_delivered() {
        let (near, mut far) = duplex(1);
        let mut guarded = StallGuard::new(near, Duration::from_millis(1));
        assert_eq!(guarded.read_u8().await.unwrap_err().kind(), io::ErrorKind::TimedOut);
        far.write_u8(7).await.unwrap();
        assert_eq!(guarded.read_u8().await.unwrap(), 7);
        assert_eq!(guarded.write_all(b"too long").await.unwrap_err().kind(), io::ErrorKind::TimedOut);
    }
}
