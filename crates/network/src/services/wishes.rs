//! The frontends that Services and pods ask for.

use std::net::{IpAddr, Ipv4Addr, SocketAddrV4};

use ipnet::Ipv4Net;
use skerry_reconcile::kinds::{PodSummary, Service, SessionAffinity, TrafficPolicy};

use super::claims::{Claim, Purpose};
use super::frontend::{Affinity, Frontend, Reach, Target};
use crate::directory::Port;

/// What listed the allowed clients before `spec.loadBalancerSourceRanges` existed.
const SOURCE_RANGES_ANNOTATION: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";
const DEFAULT_AFFINITY_SECONDS: u32 = 3 * 60 * 60;

#[derive(Default)]
pub(super) struct Wishes {
    /// The ports of the cluster IP that have endpoints. The rest of the Service range refuses connections.
    pub internal: Vec<(Frontend, Target)>,
    pub external: Vec<Claim>,
}

/// Whether it is the node's part to give this Service an address.
pub(super) fn is_balanced_here(service: &Service) -> bool {
    service.spec.r#type == "LoadBalancer" && service.spec.load_balancer_class.is_none()
}

/// `ports` and `local` are the Service's ports with all endpoints, and with those on this node.
pub(super) fn of_service(service: &Service, ports: Vec<Port>, local: Vec<Port>, node: Ipv4Addr) -> Wishes {
    let (spec, mut wishes) = (&service.spec, Wishes::default());
    let Ok(cluster_ip) = spec.cluster_ip.parse() else { return wishes };
    let (balancers, sources) = (balancer_addresses(service, node), allowed_sources(service));
    for ((port, local), wanted) in ports.into_iter().zip(local).zip(&spec.ports) {
        let at = |ip, number| Frontend::new(ip, number, port.protocol);
        let affinity = (spec.session_affinity == SessionAffinity::ClientIp).then(|| Affinity {
            service: at(cluster_ip, port.number),
            seconds: spec.session_affinity_config.client_ip.timeout_seconds.unwrap_or(DEFAULT_AFFINITY_SECONDS),
        });
        if !port.backends.is_empty() {
            let usable = if spec.internal_traffic_policy == TrafficPolicy::Local { &local } else { &port };
            wishes
                .internal
                .push((at(cluster_ip, port.number), Target { affinity, ..Target::direct(usable.backends.clone()) }));
        }
        let reach = match spec.external_traffic_policy {
            TrafficPolicy::Cluster => Reach::Masqueraded,
            TrafficPolicy::Local => Reach::Local(local.backends),
        };
        let mut claim = |purpose, frontend, sources| {
            let target = Target { backends: port.backends.clone(), reach: reach.clone(), affinity, sources };
            wishes.external.push(Claim { purpose, frontend, target });
        };
        // Of two claims to one frontend the first holds, so an external IP cannot undo the source ranges.
        for &(purpose, ip) in &balancers {
            claim(purpose, at(ip, port.number), sources.clone());
        }
        for ip in spec.external_ips.iter().filter_map(|ip| ip.parse().ok()) {
            claim(Purpose::ExternalAddress, at(ip, port.number), None);
        }
        if let Some(number @ 1..) = wanted.node_port {
            claim(Purpose::NodePort, at(Ipv4Addr::UNSPECIFIED, number), None);
        }
    }
    wishes
}

