//! The `networking.k8s.io` group.

pub mod ingress;
mod ingress_view;

use itertools::Itertools;
use serde_json::Value;

use crate::resource::Resource;
use crate::toolkit::Json;

pub fn resources() -> Vec<Resource> {
    vec![ingress::resource()]
}

/// The distinct addresses and host names in the status of a Service or an Ingress, sorted.
pub fn load_balancer_addresses(object: &Value) -> impl Iterator<Item = &str> {
    let entries = object.list("status.loadBalancer.ingress").iter();
    entries.filter_map(|entry| entry["ip"].as_str().or(entry["hostname"].as_str())).sorted().dedup()
}
