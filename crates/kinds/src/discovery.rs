//! `discovery.k8s.io`: EndpointSlice.

use std::net::IpAddr;

use serde_json::Value;
use skerry_schema::names;

use crate::formats::{self, PROTOCOLS, ensure};
use crate::resource::{Change, Resource, Traits};
use crate::toolkit::table::{AGE, NAME, first_few, or};
use crate::toolkit::{Column, Field, Json, Kind, NameRule, Seen, applicable};

const COLUMNS: &[Column] = &[
    NAME,
    Column::text("AddressType", "The family of the addresses.", |row| row.text("addressType").into()),
    Column::text("Ports", "The ports that each endpoint serves.", |row| {
        or(first_few(row.list("ports").iter().map(print_port)), "<unset>")
    }),
    Column::text("Endpoints", "The addresses in this slice.", |row| {
        or(first_few(row.list("endpoints").iter().flat_map(|endpoint| endpoint.texts("addresses"))), "<unset>")
    }),
    AGE,
];

pub fn endpoint_slice() -> Resource {
    Kind {
        traits: Traits { has_generation: true, ..Traits::default() },
        default,
        prepare_create: drop_deprecated_topology,
        prepare_update: |new, _| drop_deprecated_topology(new),
        validate,
        warnings,
        is_new_generation: |new, old| {
            ["endpoints", "ports", "metadata.labels"].iter().any(|path| new.at(path) != old.at(path))
        },
        columns: COLUMNS,
        ..Kind::namespaced("discovery.k8s.io/v1", "EndpointSlice", "endpointslices")
    }
    .build()
}

fn default(slice: &mut Value) {
    // Upstream's store does not tell an empty list from none.
    for name in ["endpoints", "ports"] {
        if slice.list(name).is_empty() {
            slice.set(name, Value::Null);
        }
    }
    for port in slice.list_mut("ports") {
        port.set_default("name", "");
        port.set_default("protocol", "TCP");
    }
}

fn drop_deprecated_topology(slice: &mut Value) {
    for endpoint in slice.list_mut("endpoints") {
        endpoint.unset("deprecatedTopology");
    }
}

fn validate(slice: Field) {
    let address_type = slice.field("addressType").immutable().required().one_of(&["FQDN", "IPv4", "IPv6"]);
    for endpoint in slice.field("endpoints").max_items(1000).items() {
        check_addresses(endpoint.field("addresses").required().max_items(100), address_type.str());
        check_endpoint(endpoint);
    }
    let mut port_names = Seen::new();
    for port in slice.field("ports").max_items(20_000).items() {
        port.field("name").unique(&mut port_names).unless_empty().format(names::dns_label);
        port.field("protocol").one_of(PROTOCOLS);
        port.field("appProtocol").format(names::qualified_name);
    }
}

fn fully_qualified(text: &str) -> Result<(), String> {
    let name = text.strip_suffix('.').unwrap_or(text);
    names::dns_subdomain(name)?;
    ensure(name.contains('.'), "should be a domain with at least two segments separated by dots")?;
    name.split('.').try_for_each(names::dns_label)
}

fn check_addresses(addresses: Field, address_type: &str) {
    for address in addresses.items() {
        let family = address.str().parse::<IpAddr>().map(|ip| if ip.is_ipv4() { "IPv4" } else { "IPv6" });
        match address_type {
            "FQDN" => _ = address.format(fully_qualified),
            "IPv4" | "IPv6" => {
                address.format(formats::routable_ip);
                if family.is_ok_and(|family| family != address_type) {
                    addresses.invalid_value(address.value, &format!("must be an {address_type} address"));
                }
            }
            _ => {}
        }
    }
}

fn check_endpoint(endpoint: Field) {
    endpoint.field("nodeName").format(names::dns_subdomain);
    endpoint.field("hostname").format(names::dns_label);
    for (hints, rule) in [("hints.forZones", names::label_value as NameRule), ("hints.forNodes", names::dns_subdomain)]
    {
        let mut seen = Seen::new();
        for hint in endpoint.field(hints).max_items(8).items() {
            hint.field("name").unique(&mut seen).format(rule);
        }
    }
}

fn warnings(change: Change) -> Vec<String> {
    let deprecated = change.old.is_none() && change.new.text("addressType") == "FQDN";
    applicable([(deprecated, "addressType: FQDN endpoints are deprecated")])
}

fn print_port(port: &Value) -> String {
    match (port["port"].as_i64(), port["name"].as_str()) {
        (Some(number), _) => number.to_string(),
        (None, name) => name.unwrap_or("*").into(),
    }
}
