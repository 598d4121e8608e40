//! `plain.kubevirt.io`: one stream of bytes in binary WebSocket messages, as virtctl reaches a guest.

use std::time::Duration;

use http::request::Parts;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::connection::Connection;
use crate::handshake::{Handshake, Transport};
use crate::stream::{PIECE_SIZE, Stream};
use crate::websocket::Socket;
use crate::websocket::channels::{self, Encoding};
use crate::{Accepted, Reader, Refusal, Writer};

const PROTOCOL: &str = "plain.kubevirt.io";
/// How long what a client sent before it left may take to be passed on.
const LAST_WORDS: Duration = Duration::from_secs(5);

pub fn accept(request: &mut Parts) -> Result<Accepted<Session>, Refusal> {
    let mut handshake = Handshake::read(request)?;
    if handshake.transport != Transport::WebSocket {
        return Err(Refusal::NoUpgrade);
    }
    handshake.choose(&[(PROTOCOL, ())])?;
    Ok(handshake.accept(|socket| async { Ok(Session::open(socket).await) }))
}

/// Dropping it closes the WebSocket, after what has been written.
pub struct Session {
    connection: Connection,
    stream: Stream,
}

impl Session {
    async fn open(socket: impl Socket) -> Self {
        let (connection, mut streams) = channels::serve(socket, Encoding::Plain, 1).await;
        Self { connection, stream: streams.remove(0) }
    }

    /// Runs the two directions until either ends. Neither side can close only its half.
    pub async fn run<Upload, Download>(
        self,
        upload: impl FnOnce(Reader) -> Upload,
        download: impl FnOnce(Writer) -> Download,
    ) where
        Upload: Future<Output = ()>,
        Download: Future<Output = ()>,
    {
        let Self { connection, stream: Stream { reader, writer } } = self;
        let abandoned = async {
            connection.gone().await;
            tokio::time::sleep(LAST_WORDS).await;
        };
        tokio::select! {
            () = upload(reader) => {}
            () = download(writer) => {}
            () = abandoned => {}
        }
    }

    /// Joins the client to a server.
    pub async fn relay(self, server: impl AsyncRead + AsyncWrite) {
        let (mut from_server, mut to_server) = tokio::io::split(server);
        let upload = |mut client: Reader| async move {
            while let Some(bytes) = client.next().await {
                // A server that has stopped reading may still have an answer on its way.
                let _closed = to_server.write_all(&bytes).await;
            }
        };
        let download = |client: Writer| async move {
            let mut piece = Vec::with_capacity(PIECE_SIZE);
            while let Ok(1..) = from_server.read_buf(&mut piece).await {
                // Likewise, a client that has gone may have left input behind.
                let _gone = client.send(piece.clone()).await;
                piece.clear();
            }
        };
        self.run(upload, download).await;
    }
}

#[cfg(test)]
mod tests {
    use futures::{SinkExt, StreamExt};
    use tokio::io::DuplexStream;
    use tokio_tungstenite::WebSocketStream;
    use tokio_tungstenite::tungstenite::Message;
    use tokio_tungstenite::tungstenite::protocol::Role;

    use super::*;

    async fn relayed() -> (WebSocketStream<DuplexStream>, DuplexStream) {
        let ((client, socket), (server, far_end)) = (tokio::io::duplex(1024), tokio::io::duplex(16));
        tokio::spawn(Session::open(socket).await.relay(far_end));
        (WebSocketStream::from_raw_socket(client, Role::Client, None).await, server)
    }

    #[tokio::test]
    async fn bytes_pass_unchanged_until_the_server_closes() {
        let (mut client, mut server) = relayed().await;
        // With numbered channels, this would close one.
        client.send(Message::binary(vec![255, 0])).await.unwrap();
        assert_eq!(server.read_u16().await.unwrap(), 0xff00);
        server.write_all(b"bye").await.unwrap();
        drop(server);
        assert_eq!(client.next().await.unwrap().unwrap(), Message::binary(&b"bye"[..]));
        assert!(client.next().await.unwrap().unwrap().is_close());
    }

    #[tokio::test]
    async fn what_a_client_sent_before_leaving_arrives() {
        let (mut client, mut server) = relayed().await;
        client.send(Message::binary(vec![7; 500])).await.unwrap();
        drop(client);
        let mut arrived = Vec::new();
        server.read_to_end(&mut arrived).await.unwrap();
        assert_eq!(arrived, [7; 500]);
    }
}
