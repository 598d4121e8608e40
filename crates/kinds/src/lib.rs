//! The built-in kinds: defaults, validation, table columns and conversions.
//!
//! To add a kind, write a module with the help of `toolkit`, and list it in [`builtin`].
#![forbid(unsafe_code)]

pub mod metadata;
pub mod resource;

mod apps;
mod coordination;
mod core;
mod discovery;
mod formats;
mod labels;
mod networking;
mod quantities;
mod rbac;
#[cfg(test)]
mod tests;
mod toolkit;

pub use resource::*;

/// Every built-in resource, with the groups in the order of discovery.
pub fn builtin() -> Vec<Resource> {
    vec![
        core::config_map::resource(),
        core::event::resource(),
        core::namespace::resource(),
        core::node::resource(),
        core::pod::resource(),
        core::secret::resource(),
        core::service_account::resource(),
        core::service::resource(),
        apps::deployment::resource(),
        apps::replica_set::resource(),
        networking::ingress::resource(),
        rbac::cluster_role_binding(),
        rbac::cluster_role(),
        rbac::role_binding(),
        rbac::role(),
        coordination::lease(),
        discovery::endpoint_slice(),
    ]
}
