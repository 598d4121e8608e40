//! The servers that a node knows of: those that it was told, and those behind the `kubernetes` Service.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use skerry_reconcile::kinds::EndpointSlice;
use skerry_reconcile::{Informers, Key, Subscription};
use tokio::sync::watch;

const DEFAULT_PORT: u16 = 443;

/// `HOST:PORT`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ServerAddress(String);

pub type Servers = watch::Receiver<Vec<ServerAddress>>;

impl ServerAddress {
    pub(crate) fn socket(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for ServerAddress {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "https://{}", self.0)
    }
}

impl FromStr for ServerAddress {
    type Err = &'static str;

    fn from_str(url: &str) -> Result<Self, Self::Err> {
        let url = url.trim().parse::<http::Uri>().ok();
        let url = url.filter(|url| url.scheme_str() == Some("https") && url.path() == "/");
        let address = url.and_then(|url| Some(format!("{}:{}", url.host()?, url.port_u16().unwrap_or(DEFAULT_PORT))));
        address.map(Self).ok_or("write it as https://HOST:PORT")
    }
}

/// Keeps `servers` at those that are `given`, and the cluster's own that `is_wanted` takes.
pub fn follow_servers(
    informers: &Informers,
    servers: watch::Sender<Vec<ServerAddress>>,
    given: Vec<ServerAddress>,
    is_wanted: impl Fn(Ipv4Addr) -> bool + Send + Sync + 'static,
) -> Subscription {
    let key = Key::new("default", "kubernetes");
    informers.get::<EndpointSlice>().subscribe(move |change| {
        let Some(slice) = change.new.filter(|slice| slice.metadata.key() == key) else { return };
        let Some(port) = slice.ports.first().and_then(|port| port.port?.try_into().ok()) else { return };
        let addresses = slice.endpoints.iter().filter_map(|endpoint| endpoint.addresses.first()?.parse().ok());
        let learnt = addresses
            .filter(|address| is_wanted(*address))
            .map(|ip| ServerAddress(SocketAddrV4::new(ip, port).to_string()));
        let all: Vec<_> = given.iter().cloned().chain(learnt.filter(|server| !given.contains(server))).collect();
        servers.send_if_modified(|known| std::mem::replace(known, all.clone()) != all);
    })
}
