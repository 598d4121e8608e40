//! What both transports share: a queue of things to send, and the rules for when a connection ends.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::{Notify, mpsc};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

const QUEUE_LENGTH: usize = 8;
const IDLE_TIMEOUT: Duration = Duration::from_secs(4 * 60 * 60);
/// How long a silent client may take to read the last output. Closing first could reset the connection and destroy it.
const LINGER: Duration = Duration::from_secs(30);

#[derive(Debug, PartialEq)]
pub enum Outgoing {
    Accept(u32),
    Refuse(u32),
    Data(u32, Bytes),
    Finish(u32),
    Pong(u32),
    /// Anything that the client ignores. Sending it fails if the client has gone.
    Probe,
}

/// The means to send on a connection.
#[derive(Clone)]
pub struct Link {
    pub queue: mpsc::Sender<Outgoing>,
    pub gone: CancellationToken,
    activity: Arc<Notify>,
}

impl Link {
    pub async fn send(&self, outgoing: Outgoing) {
        let _closing = self.queue.send(outgoing).await;
    }

    pub fn note_activity(&self) {
        self.activity.notify_one();
    }

    async fn quiet_for(&self, duration: Duration) {
        while timeout(duration, self.activity.notified()).await.is_ok() {}
    }

    /// Runs the two directions of a transport in the background, until the connection ends.
    pub fn drive<Read, Write>(self, read: Read, write: Write)
    where
        Read: Future<Output = io::Result<()>> + Send + 'static,
        Write: Future<Output = io::Result<()>> + Send + 'static,
    {
        tokio::spawn(async move {
            let mut read = pin!(read);
            let closed_by_us = tokio::select! {
                read = &mut read => {
                    read.unwrap_or_else(|error| tracing::debug!(%error, "a streaming connection broke"));
                    false
                }
                written = write => written.is_ok(),
                () = self.quiet_for(IDLE_TIMEOUT) => false,
            };
            self.gone.cancel();
            if closed_by_us {
                tokio::select! {
                    _ = read => {}
                    () = self.quiet_for(LINGER) => {}
                }
            }
        });
    }
}

pub struct Outbox {
    queue: mpsc::Receiver<Outgoing>,
    closing: CancellationToken,
    activity: Arc<Notify>,
}

impl Outbox {
    /// Nothing, once the [`Connection`] has been dropped and all is sent.
    pub async fn next(&mut self) -> Option<Outgoing> {
        let outgoing = tokio::select! {
            biased;
            () = self.closing.cancelled() => self.queue.try_recv().ok(),
            outgoing = self.queue.recv() => outgoing,
        };
        self.activity.notify_one();
        outgoing
    }
}

/// Dropping it closes the connection, after what has been written.
pub struct Connection {
    gone: CancellationToken,
    _close: DropGuard,
}

impl Connection {
    pub fn new() -> (Self, Link, Outbox) {
        let (sender, receiver) = mpsc::channel(QUEUE_LENGTH);
        let (gone, closing, activity) = (CancellationToken::new(), CancellationToken::new(), Arc::new(Notify::new()));
        let connection = Self { gone: gone.clone(), _close: closing.clone().drop_guard() };
        (
            connection,
            Link { queue: sender, gone, activity: activity.clone() },
            Outbox { queue: receiver, closing, activity },
        )
    }

    pub async fn gone(&self) {
        self.gone.cancelled().await;
    }
}
