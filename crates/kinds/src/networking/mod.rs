//! The `networking.k8s.io` group.

pub mod ingress;
mod ingress_class;
mod ingress_view;
mod ip_address;
mod network_policy;
mod service_cidr;

use itertools::Itertools;
use serde_json::Value;

use crate::resource::Resource;
use crate::toolkit::Json;

const API_VERSION: &str = "networking.k8s.io/v1";

pub fn resources() -> Vec<Resource> {
    vec![
        ingress_class::resource(),
        ingress::resource(),
        ip_address::resource(),
        network_policy::resource(),
        service_cidr::resource(),
    ]
}

/// The distinct addresses and host names in the status of a Service or an Ingress, sorted.
pub fn load_balancer_addresses(object: &Value) -> impl Iterator<Item = &str> {
    let entries = object.list("status.loadBalancer.ingress").iter();
    entries.filter_map(|entry| entry["ip"].as_str().or(entry["hostname"].as_str())).sorted().dedup()
}

/// The name of a controller, such as `example.com/ingress`.
pub fn domain_prefixed_path(text: &str) -> Result<(), String> {
    let Some((domain, path)) = text.split_once('/').filter(|(domain, path)| !domain.is_empty() && !path.is_empty())
    else {
        return Err(r#"must be a domain-prefixed path (such as "acme.io/foo")"#.into());
    };
    skerry_schema::names::dns_subdomain(domain)?;
    let is_allowed = |next: char| next.is_ascii_alphanumeric() || "/-._~%!$&'()*+,;=:".contains(next);
    crate::formats::ensure(path.chars().all(is_allowed), "must hold only the characters of a URL's path")
}
