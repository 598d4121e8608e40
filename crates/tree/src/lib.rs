//! The live objects of applications, their health and their trees.
//!
//! [`Live`] watches every kind and keeps a slim [`LiveObject`] of each object. A controller declares what each
//! application wants, and hears when that changes; a reader asks for a [`Tree`], once or as a stream.
#![forbid(unsafe_code)]

mod health;
mod id;
mod live;
mod object;
mod state;
mod text;
mod tree;

pub use health::{Health, HealthStatus, health};
pub use id::{ObjectId, TRACKING_ID, tracking_id};
pub use live::{KindInfo, Live};
pub use object::LiveObject;
pub use state::{Scope, Summary};
pub use text::printable;
pub use tree::{
    Address, Filter, Host, HostResource, InfoItem, NetworkingInfo, Node, ResourceRef, Swap, SystemInfo, Tree,
};
