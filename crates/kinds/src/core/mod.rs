//! The core group, served at `/api/v1`.

pub mod claim;
pub mod config_map;
pub mod endpoints;
pub mod event;
pub mod limit_range;
pub mod namespace;
pub mod node;
pub mod pod;
pub mod pod_template;
pub mod quota;
pub mod replication_controller;
pub mod secret;
pub mod service;
pub mod service_account;
pub mod volume;

use serde_json::{Value, json};

use crate::resource::Resource;
use crate::toolkit::Json;

pub fn resources() -> Vec<Resource> {
    vec![
        config_map::resource(),
        endpoints::resource(),
        event::resource(),
        limit_range::resource(),
        namespace::resource(),
        node::resource(),
        claim::resource(),
        volume::resource(),
        pod::resource(),
        pod_template::resource(),
        replication_controller::resource(),
        quota::resource(),
        secret::resource(),
        service::resource(),
        service_account::resource(),
    ]
}

/// Reconciles a field with the list that succeeded it. The field wins where they differ: old clients know only that.
///
/// `member` names where each item holds the value, if the items are objects.
fn sync_with_first(owner: &mut Value, single: &str, list: &str, member: Option<&str>) {
    let first = member.map_or(&owner[list][0], |member| &owner[list][0][member]);
    match &owner[single] {
        value if value == first => {}
        Value::Null => owner.set(single, first.clone()),
        value => owner.set(list, vec![member.map_or_else(|| value.clone(), |member| json!({member: value}))]),
    }
}
