//! The `channel.k8s.io` protocols: the first byte of each message is the number of its stream.

use std::io;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::{Buf, Bytes};
use futures::{SinkExt, StreamExt};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::CloseFrame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;

use super::Socket;
use crate::connection::{Connection, Outgoing};
use crate::stream::Stream;

/// Since version 5, a message on this channel names another whose input has ended.
const CLOSE_SIGNAL: u8 = 255;

#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    Binary,
    /// For clients that have only text. The channel is a digit.
    Base64,
    /// There is only channel 0, and messages do not name it.
    Plain,
}

impl Encoding {
    fn encode(self, channel: u8, bytes: &[u8]) -> Message {
        match self {
            Self::Binary => Message::binary([&[channel], bytes].concat()),
            Self::Base64 => Message::text(format!("{}{}", char::from(b'0' + channel), STANDARD.encode(bytes))),
            Self::Plain => Message::binary(bytes.to_vec()),
        }
    }

    fn decode(self, mut message: Bytes) -> io::Result<Option<(u8, Bytes)>> {
        let channel = if matches!(self, Self::Plain) { Ok(0) } else { message.try_get_u8() };
        let Ok(channel) = channel else { return Ok(None) };
        Ok(Some(match self {
            Self::Binary | Self::Plain => (channel, message),
            Self::Base64 => (channel.wrapping_sub(b'0'), STANDARD.decode(message).map_err(io::Error::other)?.into()),
        }))
    }
}

/// Opens the channels from 0 to `count`. Messages on others are ignored.
pub async fn serve(socket: impl Socket, encoding: Encoding, count: u8) -> (Connection, Vec<Stream>) {
    let (mut sink, mut messages) = super::open(socket).await.split();
    let (connection, link, mut outbox) = Connection::new();
    let (streams, mut inlets): (_, Vec<_>) = (0..count).map(|channel| Stream::open(channel.into(), &link)).unzip();
    let write = async move {
        while let Some(outgoing) = outbox.next().await {
            let message = match outgoing {
                Outgoing::Data(channel, bytes) => encoding.encode(channel as u8, &bytes),
                // It also stands in for the answers to the pings that wait unread.
                Outgoing::Probe => Message::Pong(Bytes::new()),
                _ => continue,
            };
            sink.send(message).await.map_err(io::Error::other)?;
        }
        let farewell = CloseFrame { code: CloseCode::Normal, reason: "".into() };
        sink.send(Message::Close(Some(farewell))).await.map_err(io::Error::other)
    };
    let driver = link.clone();
    let read = async move {
        while let Some(message) = messages.next().await {
            link.note_activity();
            let Some(payload) = super::payload(message.map_err(io::Error::other)?) else { continue };
            let Some((channel, bytes)) = encoding.decode(payload)? else { continue };
            if let (CLOSE_SIGNAL, [ended]) = (channel, &*bytes) {
                inlets.get_mut(usize::from(*ended)).into_iter().for_each(|inlet| inlet.finish());
            } else if let Some(inlet) = inlets.get(usize::from(channel)) {
                inlet.deliver(bytes, &link).await;
            }
        }
        Ok(())
    };
    driver.drive(read, write);
    (connection, streams)
}

#[cfg(test)]
mod tests {
    use tokio::io::DuplexStream;
    use tokio_tungstenite::WebSocketStream;
    use tokio_tungstenite::tungstenite::protocol::Role;

    use super::*;

    async fn connect(encoding: Encoding) -> (WebSocketStream<DuplexStream>, Connection, Stream) {
        let (client, server) = tokio::io::duplex(1024);
        let (connection, mut streams) = serve(server, encoding, 2).await;
        (WebSocketStream::from_raw_socket(client, Role::Client, None).await, connection, streams.remove(1))
    }

    #[tokio::test]
    async fn text_clients_speak_base64() {
        let (mut client, connection, mut stream) = connect(Encoding::Base64).await;
        for text in ["", "7aWdub3JlZA==", "1aGk="] {
            client.send(Message::text(text)).await.unwrap();
        }
        assert_eq!(stream.reader.next().await.unwrap(), "hi");
        stream.writer.send("ho").await.unwrap();
        drop(connection);
        assert_eq!(client.next().await.unwrap().unwrap(), Message::text("1aG8="));
        assert!(client.next().await.unwrap().unwrap().is_close());
    }

    #[tokio::test]
    async fn the_close_signal_ends_one_direction() {
        let (mut client, _connection, mut stream) = connect(Encoding::Binary).await;
        client.send(Message::binary(vec![CLOSE_SIGNAL, 1])).await.unwrap();
        assert_eq!(stream.reader.next().await, None);
        stream.writer.send("late").await.unwrap();
        assert_eq!(client.next().await.unwrap().unwrap(), Message::binary(&b"\x01late"[..]));
    }

    #[tokio::test]
    async fn a_client_that_goes_behind_unread_input_is_noticed() {
        let (mut client, connection, _unread) = connect(Encoding::Binary).await;
        client.send(Message::binary(vec![1; 1 << 20])).await.unwrap();
        drop(client);
        connection.gone().await;
    }
}
