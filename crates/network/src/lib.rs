//! Pod links, Service rules and the ingress proxy.
#![forbid(unsafe_code)]

pub mod ingress;
pub mod services;

mod config;
mod directory;
mod host;
mod netlink;
mod nft;
mod pending;
mod pods;
mod table;

pub use config::{CLUSTER_DOMAIN, Config};
pub use host::{HostError, check_host};
pub use ingress::{Ingress, IngressConfig, IngressError};
pub use netlink::NetlinkError;
pub use nft::NftError;
pub use pods::{PodNetwork, PodNetworkError};
