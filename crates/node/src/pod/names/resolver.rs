//! A pod's `/etc/resolv.conf`.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr};
use std::path::Path;

use itertools::Itertools;
use skerry_network::CLUSTER_DOMAIN;
use skerry_runtime::Sandbox;

use super::super::spec::{DnsPolicy, Pod};

/// What resolver libraries read at most.
const NAMESERVERS: usize = 3;
const SEARCHES: usize = 32;
const SEARCH_LINE: usize = 2048;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Resolver {
    pub nameservers: Vec<String>,
    pub searches: Vec<String>,
    /// Each is `name` or `name:value`.
    options: Vec<String>,
}

impl Resolver {
    /// Leaves out nameservers on the host's loopback, such as systemd's stub, unless the pod can reach them.
    pub fn of_host(path: &Path, reaches_loopback: bool) -> Self {
        let mut host = Self::parse(&String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()));
        host.nameservers.retain(|server| reaches_loopback || !server.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()));
        host
    }

    /// What the containers in this sandbox are told.
    pub fn of_sandbox(sandbox: &Sandbox) -> Self {
        Self::of_host(&sandbox.dir().join("resolv.conf"), true)
    }

    fn parse(text: &str) -> Self {
        let mut found = Self::default();
        for line in text.lines() {
            let mut words = line.split_whitespace().take_while(|word| !word.starts_with(['#', ';']));
            match words.next() {
                Some("nameserver") => found.nameservers.extend(words.next().map(String::from)),
                Some("search") => {
                    let domains = words.map(|domain| domain.trim_end_matches('.')).filter(|domain| !domain.is_empty());
                    found.searches = domains.map(String::from).collect();
                }
                Some("options") => words.for_each(|option| found.set_option(option.to_owned())),
                _ => {}
            }
        }
        found
    }

    fn set_option(&mut self, option: String) {
        match self.options.iter_mut().find(|known| known.split(':').next() == option.split(':').next()) {
            Some(known) => *known = option,
            None => self.options.push(option),
        }
    }

    pub fn of_pod(pod: &Pod, host: Self, cluster_dns: Ipv4Addr) -> Self {
        let cluster = vec![cluster_dns.to_string()];
        let mut resolver = match (pod.spec.dns_policy, pod.spec.host_network) {
            (DnsPolicy::None, _) => Self::default(),
            (DnsPolicy::ClusterFirst, false) | (DnsPolicy::ClusterFirstWithHostNet, _) => {
                let own = [format!("{}.svc.", pod.meta.namespace), "svc.".into(), String::new()];
                let searches = own.into_iter().map(|start| start + CLUSTER_DOMAIN).chain(host.searches).collect();
                Self { nameservers: cluster, searches, options: vec!["ndots:5".into()] }
            }
            // The cluster's DNS forwards to the host's nameservers, those on its loopback included.
            _ if host.nameservers.is_empty() => Self { nameservers: cluster, ..host },
            _ => host,
        };
        let wanted = &pod.spec.dns_config;
        resolver.nameservers = resolver.nameservers.iter().chain(&wanted.nameservers).unique().cloned().collect();
        resolver.searches = resolver.searches.iter().chain(&wanted.searches).unique().cloned().collect();
        for option in &wanted.options {
            let option = [&option.name, &option.value].into_iter().filter(|part| !part.is_empty()).join(":");
            // Validation allows any text here, which must not become a second option or another line.
            resolver.set_option(option.replace(|c: char| c.is_whitespace() || c.is_control(), "_"));
        }
        resolver
    }

    /// Drops what no resolver would read, and says so.
    pub fn fit(&mut self) -> Vec<String> {
        let (nameservers, searches) = (self.nameservers.len(), self.searches.len());
        self.nameservers.truncate(NAMESERVERS);
        self.searches.truncate(SEARCHES);
        while self.searches.join(" ").len() > SEARCH_LINE {
            self.searches.pop();
        }
        let lists = [("Nameserver", nameservers, &self.nameservers), ("Search Line", searches, &self.searches)];
        let cut = lists.into_iter().filter(|(_, before, list)| list.len() < *before);
        cut.map(|(name, _, list)| format!("{name} limits were exceeded, so only these apply: {}", list.join(" ")))
            .collect()
    }
}

impl fmt::Display for Resolver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |keyword, words: &[String]| match words {
            [] => Ok(()),
            _ => writeln!(f, "{keyword} {}", words.join(" ")),
        };
        line("search", &self.searches)?;
        self.nameservers.chunks(1).try_for_each(|server| line("nameserver", server))?;
        line("options", &self.options)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::super::fixture::pod_with;
    use super::*;

    const HOST: &str = "# mine\nsearch old\nsearch lan. .\nnameserver 192.0.2.1 # first\noptions ndots:1 rotate\n";

    fn resolver(spec: Value, host: &str) -> Resolver {
        Resolver::of_pod(&pod_with(spec), Resolver::parse(host), Ipv4Addr::new(10, 43, 0, 10))
    }

    #[test]
    fn the_policy_chooses_and_the_config_adds() {
        let cluster =
            "search shop.svc.cluster.local svc.cluster.local cluster.local lan|nameserver 10.43.0.10|options ndots:5";
        let host = "search lan|nameserver 192.0.2.1|options ndots:1 rotate";
        let options = json!([{"name": "ndots", "value": "2"}, {"name": "a\nb"}]);
        let config = json!({"nameservers": ["192.0.2.1", "192.0.2.2"], "searches": ["x"], "options": options});
        for (spec, file, expected) in [
            (json!({}), HOST, cluster),
            (json!({"hostNetwork": true}), HOST, host),
            (json!({"hostNetwork": true, "dnsPolicy": "ClusterFirstWithHostNet"}), HOST, cluster),
            (json!({"dnsPolicy": "Default"}), HOST, host),
            (json!({"dnsPolicy": "Default"}), "", "nameserver 10.43.0.10"),
            (json!({"dnsPolicy": "None", "dnsConfig": {"nameservers": ["192.0.2.2"]}}), HOST, "nameserver 192.0.2.2"),
            (
                json!({"dnsPolicy": "Default", "dnsConfig": config}),
                HOST,
                "search lan x|nameserver 192.0.2.1|nameserver 192.0.2.2|options ndots:2 rotate a_b",
            ),
        ] {
            assert_eq!(resolver(spec, file).to_string().lines().join("|"), expected);
        }
    }

    #[test]
    fn what_exceeds_the_limits_is_dropped_and_named() {
        let searches = Vec::from_iter((0..32).map(|number| format!("d{number}")));
        let config = json!({"nameservers": ["192.0.2.1", "192.0.2.2", "192.0.2.3"], "searches": searches});
        let mut resolver = resolver(json!({"dnsConfig": config}), "");
        let losses = resolver.fit();
        assert!(losses[0].ends_with(": 10.43.0.10 192.0.2.1 192.0.2.2") && losses[1].ends_with("d28"), "{losses:?}");
        assert!(resolver.fit().is_empty());
    }
}
