//! The variables that tell a container where Services are.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use serde::Deserialize;
use skerry_reconcile::kinds::{self, ServicePort};
use skerry_reconcile::{Api, ApiError};

pub struct Service {
    name: String,
    address: IpAddr,
    ports: Vec<ServicePort>,
}

/// Those with a cluster IP. The list is read afresh, since a Service is often made just before the pod that needs it.
pub async fn list(api: &Api, namespace: &str) -> Result<Vec<Service>, ApiError> {
    #[derive(Deserialize)]
    struct List {
        items: Vec<kinds::Service>,
    }
    let list: List =
        api.get_path(&format!("/api/v1/namespaces/{namespace}/services"), "application/json").await?.parse()?;
    let with_address = list.items.into_iter().filter_map(|kinds::Service { metadata, spec, .. }| {
        Some(Service { name: metadata.name.to_string(), address: spec.cluster_ip.parse().ok()?, ports: spec.ports })
    });
    Ok(with_address.collect())
}

impl Service {
    /// The one that pods of every namespace are told of.
    pub fn of_api(address: Ipv4Addr) -> Self {
        let port = ServicePort { name: "https".into(), port: 443, ..ServicePort::default() };
        Self { name: "kubernetes".into(), address: address.into(), ports: vec![port] }
    }

    /// Kubernetes' own names, and those of Docker's links.
    pub fn variables(&self) -> Vec<(String, String)> {
        let mut all = Vec::new();
        let mut add = |suffix: &str, value: &dyn ToString| {
            all.push((format!("{}_{suffix}", self.name).replace('-', "_").to_uppercase(), value.to_string()))
        };
        add("SERVICE_HOST", &self.address);
        for (position, ServicePort { name, port, protocol, .. }) in self.ports.iter().enumerate() {
            let protocol = format!("{protocol:?}").to_lowercase();
            let url = format!("{protocol}://{}", SocketAddr::new(self.address, *port));
            if position == 0 {
                add("SERVICE_PORT", port);
                add("PORT", &url);
            }
            if !name.is_empty() {
                add(&format!("SERVICE_PORT_{name}"), port);
            }
            let link = format!("PORT_{port}_{protocol}");
            add(&link, &url);
            add(&format!("{link}_PROTO"), &protocol);
            add(&format!("{link}_PORT"), port);
            add(&format!("{link}_ADDR"), &self.address);
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use skerry_reconcile::kinds::Protocol;

    use super::*;

    #[test]
    fn a_port_has_variables_in_both_styles() {
        let port = ServicePort { name: "dns-udp".into(), port: 53, protocol: Protocol::Udp, ..ServicePort::default() };
        let service = Service { name: "my-dns".into(), address: [10, 43, 0, 9].into(), ports: vec![port] };
        let found = service.variables().into_iter().map(|(name, value)| format!("{name}={value}")).join(" ");
        let expected = "MY_DNS_SERVICE_HOST=10.43.0.9 MY_DNS_SERVICE_PORT=53 MY_DNS_PORT=udp://10.43.0.9:53 \
            MY_DNS_SERVICE_PORT_DNS_UDP=53 MY_DNS_PORT_53_UDP=udp://10.43.0.9:53 MY_DNS_PORT_53_UDP_PROTO=udp \
            MY_DNS_PORT_53_UDP_PORT=53 MY_DNS_PORT_53_UDP_ADDR=10.43.0.9";
        assert_eq!(found, expected);
    }
}
