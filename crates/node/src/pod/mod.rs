//! The life of one pod.

mod container;
mod downward;
mod env;
#[cfg(test)]
mod fixture;
mod image;
mod lifecycle;
mod limits;
mod names;
mod plan;
pub mod sandbox;
mod security;
pub mod spec;
mod state;
mod status;
mod support;
mod sysctls;
mod termination;
pub mod volume;
mod worker;

pub use spec::Pod;
pub use state::{Failure, Note};
pub use worker::{ContainerView, Leftovers, View, Wanted, work};
