//! The protocol of `exec` and `attach`: standard streams, the size of a terminal, and how the command ended.

use std::io;
use std::time::Duration;

use http::request::Parts;
use serde::Deserialize;
use serde_json::json;

use crate::connection::Connection;
use crate::handshake::{Handshake, Transport};
use crate::stream::Stream;
use crate::websocket::Socket;
use crate::websocket::channels::{self, Encoding};
use crate::{Accepted, Reader, Refusal, Writer, spdy};

const WEBSOCKET_PROTOCOLS: [(&str, (u8, Encoding)); 5] = [
    ("channel.k8s.io", (1, Encoding::Binary)),
    ("base64.channel.k8s.io", (1, Encoding::Base64)),
    ("v4.channel.k8s.io", (4, Encoding::Binary)),
    ("v4.base64.channel.k8s.io", (4, Encoding::Base64)),
    ("v5.channel.k8s.io", (5, Encoding::Binary)),
];
const SPDY_PROTOCOLS: [(&str, u8); 4] =
    [("channel.k8s.io", 1), ("v2.channel.k8s.io", 2), ("v3.channel.k8s.io", 3), ("v4.channel.k8s.io", 4)];
const RESIZE_SINCE: u8 = 3;
const STATUS_SINCE: u8 = 4;

/// SPDY's names for the streams, in the order of WebSocket's channels.
const STREAM_TYPES: [&str; 5] = ["stdin", "stdout", "stderr", "error", "resize"];
const OPENING_TIMEOUT: Duration = Duration::from_secs(30);
const RESIZE_MESSAGE_LIMIT: usize = 1024;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub stdin: bool,
    pub stdout: bool,
    pub stderr: bool,
    pub tty: bool,
}

impl Options {
    /// Which of [`STREAM_TYPES`] are in use. A terminal has one output.
    fn streams(self) -> [bool; 5] {
        [self.stdin, self.stdout, self.stderr && !self.tty, true, self.tty]
    }
}

pub struct Session {
    pub stdin: Option<Reader>,
    pub sizes: Sizes,
    pub client: Client,
}

pub fn accept(request: &mut Parts, options: Options) -> Result<Accepted<Session>, Refusal> {
    if !(options.stdin || options.stdout || options.stderr) {
        return Err(Refusal::NoStreams);
    }
    let mut handshake = Handshake::read(request)?;
    Ok(match handshake.transport {
        Transport::WebSocket => {
            let (version, encoding) = handshake.choose(&WEBSOCKET_PROTOCOLS)?;
            handshake.accept(move |socket| over_websocket(socket, options, version, encoding))
        }
        Transport::Spdy => {
            let version = handshake.choose(&SPDY_PROTOCOLS)?;
            handshake.accept(move |socket| over_spdy(socket, options, version))
        }
    })
}

async fn over_websocket(socket: impl Socket, options: Options, version: u8, encoding: Encoding) -> io::Result<Session> {
    let (connection, streams) = channels::serve(socket, encoding, STREAM_TYPES.len() as u8).await;
    let mut streams = streams.into_iter();
    let session = Session::new(connection, options.streams().map(|used| streams.next().filter(|_| used)), version);
    // An empty message tells the client that all is set up.
    if let Some(first) = session.client.writers().next() {
        first.send("").await.map_err(io::Error::other)?;
    }
    Ok(session)
}

async fn over_spdy(socket: impl Socket, options: Options, version: u8) -> io::Result<Session> {
    let (connection, mut incoming) = spdy::serve(socket);
    let [stdin, stdout, stderr, error, resize] = options.streams();
    let mut awaited = [stdin, stdout, stderr, error, resize && version >= RESIZE_SINCE];
    let mut streams = [const { None }; 5];
    let deadline = tokio::time::Instant::now() + OPENING_TIMEOUT;
    while awaited.contains(&true) {
        let opened = tokio::time::timeout_at(deadline, incoming.recv()).await?;
        let (headers, stream) = opened.ok_or(io::ErrorKind::UnexpectedEof)?;
        match STREAM_TYPES.iter().position(|kind| headers.get("streamType") == Some(kind)) {
            Some(index) if awaited[index] => (awaited[index], streams[index]) = (false, Some(stream)),
            _ => stream.writer.finish().await,
        }
    }
    Ok(Session::new(connection, streams, version))
}

