//! What a pod is called, and how it finds others by name.

pub mod resolver;

use std::net::Ipv4Addr;

use itertools::Itertools;
use skerry_network::CLUSTER_DOMAIN;

use super::spec::Pod;
use crate::default_name;
use crate::registration::host_label;

const STANDARD_HOSTS: &str = "# Kubernetes-managed hosts file.
127.0.0.1\tlocalhost
::1\tlocalhost ip6-localhost ip6-loopback
fe00::0\tip6-localnet
fe00::0\tip6-mcastprefix
fe00::1\tip6-allnodes
fe00::2\tip6-allrouters
";

fn short_name(pod: &Pod) -> &str {
    if pod.spec.hostname.is_empty() { host_label(&pod.meta.name) } else { &pod.spec.hostname }
}

fn full_name(pod: &Pod) -> Option<String> {
    let (subdomain, namespace) = (&pod.spec.subdomain, &pod.meta.namespace);
    (!subdomain.is_empty()).then(|| format!("{}.{subdomain}.{namespace}.svc.{CLUSTER_DOMAIN}", short_name(pod)))
}

/// What `hostname` prints in the pod.
pub fn kernel_hostname(pod: &Pod) -> String {
    match full_name(pod) {
        _ if pod.spec.host_network => default_name(),
        Some(name) if pod.spec.set_hostname_as_fqdn => name,
        _ => short_name(pod).to_owned(),
    }
}

/// The pod's `/etc/hosts`.
pub fn hosts(pod: &Pod, address: Ipv4Addr) -> String {
    let mut hosts = if pod.spec.host_network {
        let own = std::fs::read("/etc/hosts").unwrap_or_default();
        format!("# Kubernetes-managed hosts file (host network).\n{}", String::from_utf8_lossy(&own))
    } else {
        let names = full_name(pod).into_iter().chain([short_name(pod).to_owned()]).join("\t");
        format!("{STANDARD_HOSTS}{address}\t{names}\n")
    };
    if !pod.spec.host_aliases.is_empty() {
        hosts.push_str("\n# Entries added by HostAliases.\n");
        hosts.extend(pod.spec.host_aliases.iter().map(|host| format!("{}\t{}\n", host.ip, host.hostnames.join("\t"))));
    }
    hosts
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::fixture::pod_with;
    use super::*;

    #[test]
    fn a_subdomain_makes_a_full_name() {
        let full = "db.set.shop.svc.cluster.local";
        for (spec, hostname, entry) in [
            (json!({"setHostnameAsFQDN": true}), "web", "web".to_owned()),
            (json!({"hostname": "db", "subdomain": "set"}), "db", format!("{full}\tdb")),
            (json!({"hostname": "db", "subdomain": "set", "setHostnameAsFQDN": true}), full, format!("{full}\tdb")),
        ] {
            let pod = pod_with(spec);
            assert_eq!(kernel_hostname(&pod), hostname);
            assert_eq!(hosts(&pod, Ipv4Addr::new(10, 0, 0, 2)).lines().last().unwrap(), format!("10.0.0.2\t{entry}"));
        }
    }
}
