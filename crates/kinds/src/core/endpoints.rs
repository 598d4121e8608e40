//! Endpoints, the forerunner of EndpointSlice.

use std::net::IpAddr;

use serde_json::Value;
use skerry_schema::names;

use crate::formats::{self, PROTOCOLS};
use crate::resource::{Resource, Traits};
use crate::toolkit::table::{AGE, NAME};
use crate::toolkit::{Column, Field, Json, Kind, Row};

const COLUMNS: &[Column] = &[NAME, Column::text("Endpoints", "The addresses that are ready.", print_addresses), AGE];

pub fn resource() -> Resource {
    let mut resource = Kind {
        short_names: &["ep"],
        traits: Traits { creates_on_update: true, ..Traits::default() },
        default,
        validate: |endpoints| endpoints.each("subsets", check_subset),
        columns: COLUMNS,
        ..Kind::namespaced("v1", "Endpoints", "endpoints")
    }
    .build();
    resource.versions[0].deprecation =
        Some("v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice".into());
    resource
}

fn default(endpoints: &mut Value) {
    for port in endpoints.list_mut("subsets").iter_mut().flat_map(|subset| subset.list_mut("ports")) {
        port.set_default("protocol", "TCP");
    }
}

fn check_subset(subset: Field) {
    if subset.count_set(&["addresses", "notReadyAddresses"]) == 0 {
        subset.missing("must specify `addresses` or `notReadyAddresses`");
    }
    subset.each("addresses", check_address);
    subset.each("notReadyAddresses", check_address);
    let ports = subset.field("ports");
    for port in ports.items() {
        let name = port.field("name").format(names::dns_label);
        if ports.len() > 1 {
            name.required();
        }
        port.field("port").port();
        port.field("protocol").one_of(PROTOCOLS);
        port.field("appProtocol").format(names::qualified_name);
    }
}

fn check_address(address: Field) {
    address.field("ip").format(formats::routable_ip);
    address.field("hostname").format(names::dns_label);
    address.field("nodeName").format(names::dns_subdomain);
}

/// Counts the pairs of addresses and ports without listing them, since their number is a product.
fn print_addresses(row: &Row) -> String {
    const SHOWN: usize = 3;
    if !row.has("subsets") {
        return "<none>".into();
    }
    let (mut shown, mut total) = (Vec::new(), 0);
    for subset in row.list("subsets").iter().filter(|subset| subset.has("addresses")) {
        let addresses = subset.list("addresses");
        let ports = if subset.has("ports") { subset.list("ports") } else { &[Value::Null] };
        let pairs = ports.iter().flat_map(|port| addresses.iter().map(|address| print_pair(address.text("ip"), port)));
        shown.extend(pairs.take(SHOWN - shown.len()));
        total += ports.len() * addresses.len();
    }
    match total - shown.len() {
        0 => shown.join(","),
        more => format!("{} + {more} more...", shown.join(",")),
    }
}

fn print_pair(ip: &str, port: &Value) -> String {
    match (port["port"].as_i64(), ip.parse()) {
        (None, _) => ip.into(),
        (Some(port), Ok(IpAddr::V6(_))) => format!("[{ip}]:{port}"),
        (Some(port), _) => format!("{ip}:{port}"),
    }
}
