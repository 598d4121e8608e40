//! Validates services.

use skerry_schema::names;

use super::{has_cluster_ip, has_health_check, is_external, is_headless, is_load_balancer, is_only_a_name};
use crate::formats::{self, PROTOCOLS};
use crate::labels;
use crate::toolkit::{Field, Json, Seen};

const TRAFFIC_POLICIES: &[&str] = &["Cluster", "Local"];

pub fn check(service: Field) {
    let spec = service.field("spec");
    spec.field("type").required().one_of(&["ClusterIP", "ExternalName", "LoadBalancer", "NodePort"]);
    if has_cluster_ip(spec.value) {
        check_cluster_ips(spec);
        check_families(spec);
    } else {
        check_external_name(spec);
    }
    check_ports(spec);
    labels::check(spec.field("selector"));
    spec.field("sessionAffinity").required().one_of(&["ClientIP", "None"]);
    spec.field("sessionAffinityConfig.clientIP.timeoutSeconds").between(1, 86400);
    spec.each("externalIPs", |address| _ = address.format(formats::routable_ip));
    check_load_balancer(spec);
    check_traffic(spec);
}

fn check_external_name(spec: Field) {
    for name in ["clusterIPs", "ipFamilies", "ipFamilyPolicy"] {
        spec.field(name).forbid("may not be set for ExternalName services");
    }
    spec.field("externalName").required().format(|name| names::dns_subdomain(name.strip_suffix('.').unwrap_or(name)));
}

fn check_cluster_ips(spec: Field) {
    let addresses = spec.field("clusterIPs");
    let first = addresses.index(0);
    if *first.value != spec.value["clusterIP"] {
        return addresses.invalid("first value must match `clusterIP`");
    }
    if first.is_changed() && first.old().is_some_and(|old| !old.is_null()) {
        first.invalid("may not change once set");
    }
    if addresses.len() > 1 {
        addresses.invalid("may hold only one value, since this cluster is not configured for dual-stack services");
    }
    if !is_headless(spec.value) {
        first.format(formats::ip);
    } else if spec.value["type"] != "ClusterIP" {
        first.invalid(&format!("may not be set to 'None' for {} services", spec.value.text("type")));
    }
}

fn check_families(spec: Field) {
    let policy = spec.field("ipFamilyPolicy").one_of(&["PreferDualStack", "RequireDualStack", "SingleStack"]);
    let families = spec.field("ipFamilies");
    let mut seen = Seen::new();
    for family in families.items() {
        family.one_of(&["IPv4", "IPv6"]).unique(&mut seen);
        if family.str() == "IPv6" && !is_only_a_name(spec.value) {
            family.invalid("not configured on this cluster");
        }
    }
    if policy.str() == "SingleStack" && families.len() > 1 {
        policy.invalid("must be 'RequireDualStack' or 'PreferDualStack' when multiple IP families are specified");
    }
    if policy.str() == "RequireDualStack" && !is_only_a_name(spec.value) {
        policy.invalid("this cluster is not configured for dual-stack services");
    }
}

fn check_ports(spec: Field) {
    let ports = spec.field("ports");
    if has_cluster_ip(spec.value) && !is_headless(spec.value) {
        ports.required();
    }
    let (mut seen_names, mut numbers, mut node_ports) = (Seen::new(), Seen::new(), Seen::new());
    for port in ports.items() {
        let name = port.field("name").format(names::dns_label).unique(&mut seen_names);
        if ports.len() > 1 {
            name.required();
        }
        let protocol = port.field("protocol").required().one_of(PROTOCOLS).str();
        port.field("port").port();
        port.unique_by(&mut numbers, (protocol, port.value.int("port")));
        formats::check_port_or_name(port.field("targetPort"));
        port.field("appProtocol").format(names::qualified_name);
        let node_port = port.field("nodePort").unique_by(&mut node_ports, (protocol, port.value.int("nodePort")));
        if spec.value["type"] == "ClusterIP" {
            node_port.forbid("may not be used when `type` is 'ClusterIP'");
        }
    }
}

fn check_load_balancer(spec: Field) {
    const ONLY: &str = "may only be used when `type` is 'LoadBalancer'";
    // Upstream's path has a capital here.
    let ranges = spec.field("LoadBalancerSourceRanges").holding(&spec.value["loadBalancerSourceRanges"]);
    ranges.items().for_each(|range| _ = range.format(|range| formats::cidr(range.trim())));
    let class = spec.field("loadBalancerClass");
    if !is_load_balancer(spec.value) {
        ranges.forbid(ONLY);
        class.forbid(ONLY);
        spec.field("allocateLoadBalancerNodePorts").forbid(ONLY);
    } else if class.format(names::qualified_name).is_changed() && spec.old().is_some_and(is_load_balancer) {
        class.invalid("may not change once set");
    }
}

fn check_traffic(spec: Field) {
    let external = spec.field("externalTrafficPolicy");
    if is_external(spec.value) {
        external.required().one_of(TRAFFIC_POLICIES);
    } else if external.is_set() {
        external.invalid("may only be set for externally-accessible services");
    }
    spec.field("internalTrafficPolicy").one_of(TRAFFIC_POLICIES);
    spec.field("trafficDistribution").one_of(&["PreferClose", "PreferSameZone", "PreferSameNode"]);
    let health = spec.field("healthCheckNodePort");
    if !has_health_check(spec.value) {
        if health.is_set() {
            health.invalid("may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'");
        }
    } else if health.port().is_changed() && spec.old().is_some_and(has_health_check) {
        health.forbidden("field is immutable");
    }
}

pub fn check_status(status: Field) {
    let addresses = status.field("loadBalancer.ingress");
    if !is_load_balancer(&status.change().new["spec"]) {
        addresses.forbid("may only be used when `spec.type` is 'LoadBalancer'");
        return;
    }
    for address in addresses.items() {
        formats::check_load_balancer_address(address);
        let mode = address.field("ipMode");
        if address.value.has("ip") {
            mode.one_of(&["Proxy", "VIP"]);
        } else {
            mode.forbid("may not be specified when `ip` is not set");
        }
    }
}
