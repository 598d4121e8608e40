//! Connects a client to one port at a guest's address.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU16;
use std::time::Duration;

use axum::extract::Path;
use axum::response::Response;
use http::StatusCode;
use http::request::Parts;
use serde::Deserialize;
use skerry_streams::{Reader, Writer, plain};
use tokio::net::{TcpStream, UdpSocket};
use tokio::time::timeout;

use crate::logs::Refusal;
use crate::streams::{refused, switch};
use crate::vm::Guest;

/// A guest that is paused or booting does not even refuse.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
pub struct Target {
    port: NonZeroU16,
    protocol: Protocol,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Protocol {
    Tcp,
    Udp,
}

enum Server {
    Tcp(TcpStream),
    Udp(UdpSocket),
}

pub async fn forward(guest: Guest, target: Path<Target>, mut request: Parts) -> Result<Response, Refusal> {
    let accepted = plain::accept(&mut request).map_err(refused)?;
    let address = SocketAddr::from((guest.address, target.port.get()));
    let unreachable =
        |error| (StatusCode::SERVICE_UNAVAILABLE, format!("cannot connect to the guest at {address}: {error}"));
    let server = Server::connect(address, target.protocol).await.map_err(unreachable)?;
    Ok(switch(accepted, |session| async move {
        tokio::select! {
            () = server.serve(session) => {}
            // Its address may soon be another pod's.
            _ = guest.task.ended() => {}
        }
    }))
}

impl Server {
    async fn connect(address: SocketAddr, protocol: Protocol) -> io::Result<Self> {
        match protocol {
            Protocol::Tcp => {
                let stream = timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await??;
                stream.set_nodelay(true)?;
                Ok(Self::Tcp(stream))
            }
            Protocol::Udp => {
                let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)).await?;
                socket.connect(address).await?;
                Ok(Self::Udp(socket))
            }
        }
    }

    async fn serve(self, session: plain::Session) {
        match self {
            Self::Tcp(stream) => session.relay(stream).await,
            Self::Udp(socket) => session.run(|client| send(client, &socket), |client| receive(&socket, client)).await,
        }
    }
}

/// Each message is one datagram, which may be lost as any other.
async fn send(mut client: Reader, socket: &UdpSocket) {
    while let Some(datagram) = client.next().await {
        let _lost = socket.send(&datagram).await;
    }
}

async fn receive(socket: &UdpSocket, client: Writer) {
    let mut datagram = vec![0; u16::MAX.into()];
    loop {
        match socket.recv(&mut datagram).await {
            Ok(length) => drop(client.send(datagram[..length].to_vec()).await),
            // Nothing listened when an earlier datagram arrived.
            Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => {}
            Err(_) => return,
        }
    }
}
