//! One of the streams on a connection.

use std::sync::{Arc, Weak};
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::connection::{Link, Outgoing};

const QUEUE_LENGTH: usize = 4;
pub(crate) const PIECE_SIZE: usize = 32 * 1024;
const PROBE_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
#[error("the client has closed the stream")]
pub struct Closed;

/// Once it is dropped, what the client sends on its stream is discarded.
pub struct Reader(mpsc::Receiver<Bytes>);

impl Reader {
    /// The next piece, or nothing once the client has finished or gone.
    pub async fn next(&mut self) -> Option<Bytes> {
        self.0.recv().await
    }
}

pub struct Writer {
    id: u32,
    queue: mpsc::Sender<Outgoing>,
    closed: Arc<CancellationToken>,
}

impl Writer {
    /// Waits while the client is behind.
    pub async fn send(&self, bytes: impl Into<Bytes>) -> Result<(), Closed> {
        self.enqueue(Outgoing::Data(self.id, bytes.into())).await
    }

    pub(crate) async fn finish(&self) {
        let _closed = self.enqueue(Outgoing::Finish(self.id)).await;
    }

    pub(crate) async fn closed(&self) {
        self.closed.cancelled().await;
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.closed.is_cancelled()
    }

    async fn enqueue(&self, outgoing: Outgoing) -> Result<(), Closed> {
        self.closed.run_until_cancelled(self.queue.send(outgoing)).await.and_then(Result::ok).ok_or(Closed)
    }
}

pub(crate) struct Stream {
    pub reader: Reader,
    pub writer: Writer,
}

impl Stream {
    pub fn open(id: u32, link: &Link) -> (Self, Inlet) {
        let (sender, receiver) = mpsc::channel(QUEUE_LENGTH);
        let closed = Arc::new(link.gone.child_token());
        let inlet = Inlet { reader: Some(sender), writer: Arc::downgrade(&closed) };
        (Self { reader: Reader(receiver), writer: Writer { id, queue: link.queue.clone(), closed } }, inlet)
    }
}

/// The transport's end of a stream.
pub(crate) struct Inlet {
    reader: Option<mpsc::Sender<Bytes>>,
    writer: Weak<CancellationToken>,
}

impl Inlet {
    /// Waits for room. The end of the connection cannot be read meanwhile, so probes find out whether the client has gone.
    pub async fn deliver(&self, mut bytes: Bytes, link: &Link) {
        let Some(reader) = &self.reader else { return };
        while !bytes.is_empty() {
            match timeout(PROBE_INTERVAL, reader.reserve()).await {
                Ok(Ok(room)) => room.send(bytes.split_to(bytes.len().min(PIECE_SIZE))),
                Ok(Err(_dropped)) => return,
                Err(_stalled) => drop(link.queue.try_send(Outgoing::Probe)),
            }
        }
    }

    pub fn finish(&mut self) {
        self.reader = None;
    }

    pub fn reset(self) {
        self.writer.upgrade().inspect(|closed| closed.cancel());
    }

    pub fn is_in_use(&self) -> bool {
        self.writer.strong_count() > 0 || self.reader.as_ref().is_some_and(|reader| !reader.is_closed())
    }
}
