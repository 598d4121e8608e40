//! Carries the lanes of a migration between two nodes. Each connection begins with an offer and its answer.

use std::io;
use std::net::SocketAddrV4;
use std::time::Duration;

use rustix::net::sockopt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use skerry_qemu::Sockets;
use skerry_qemu::migration::Lane;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, copy_bidirectional_with_sizes};
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_rustls::client::TlsStream;
use tokio_rustls::{TlsAcceptor, TlsConnector};

const OPENING_LIMIT: Duration = Duration::from_secs(10);
/// How long the other node may acknowledge nothing.
const SILENCE_LIMIT: Duration = Duration::from_secs(15);
const PROBE_INTERVAL: Duration = Duration::from_secs(3);
const BUFFER_BYTES: usize = 256 << 10;
/// Pods can reach the listener too.
const MAX_CONNECTIONS: usize = 256;

/// What the two sides must agree on.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub migration: String,
    /// Only an overlay is copied, so the image below it must be the same.
    pub images: Vec<String>,
    pub is_emulated: bool,
}

/// The source's end.
#[derive(Clone)]
pub struct Outlet {
    pub connector: TlsConnector,
    pub address: SocketAddrV4,
    pub terms: Terms,
}

impl Terms {
    fn objection(&self, offered: &Self) -> Option<&'static str> {
        let objections = [
            (self.migration != offered.migration, "the target awaits another migration"),
            (offered.images.len() < self.images.len(), "an older Skerry has started the guest; restart it first"),
            (self.images != offered.images, "the guest's images are not the same on the target; name them by digest"),
            (self.is_emulated != offered.is_emulated, "only one of the two nodes has KVM"),
        ];
        objections.into_iter().find_map(|(holds, objection)| holds.then_some(objection))
    }
}

impl Outlet {
    /// Without a lane, this only asks whether the target agrees.
    pub async fn open(&self, lane: Option<Lane>) -> io::Result<TlsStream<TcpStream>> {
        let opening = async {
            let stream = tuned(TcpStream::connect(self.address).await?)?;
            let mut stream = self.connector.connect(std::net::IpAddr::from(*self.address.ip()).into(), stream).await?;
            write(&mut stream, &(&self.terms, lane)).await?;
            read::<Option<String>>(&mut stream).await?.map_or(Ok(stream), |objection| Err(io::Error::other(objection)))
        };
        timeout(OPENING_LIMIT, opening).await?
    }

    /// Passes on QEMU's connections, which end when this is dropped.
    pub async fn forward(&self, lane: Lane, listener: UnixListener) -> io::Error {
        let mut connections = JoinSet::new();
        loop {
            let (qemu, outlet) = match listener.accept().await {
                Ok((qemu, _)) => (qemu, self.clone()),
                Err(error) => return error,
            };
            connections.spawn(async move { join(qemu, outlet.open(Some(lane)).await?).await });
        }
    }
}

/// The target's end. Its connections end when this is dropped.
pub async fn receive(listener: TcpListener, acceptor: TlsAcceptor, terms: Terms, sockets: Sockets) -> io::Error {
    let mut connections = JoinSet::new();
    loop {
        let (stream, acceptor, terms, sockets) = match listener.accept().await {
            Ok((stream, _)) => (stream, acceptor.clone(), terms.clone(), sockets.clone()),
            Err(error) => return error,
        };
        while connections.try_join_next().is_some() {}
        if connections.len() >= MAX_CONNECTIONS {
            continue;
        }
        connections.spawn(async move {
            let mut stream = timeout(OPENING_LIMIT, acceptor.accept(tuned(stream)?)).await??;
            let (offered, lane): (Terms, Option<Lane>) = read(&mut stream).await?;
            let objection = terms.objection(&offered);
            write(&mut stream, &objection).await?;
            match lane.filter(|_| objection.is_none()) {
                Some(lane) => join(lane.connect(&sockets).await.map_err(io::Error::other)?, stream).await,
                None => Ok(()),
            }
        });
    }
}

fn tuned(stream: TcpStream) -> io::Result<TcpStream> {
    stream.set_nodelay(true)?;
    sockopt::set_socket_keepalive(&stream, true)?;
    sockopt::set_tcp_keepidle(&stream, PROBE_INTERVAL)?;
    sockopt::set_tcp_keepintvl(&stream, PROBE_INTERVAL)?;
    sockopt::set_tcp_user_timeout(&stream, SILENCE_LIMIT.as_millis() as u32)?;
    Ok(stream)
}

async fn join(mut qemu: UnixStream, mut node: impl AsyncRead + AsyncWrite + Unpin) -> io::Result<()> {
    copy_bidirectional_with_sizes(&mut qemu, &mut node, BUFFER_BYTES, BUFFER_BYTES).await.map(drop)
}

async fn write(stream: &mut (impl AsyncWrite + Unpin), message: &(impl Serialize + Sync)) -> io::Result<()> {
    let json = serde_json::to_vec(message)?;
    stream.write_u16(json.len().try_into().map_err(io::Error::other)?).await?;
    stream.write_all(&json).await?;
    stream.flush().await
}

async fn read<T: DeserializeOwned>(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<T> {
    let mut json = vec![0; stream.read_u16().await?.into()];
    stream.read_exact(&mut json).await?;
    Ok(serde_json::from_slice(&json)?)
}
