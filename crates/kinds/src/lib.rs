//! The built-in kinds: defaults, validation, table columns and conversions.
//!
//! To add a kind, write a module with the help of `toolkit`, and list it in its group's `resources`.
#![forbid(unsafe_code)]

pub mod metadata;
pub mod resource;
pub mod toolkit;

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

pub use resource::*;

pub use self::core::pod::{prepare_ephemeral_containers_update, validate_ephemeral_containers_update};

/// Every built-in resource, with the groups in the order of discovery.
pub fn builtin() -> Vec<Resource> {
    [
        core::resources(),
        apps::resources(),
        networking::resources(),
        rbac::resources(),
        vec![coordination::lease(), discovery::endpoint_slice()],
    ]
    .concat()
}
