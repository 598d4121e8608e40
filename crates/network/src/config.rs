//! The address ranges of a cluster and of one node in it.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;

/// The bridge that joins a node's pods.
pub(crate) const BRIDGE: &str = "skerry0";
/// The VXLAN link to the other nodes.
pub(crate) const OVERLAY: &str = "skerry-vxlan";
/// A pod's end of its link to the bridge.
pub(crate) const POD_INTERFACE: &str = "eth0";

/// The DNS domain of Services and pods.
pub const CLUSTER_DOMAIN: &str = "cluster.local";

/// Address ranges. The default suits the first node of a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    /// This node's part of `cluster_cidr`.
    pub pod_cidr: Ipv4Net,
    /// The pods of every node.
    pub cluster_cidr: Ipv4Net,
    pub service_cidr: Ipv4Net,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            pod_cidr: Ipv4Net::new_assert(Ipv4Addr::new(10, 42, 0, 0), 24),
            cluster_cidr: Ipv4Net::new_assert(Ipv4Addr::new(10, 42, 0, 0), 16),
            service_cidr: Ipv4Net::new_assert(Ipv4Addr::new(10, 43, 0, 0), 16),
        }
    }
}

impl Config {
    /// The bridge's address, the first of the pod range.
    pub fn gateway(&self) -> Ipv4Addr {
        Ipv4Addr::from_bits(self.pod_cidr.network().to_bits().saturating_add(1))
    }

    /// Where pods and the node find the cluster's DNS, on port 53: the tenth address of the Service range.
    pub fn dns_address(&self) -> Ipv4Addr {
        Ipv4Addr::from_bits(self.service_cidr.network().to_bits().saturating_add(10))
    }

    pub(crate) fn pod_addresses(&self) -> impl Iterator<Item = Ipv4Addr> + use<> {
        self.pod_cidr.hosts().skip(1)
    }

    pub(crate) fn validate(&self) -> Result<(), String> {
        let Self { pod_cidr: pods, cluster_cidr: cluster, service_cidr: services } = self;
        if let Some(range) = [pods, cluster, services].into_iter().find(|range| **range != range.trunc()) {
            return Err(format!("{range} is an address in a range: write {}", range.trunc()));
        }
        // A Linux bridge has 1,023 ports.
        if !(22..=30).contains(&pods.prefix_len()) {
            return Err(format!("the node's pod range {pods} must have a prefix from /22 to /30"));
        }
        if !cluster.contains(pods) {
            return Err(format!("the node's pod range {pods} is outside the cluster's, {cluster}"));
        }
        if cluster.contains(services) || services.contains(cluster) {
            return Err(format!("the Service range {services} overlaps the pod range {cluster}"));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unusable_ranges_are_refused_with_the_cause() {
        assert_eq!(Config::default().validate(), Ok(()));
        for (pods, services, cause) in [
            ("10.42.0.1/24", "10.43.0.0/16", "write 10.42.0.0/24"),
            ("10.42.0.0/31", "10.43.0.0/16", "/22 to /30"),
            ("10.42.0.0/16", "10.43.0.0/16", "/22 to /30"),
            ("10.44.0.0/24", "10.43.0.0/16", "outside"),
            ("10.42.0.0/24", "10.42.8.0/24", "overlaps"),
            ("10.42.0.0/24", "10.0.0.0/8", "overlaps"),
        ] {
            let (pod_cidr, service_cidr) = (pods.parse().unwrap(), services.parse().unwrap());
            let error = Config { pod_cidr, service_cidr, ..Config::default() }.validate().unwrap_err();
            assert!(error.contains(cause), "{pods} and {services}: {error}");
        }
    }
}
