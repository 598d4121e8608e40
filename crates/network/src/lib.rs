//! Pod links, Service rules and the ingress proxy.
#![forbid(unsafe_code)]

mod config;
mod host;
mod netlink;
mod nft;
mod pods;
mod table;

pub use config::Config;
pub use host::{HostError, check_host};
pub use netlink::NetlinkError;
pub use nft::NftError;
pub use pods::{PodNetwork, PodNetworkError};
