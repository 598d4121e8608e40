//! The protocol of `port-forward`. Each TCP connection is a pair of streams: one for its data, and one for an error.

use std::collections::HashMap;
use std::pin::pin;
use std::time::Duration;

use futures::future::maybe_done;
use http::request::Parts;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};

use crate::connection::Connection;
use crate::handshake::{Handshake, Transport};
use crate::spdy::{self, Headers, Incoming};
use crate::stream::{PIECE_SIZE, Stream};
use crate::websocket::channels::{self, Encoding};
use crate::websocket::{self, Socket};
use crate::{Accepted, Reader, Refusal, Writer};

const SPDY_PROTOCOLS: [(&str, ()); 1] = [("portforward.k8s.io", ())];
const WEBSOCKET_PROTOCOLS: [(&str, Framing); 3] = [
    ("v4.channel.k8s.io", Framing::Channels(Encoding::Binary)),
    ("v4.base64.channel.k8s.io", Framing::Channels(Encoding::Base64)),
    ("SPDY/3.1+portforward.k8s.io", Framing::Tunnel),
];
/// The number of a channel must fit a byte, and in base64 an ASCII character.
const PORT_LIMIT: usize = 32;
/// How long the server may take to accept what a client sent before it went.
const LAST_WORDS: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
enum Framing {
    /// One connection to each port of the query.
    Channels(Encoding),
    /// SPDY inside WebSocket.
    Tunnel,
}

/// The connections that a client asks for.
pub struct Session {
    source: Source,
    _connection: Connection,
}

enum Source {
    Fixed(Vec<Forward>),
    Spdy { incoming: Incoming, halves: HashMap<String, (Headers, Stream)> },
}

/// `ports` are those of the query. SPDY names a port with each connection instead.
pub fn accept(request: &mut Parts, ports: Vec<u16>) -> Result<Accepted<Session>, Refusal> {
    let mut handshake = Handshake::read(request)?;
    if handshake.transport == Transport::Spdy {
        handshake.choose(&SPDY_PROTOCOLS)?;
        return Ok(handshake.accept(async |socket| Ok(Session::over_spdy(socket))));
    }
    match handshake.choose(&WEBSOCKET_PROTOCOLS)? {
        Framing::Tunnel => Ok(handshake.accept(async |socket| Ok(Session::over_spdy(websocket::tunnel(socket).await)))),
        Framing::Channels(_) if !(1..=PORT_LIMIT).contains(&ports.len()) => Err(Refusal::Ports(PORT_LIMIT)),
        Framing::Channels(encoding) => {
            Ok(handshake.accept(async move |socket| Ok(Session::over_channels(socket, encoding, ports).await)))
        }
    }
}

impl Session {
    fn over_spdy(socket: impl Socket) -> Self {
        let (connection, incoming) = spdy::serve(socket);
        Self { source: Source::Spdy { incoming, halves: HashMap::new() }, _connection: connection }
    }

    async fn over_channels(socket: impl Socket, encoding: Encoding, ports: Vec<u16>) -> Self {
        let (connection, streams) = channels::serve(socket, encoding, ports.len() as u8 * 2).await;
        let (mut ports, mut streams, mut forwards) = (ports.into_iter(), streams.into_iter(), Vec::new());
        while let (Some(port), Some(data), Some(error)) = (ports.next(), streams.next(), streams.next()) {
            // Each channel starts by naming its port.
            for writer in [&data.writer, &error.writer] {
                let _gone = writer.send(port.to_le_bytes().to_vec()).await;
            }
            forwards.push(Forward { port, data, error: error.writer });
        }
        Self { source: Source::Fixed(forwards), _connection: connection }
    }

    /// Nothing once the client can ask for no more. Keep the session until the connections have ended.
    pub async fn next(&mut self) -> Option<Forward> {
        let (incoming, halves) = match &mut self.source {
            Source::Fixed(forwards) => return forwards.pop(),
            Source::Spdy { incoming, halves } => (incoming, halves),
        };
        loop {
            let (headers, stream) = incoming.recv().await?;
            // The oldest clients send no id, and open one pair at a time.
            let id = headers.get("requestID").unwrap_or_default().to_owned();
            halves.retain(|_, (_, half)| !half.writer.is_closed());
            let Some((_, other)) = halves.remove(&id) else {
                halves.insert(id, (headers, stream));
                continue;
            };
            let (data, error) =
                if headers.get("streamType") == Some("data") { (stream, other) } else { (other, stream) };
            let text = headers.get("port").unwrap_or_default();
            let forward = Forward { port: text.parse().unwrap_or(0), data, error: error.writer };
            match forward.port {
                0 => forward.fail(format!("{text:?} is not a port")).await,
                _ => return Some(forward),
            }
        }
    }
}

/// One connection.
pub struct Forward {
    pub port: u16,
    data: Stream,
    error: Writer,
}

impl Forward {
    /// kubectl gives up all of its forwarding when it is told this.
    pub async fn fail(self, message: String) {
        let _gone = self.error.send(message).await;
        self.data.writer.finish().await;
        self.error.finish().await;
    }

    /// Copies both ways until the server has no more to say, or the client has gone.
    pub async fn relay(self, server: TcpStream) {
        let (Stream { reader, writer }, (from_server, to_server)) = (self.data, server.into_split());
        let mut sending = pin!(maybe_done(upload(reader, to_server)));
        let mut receiving = pin!(download(from_server, &writer));
        tokio::select! {
            () = &mut receiving => {}
            () = &mut sending => receiving.await,
        }
        writer.finish().await;
        self.error.finish().await;
        if writer.is_closed() {
            let _late = tokio::time::timeout(LAST_WORDS, sending).await;
        }
    }
}

async fn upload(mut client: Reader, mut server: OwnedWriteHalf) {
    while let Some(bytes) = client.next().await
        && server.write_all(&bytes).await.is_ok()
    {}
}

async fn download(mut server: OwnedReadHalf, client: &Writer) {
    let copy = async {
        let mut buffer = vec![0; PIECE_SIZE];
        while let Ok(count @ 1..) = server.read(&mut buffer).await
            && client.send(buffer[..count].to_vec()).await.is_ok()
        {}
    };
    tokio::select! {
        () = copy => {}
        () = client.closed() => {}
    }
}
