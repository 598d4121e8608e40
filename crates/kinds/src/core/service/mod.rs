//! Service. The API server allocates its addresses and node ports, after preparation and before validation.

mod prepare;
mod validate;

use itertools::Itertools;
use serde_json::Value;
use skerry_schema::names;

use crate::labels;
use crate::networking::load_balancer_addresses;
use crate::resource::{Change, Resource, Traits};
use crate::toolkit::table::{AGE, NAME, or, or_none};
use crate::toolkit::{Column, Json, Kind, Row, applicable};

const COLUMNS: &[Column] = &[
    NAME,
    Column::text("Type", "How the service is exposed.", |row| row.text("spec.type").into()),
    Column::text("Cluster-IP", "Its address inside the cluster.", |row| or_none(row.text("spec.clusterIP"))),
    Column::text("External-IP", "Its addresses outside the cluster.", print_external_addresses),
    Column::text("Port(s)", "Its ports, with their node ports.", |row| {
        or_none(row.list("spec.ports").iter().map(print_port).join(","))
    }),
    AGE,
    Column::text("Selector", "The labels of the pods behind it.", |row| labels::print(row.at("spec.selector"))).wide(),
];

pub fn resource() -> Resource {
    Kind {
        short_names: &["svc"],
        categories: &["all"],
        name_rule: names::dns1035_label,
        traits: Traits { creates_on_update: true, returns_deleted_object: true, ..Traits::default() },
        has_status: true,
        default: prepare::default,
        prepare_create: prepare::create,
        prepare_update: prepare::update,
        validate: validate::check,
        validate_status: validate::check_status,
        warnings,
        selectable: &["spec.clusterIP", "spec.type"],
        columns: COLUMNS,
        ..Kind::namespaced("v1", "Service", "services")
    }
    .build()
}

fn is_headless(spec: &Value) -> bool {
    spec["clusterIP"] == "None"
}

/// Such a service only names addresses that someone else lists, so any family suits it.
fn is_only_a_name(spec: &Value) -> bool {
    is_headless(spec) && !spec.has("selector")
}

fn is_load_balancer(spec: &Value) -> bool {
    spec["type"] == "LoadBalancer"
}

fn has_cluster_ip(spec: &Value) -> bool {
    spec["type"] != "ExternalName"
}

fn has_node_ports(spec: &Value) -> bool {
    spec["type"] == "NodePort" || is_load_balancer(spec)
}

fn is_external(spec: &Value) -> bool {
    has_node_ports(spec) || spec["type"] == "ClusterIP" && spec.has("externalIPs")
}

fn has_health_check(spec: &Value) -> bool {
    is_load_balancer(spec) && spec["externalTrafficPolicy"] == "Local"
}

fn warnings(change: Change) -> Vec<String> {
    let spec = &change.new["spec"];
    if change.old.is_some_and(|old| old["spec"] == *spec) {
        return Vec::new();
    }
    let cases = [
        (
            has_cluster_ip(spec) && spec.has("externalName"),
            "spec.externalName: is ignored unless the type is ExternalName",
        ),
        (
            spec.has("loadBalancerIP") && !spec.has("loadBalancerClass"),
            "spec.loadBalancerIP: has no effect, since Skerry serves a load balancer at the node's address",
        ),
        (spec.has("trafficDistribution"), "spec.trafficDistribution: has no effect on Skerry"),
    ];
    applicable(cases)
}

fn print_external_addresses(row: &Row) -> String {
    let mut listed = row.texts("spec.externalIPs");
    match row.text("spec.type") {
        "ExternalName" => row.text("spec.externalName").into(),
        "LoadBalancer" => or(load_balancer_addresses(row).chain(listed).join(","), "<pending>"),
        _ => or_none(listed.join(",")),
    }
}

fn print_port(port: &Value) -> String {
    match port.int("nodePort") {
        0 => format!("{}/{}", port.int("port"), port.text("protocol")),
        node_port => format!("{}:{node_port}/{}", port.int("port"), port.text("protocol")),
    }
}
