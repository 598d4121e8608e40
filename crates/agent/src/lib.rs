//! A node's side of its connections to the servers. The node makes all of them, so it needs no open port.
#![forbid(unsafe_code)]

mod dialer;
mod join;
mod servers;
mod token;
mod trust;
mod tunnel;
mod uplink;

pub use dialer::{Dialer, NodeKey};
pub use join::{Admission, Application, join};
pub use servers::{ServerAddress, Servers, follow_servers};
pub use token::{Authority, JoinToken};
pub use tunnel::keep_tunnels;
pub use uplink::Uplink;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot reach {server}: {cause}")]
    Unreachable { server: ServerAddress, cause: String },
    #[error("{0} is not a server of the token's cluster: its certificate authority has another hash")]
    Untrusted(ServerAddress),
    /// In the server's words.
    #[error("{0}")]
    Refused(String),
    /// The server does not take the node's certificate.
    #[error("{0}")]
    Revoked(String),
    #[error("cannot use the node's key and certificate: {0}")]
    Credentials(String),
}
