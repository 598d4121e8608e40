//! A service's defaults, and what an update keeps or drops.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use super::{has_cluster_ip, has_health_check, has_node_ports, is_external, is_load_balancer, is_only_a_name};
use crate::toolkit::Json;

type Test = fn(&Value) -> bool;

/// Fields that only some services have, with the test for those that do.
const CONDITIONAL_FIELDS: &[(&str, Test)] = &[
    ("clusterIP", has_cluster_ip),
    ("clusterIPs", has_cluster_ip),
    ("ipFamilies", has_cluster_ip),
    ("ipFamilyPolicy", has_cluster_ip),
    ("internalTrafficPolicy", has_cluster_ip),
    ("externalTrafficPolicy", is_external),
    ("healthCheckNodePort", has_health_check),
    ("allocateLoadBalancerNodePorts", is_load_balancer),
    ("loadBalancerClass", is_load_balancer),
];

pub fn default(service: &mut Value) {
    service.edit("spec", default_spec);
    if is_load_balancer(&service["spec"]) {
        for address in service.list_mut("status.loadBalancer.ingress").iter_mut().filter(|address| address.has("ip")) {
            address.set_default("ipMode", "VIP");
        }
    }
}

fn default_spec(spec: &mut Value) {
    spec.set_default("type", "ClusterIP");
    spec.set_default("sessionAffinity", "None");
    match spec.text("sessionAffinity") {
        "None" => drop(spec.unset("sessionAffinityConfig")),
        "ClientIP" => spec.set_default("sessionAffinityConfig.clientIP.timeoutSeconds", 3 * 3600),
        _ => {}
    }
    for port in spec.list_mut("ports") {
        port.set_default("protocol", "TCP");
        if port.int("targetPort") == 0 && port.text("targetPort").is_empty() {
            port.set("targetPort", port.int("port"));
        }
    }
    if is_external(spec) {
        spec.set_default("externalTrafficPolicy", "Cluster");
    }
    if has_cluster_ip(spec) {
        spec.set_default("internalTrafficPolicy", "Cluster");
    }
    if is_load_balancer(spec) {
        spec.set_default("allocateLoadBalancerNodePorts", true);
    }
}

pub fn create(service: &mut Value) {
    service.set("status.loadBalancer", Map::new());
    service.edit("spec", |spec| {
        if !spec.has("clusterIPs") {
            list_cluster_ip(spec);
        }
        default_families(spec);
    });
}

pub fn update(new: &mut Value, old: &Value) {
    let old = &old["spec"];
    new.edit("spec", |spec| {
        keep_allocations(spec, old);
        // A client that knows only `clusterIP` sends the list back as it was.
        if !spec.has("clusterIPs") || spec["clusterIP"] != old["clusterIP"] && spec["clusterIPs"] == old["clusterIPs"] {
            list_cluster_ip(spec);
        }
        drop_what_no_longer_applies(spec, old);
        keep_families(spec, old);
        default_families(spec);
    });
    if !is_load_balancer(&new["spec"]) {
        new.set("status.loadBalancer", Map::new());
    }
}

fn list_cluster_ip(spec: &mut Value) {
    match spec.get("clusterIP").cloned() {
        Some(address) => spec.set("clusterIPs", vec![address]),
        None => drop(spec.unset("clusterIPs")),
    }
}

/// Applying the same manifest again must not lose what the server allocated.
fn keep_allocations(spec: &mut Value, old: &Value) {
    let both = |test: Test| test(spec) && test(old);
    let kept = [
        ("clusterIP", both(has_cluster_ip)),
        ("clusterIPs", both(has_cluster_ip)),
        ("healthCheckNodePort", both(has_health_check)),
    ];
    if both(has_node_ports) && spec["allocateLoadBalancerNodePorts"] != false {
        keep_node_ports(spec, old);
    }
    for (name, applies) in kept {
        if applies && !spec.has(name) {
            spec.copy_from(old, name);
        }
    }
}

fn node_ports(spec: &Value) -> HashSet<i64> {
    spec.list("ports").iter().filter_map(|port| port["nodePort"].as_i64()).collect()
}

fn keep_node_ports(spec: &mut Value, old: &Value) {
    let taken = node_ports(spec);
    let by_name: HashMap<_, _> =
        old.list("ports").iter().map(|port| (port.text("name"), port.int("nodePort"))).collect();
    for port in spec.list_mut("ports") {
        if let Some(&number) = by_name.get(port.text("name")).filter(|&number| *number != 0 && !taken.contains(number))
        {
            port.set_default("nodePort", number);
        }
    }
}

/// A change of type takes with it the fields of the old type, unless the client has edited them.
fn drop_what_no_longer_applies(spec: &mut Value, old: &Value) {
    for (name, applies) in CONDITIONAL_FIELDS {
        if applies(old) && !applies(spec) && spec[name] == old[name] {
            spec.unset(name);
        }
    }
    if has_node_ports(old) && !has_node_ports(spec) && node_ports(spec).is_subset(&node_ports(old)) {
        spec.list_mut("ports").iter_mut().for_each(|port| drop(port.unset("nodePort")));
    }
}

fn keep_families(spec: &mut Value, old: &Value) {
    if has_cluster_ip(spec) && !spec.has("ipFamilyPolicy") && is_only_a_name(spec) == is_only_a_name(old) {
        spec.copy_from(old, "ipFamilyPolicy");
    }
    if spec["ipFamilyPolicy"] == "SingleStack" && spec["ipFamilies"] == old["ipFamilies"] {
        spec.edit("ipFamilies", |families| *families = json!([families[0]]));
    }
}

/// The cluster's services are IPv4.
fn default_families(spec: &mut Value) {
    if !has_cluster_ip(spec) {
        return;
    }
    spec.set_default("ipFamilyPolicy", if is_only_a_name(spec) { "RequireDualStack" } else { "SingleStack" });
    if !spec.has("ipFamilies") {
        spec.set("ipFamilies", vec![if spec.text("clusterIP").contains(':') { "IPv6" } else { "IPv4" }]);
    }
    if is_only_a_name(spec) && spec["ipFamilyPolicy"] != "SingleStack" && spec.list("ipFamilies").len() == 1 {
        let first = spec["ipFamilies"][0].clone();
        spec.set("ipFamilies", json!([first, if first == "IPv4" { "IPv6" } else { "IPv4" }]));
    }
}
