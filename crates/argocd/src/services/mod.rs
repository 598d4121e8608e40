//! The services other than that of applications.

pub mod about;
pub mod clusters;
pub mod connections;
pub mod events;
pub mod projects;
pub mod repositories;
pub mod session;
pub mod webhook;
pub mod windows;

mod secrets;