impl Session {
    fn new(connection: Connection, streams: [Option<Stream>; 5], version: u8) -> Self {
        let [stdin, stdout, stderr, error, resize] = streams;
        let [stdin, resize] = [stdin, resize].map(|stream| Some(stream?.reader));
        let [stdout, stderr, error] = [stdout, stderr, error].map(|stream| Some(stream?.writer));
        let client = Client { stdout, stderr, error, version, connection };
        Self { stdin, sizes: Sizes { reader: resize, unparsed: Vec::new() }, client }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Size {
    #[serde(alias = "Width")]
    pub width: u16,
    #[serde(alias = "Height")]
    pub height: u16,
}

/// The sizes that the client's terminal takes on.
pub struct Sizes {
    reader: Option<Reader>,
    unparsed: Vec<u8>,
}

impl Sizes {
    /// Nothing if there is no terminal, or after a malformed message.
    pub async fn next(&mut self) -> Option<Size> {
        loop {
            let mut sizes = serde_json::Deserializer::from_slice(&self.unparsed).into_iter();
            match sizes.next() {
                Some(Ok(size)) => {
                    self.unparsed.drain(..sizes.byte_offset());
                    return Some(size);
                }
                Some(Err(error)) if !error.is_eof() => self.reader = None,
                _ if self.unparsed.len() > RESIZE_MESSAGE_LIMIT => self.reader = None,
                _ => {}
            }
            self.unparsed.extend(self.reader.as_mut()?.next().await?);
        }
    }
}

pub enum Outcome {
    Exited(i32),
    /// The command could not be run or followed.
    Failed(String),
}

impl Outcome {
    /// A Status, or for old clients text that is empty on success.
    fn encode(self, version: u8) -> String {
        let mut status = match self {
            Self::Exited(0) => json!({"status": "Success"}),
            Self::Exited(code) => json!({
                "status": "Failure",
                "reason": "NonZeroExitCode",
                "message": format!("command terminated with non-zero exit code: {code}"),
                "details": {"causes": [{"reason": "ExitCode", "message": code.to_string()}]},
            }),
            Self::Failed(cause) => json!({
                "status": "Failure",
                "reason": "InternalError",
                "code": 500,
                "message": format!("Internal error occurred: {cause}"),
                "details": {"causes": [{"message": cause}]},
            }),
        };
        status["metadata"] = json!({});
        if version >= STATUS_SINCE { status.to_string() } else { status["message"].as_str().unwrap_or_default().into() }
    }
}

/// All that goes to the client.
pub struct Client {
    pub stdout: Option<Writer>,
    pub stderr: Option<Writer>,
    error: Option<Writer>,
    version: u8,
    connection: Connection,
}

impl Client {
    fn writers(&self) -> impl Iterator<Item = &Writer> {
        [&self.stdout, &self.stderr, &self.error].into_iter().flatten()
    }

    pub async fn gone(&self) {
        self.connection.gone().await;
    }

    /// Says how the command ended, and closes the connection.
    pub async fn finish(self, outcome: Outcome) {
        let report = outcome.encode(self.version);
        if let Some(error) = self.error.as_ref().filter(|_| !report.is_empty()) {
            let _gone = error.send(report).await;
        }
        for writer in self.writers() {
            writer.finish().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_clients_are_told_of_failure_in_plain_text() {
        assert_eq!(Outcome::Exited(0).encode(3), "");
        assert_eq!(Outcome::Exited(7).encode(3), "command terminated with non-zero exit code: 7");
    }

    #[tokio::test]
    async fn sizes_need_not_match_messages() {
        let (_connection, link, _outbox) = Connection::new();
        let (stream, inlet) = Stream::open(4, &link);
        for piece in [r#"{"Width":80,"He"#, "ight\":24}\n{\"width\":1} nonsense {}"] {
            inlet.deliver(piece.into(), &link).await;
        }
        let mut sizes = Sizes { reader: Some(stream.reader), unparsed: Vec::new() };
        for size in [Some(Size { width: 80, height: 24 }), Some(Size { width: 1, height: 0 }), None, None] {
            assert_eq!(sizes.next().await, size);
        }
    }
}