/// The node's address, or those that another class's controller delivers to the node unchanged.
fn balancer_addresses(service: &Service, node: Ipv4Addr) -> Vec<(Purpose, Ipv4Addr)> {
    if is_balanced_here(service) {
        return vec![(Purpose::LoadBalancer, node)];
    }
    let delivered =
        service.status.load_balancer.ingress.iter().filter(|entry| entry.ip_mode.as_deref() != Some("Proxy"));
    let addresses = delivered.filter_map(|entry| entry.ip.parse::<Ipv4Addr>().ok());
    let usable =
        addresses.filter(|ip| service.spec.r#type == "LoadBalancer" && !ip.is_unspecified() && !ip.is_loopback());
    usable.map(|ip| (Purpose::ExternalAddress, ip)).collect()
}

fn allowed_sources(service: &Service) -> Option<Vec<Ipv4Net>> {
    let mut listed: Vec<&str> = service.spec.load_balancer_source_ranges.iter().map(|range| range.trim()).collect();
    if listed.is_empty() {
        let annotation = service.metadata.annotations.get(SOURCE_RANGES_ANNOTATION)?;
        listed.extend(annotation.split(',').map(str::trim).filter(|range| !range.is_empty()));
    }
    let ranges = Ipv4Net::aggregate(&listed.iter().filter_map(|range| range.parse().ok()).collect());
    (!listed.is_empty() && ranges != [Ipv4Net::default()]).then_some(ranges)
}

/// A pod on the node's network binds its ports itself.
pub(super) fn of_pod(pod: &PodSummary) -> Vec<Claim> {
    let address = pod.ips.iter().find_map(|&ip| ipv4(ip)).filter(|_| !pod.host_network && !pod.is_finished());
    let claims = pod.host_ports.iter().filter_map(|port| {
        Some(Claim {
            purpose: Purpose::HostPort,
            frontend: Frontend::new(port.ip.map_or(Some(Ipv4Addr::UNSPECIFIED), ipv4)?, port.port, port.protocol),
            target: Target::direct(vec![SocketAddrV4::new(address?, port.container_port)]),
        })
    });
    claims.collect()
}

fn ipv4(ip: IpAddr) -> Option<Ipv4Addr> {
    if let IpAddr::V4(ip) = ip { Some(ip) } else { None }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn service(spec: Value) -> Service {
        let status =
            json!({"loadBalancer": {"ingress": [{"ip": "192.0.2.8"}, {"ip": "192.0.2.9", "ipMode": "Proxy"}]}});
        let service: Service = serde_json::from_value(json!({"spec": spec, "status": status})).unwrap();
        let ports = serde_json::from_value(json!([{"port": 80, "nodePort": 30080}])).unwrap();
        Service { spec: skerry_reconcile::kinds::ServiceSpec { ports, ..service.spec }, ..service }
    }

    #[test]
    fn each_type_claims_its_addresses() {
        let ip = "10.43.0.5";
        let cases: [(_, &[&str]); 4] = [
            (json!({"clusterIP": "None", "externalIPs": ["192.0.2.7"]}), &[]),
            (json!({"clusterIP": ip, "externalIPs": ["192.0.2.7", "fd00::1"]}), &["192.0.2.7:80", "0.0.0.0:30080"]),
            (json!({"clusterIP": ip, "type": "LoadBalancer"}), &["192.0.2.1:80", "0.0.0.0:30080"]),
            (
                json!({"clusterIP": ip, "type": "LoadBalancer", "loadBalancerClass": "a.test/b"}),
                &["192.0.2.8:80", "0.0.0.0:30080"],
            ),
        ];
        for (spec, expected) in cases {
            let service = service(spec);
            let ports = || crate::directory::ports(&service, &[], None);
            let wishes = of_service(&service, ports(), ports(), [192, 0, 2, 1].into());
            let claimed: Vec<_> = wishes.external.iter().map(|claim| claim.frontend.address.to_string()).collect();
            assert_eq!(claimed, expected);
        }
    }

    #[test]
    fn source_ranges_are_merged_and_never_open_by_accident() {
        for (ranges, expected) in [
            (json!([]), "None"),
            (json!(["10.0.0.0/8", "0.0.0.0/0"]), "None"),
            (json!([" 10.1.2.3/16 ", "10.1.4.0/24", "fd00::/8"]), "Some([10.1.0.0/16])"),
            (json!(["fd00::/8"]), "Some([])"),
        ] {
            let sources = allowed_sources(&service(json!({"loadBalancerSourceRanges": ranges})));
            assert_eq!(format!("{sources:?}"), expected);
        }
    }
}
