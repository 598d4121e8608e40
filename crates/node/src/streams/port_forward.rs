//! Connects a client to ports on a pod's own loopback, or of the guest that it runs.

use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use skerry_runtime::{Namespace, Sandbox, files};
use skerry_streams::port_forward::{Forward, Session};
use tokio::net::{TcpSocket, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::pod::View;

/// Only a server whose backlog is full, or a guest that is silent, takes any time.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Target {
    pub label: String,
    pub sandbox: Sandbox,
    /// Closes when the pod has gone.
    pub view: watch::Receiver<View>,
}

pub async fn serve(target: Target, mut session: Session) {
    let (target, mut connections) = (Arc::new(target), JoinSet::new());
    while let Some(forward) = session.next().await {
        while connections.try_join_next().is_some() {}
        connections.spawn(target.clone().forward(forward));
    }
    connections.join_all().await;
}

impl Target {
    async fn forward(self: Arc<Self>, forward: Forward) {
        let port = forward.port;
        match tokio::time::timeout(CONNECT_TIMEOUT, self.connect(port)).await.unwrap_or_else(|late| Err(late.into())) {
            Ok(server) => forward.relay(server).await,
            Err(error) => forward.fail(format!("error forwarding port {port} to pod {}: {error}", self.label)).await,
        }
    }

    async fn connect(&self, port: u16) -> io::Result<TcpStream> {
        // Otherwise a pod on the host's network would leave its client a way to the host's ports.
        if self.view.has_changed().is_err() || !self.sandbox.is_intact() {
            return Err(io::Error::other("the pod is not running"));
        }
        let guest = self.view.borrow().values().find_map(|container| Some(container.guest.as_ref()?.address));
        let server = match guest {
            Some(address) => TcpStream::connect((address, port)).await?,
            None => self.connect_on_loopback(port).await?,
        };
        server.set_nodelay(true)?;
        Ok(server)
    }

    async fn connect_on_loopback(&self, port: u16) -> io::Result<TcpStream> {
        let namespace = self.sandbox.pin(Namespace::Network);
        let (v4, v6) = files::blocking(move || sockets_in(namespace.as_deref())).await?;
        match (v4.connect((Ipv4Addr::LOCALHOST, port).into()).await, v6) {
            (Err(first), Some(v6)) => v6.connect((Ipv6Addr::LOCALHOST, port).into()).await.map_err(|_| first),
            (connected, _) => connected,
        }
    }
}

/// A socket stays in the namespace that it was made in. The thread that enters the pod's ends there.
fn sockets_in(namespace: Option<&Path>) -> io::Result<(TcpSocket, Option<TcpSocket>)> {
    std::thread::scope(|scope| {
        let visitor = std::thread::Builder::new().spawn_scoped(scope, || {
            if let Some(namespace) = namespace {
                move_into_link_name_space(File::open(namespace)?.as_fd(), Some(LinkNameSpaceType::Network))?;
            }
            Ok((TcpSocket::new_v4()?, TcpSocket::new_v6().ok()))
        });
        visitor?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
