//! Runs virtual machines on QEMU. Nothing here knows of pods.
//!
//! [`prepare`] turns an instance's [`spec`] into disks and a [`Launch`]: a command, and the few host paths that it
//! must see. The caller runs that in a container, and reaches the guest through its [`Sockets`].

mod accelerator;
mod arguments;
mod disks;
mod error;
mod files;
mod host;
mod launch;
pub mod migration;
mod monitor;
mod sockets;
pub mod spec;

pub use accelerator::{Accelerator, accelerator};
pub use disks::Source;
pub use error::Error;
pub use files::Bind;
pub use host::Host;
pub use launch::{Launch, Link, Request, prepare};
pub use monitor::{Event, Monitor, Status};
pub use sockets::Sockets;

/// The user and group that QEMU runs as. KubeVirt's disk images are built to be read by it.
pub const USER: u32 = 107;
