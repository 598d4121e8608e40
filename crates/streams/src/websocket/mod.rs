//! WebSocket, as one stream of bytes or as Kubernetes's numbered channels.

pub(crate) mod channels;

use std::future::ready;
use std::io;

use bytes::Bytes;
use futures::{SinkExt, StreamExt, TryStreamExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_util::io::{CopyToBytes, SinkWriter, StreamReader};

use crate::stream::PIECE_SIZE;

/// Client libraries send a whole file as one message.
const MESSAGE_LIMIT: usize = 32 << 20;

/// An upgraded connection.
pub trait Socket: AsyncRead + AsyncWrite + Send + Unpin + 'static {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin + 'static> Socket for S {}

async fn open<S: Socket>(socket: S) -> WebSocketStream<S> {
    let limit = Some(MESSAGE_LIMIT);
    let config = WebSocketConfig::default().read_buffer_size(PIECE_SIZE).max_message_size(limit).max_frame_size(limit);
    WebSocketStream::from_raw_socket(socket, Role::Server, Some(config)).await
}

fn payload(message: Message) -> Option<Bytes> {
    (message.is_binary() || message.is_text()).then(|| message.into_data())
}

/// Carries plain bytes in binary messages, whose boundaries mean nothing.
pub async fn tunnel(socket: impl Socket) -> impl Socket {
    let (sink, messages) = open(socket).await.split();
    let pieces = messages.map_err(io::Error::other).try_filter_map(|message| ready(Ok(payload(message))));
    let sink = sink.sink_map_err(io::Error::other).with(|bytes: Bytes| ready(io::Result::Ok(Message::Binary(bytes))));
    tokio::io::join(StreamReader::new(pieces), SinkWriter::new(CopyToBytes::new(sink)))
}
