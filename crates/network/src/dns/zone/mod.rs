//! The records of the cluster's domain and of its addresses.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use hickory_proto::rr::rdata::{A, CNAME, NS, PTR, SOA, SRV, TXT};
use hickory_proto::rr::{Name, RData, Record, RecordType};
use skerry_reconcile::Key;
use skerry_reconcile::kinds::{Endpoint, EndpointSlice, Protocol, Service};

use super::catalog::Catalog;
use crate::{CLUSTER_DOMAIN, Config};

/// In seconds, for records and for denials.
const TTL: u32 = 5;
/// The version of Kubernetes' DNS specification that the records follow.
const SCHEMA_VERSION: &str = "1.1.0";
const REVERSE_DOMAIN: &str = "in-addr.arpa";

#[derive(Debug)]
pub(super) enum Lookup {
    /// The name is somebody else's.
    Foreign,
    /// No such name, says the zone of this SOA record.
    Missing(Record),
    /// The name has no record of the type.
    Empty(Record),
    Found(Vec<Record>),
}

pub(super) struct Zone {
    catalog: Box<dyn Catalog>,
    config: Config,
}

/// A ready endpoint of a Service.
struct Member<'a> {
    address: Ipv4Addr,
    endpoint: &'a Endpoint,
    slice: &'a EndpointSlice,
}

impl Member<'_> {
    fn name(&self, service: &Key) -> Option<Name> {
        let label = self.endpoint.hostname.as_deref().map_or_else(|| dashed(self.address), String::from);
        service_name(service)?.prepend_label(label.as_bytes()).ok()
    }
}

impl Zone {
    pub fn new(catalog: impl Catalog + 'static, config: Config) -> Self {
        Self { catalog: Box::new(catalog), config }
    }

    /// An alias is found whatever the type. Records repeat the case of `name`, which some clients check.
    pub fn lookup(&self, name: &Name, kind: RecordType) -> Lookup {
        let lower: Vec<_> = name.iter().map(|label| String::from_utf8_lossy(label).to_ascii_lowercase()).collect();
        let labels: Vec<_> = lower.iter().map(String::as_str).collect();
        let (domain, data) = if let Some(labels) = below(&labels, CLUSTER_DOMAIN) {
            (CLUSTER_DOMAIN, self.forward(labels, kind))
        } else if let Some(address) = below(&labels, REVERSE_DOMAIN).and_then(|labels| self.own_address(labels)) {
            (REVERSE_DOMAIN, self.reverse(address))
        } else {
            return Lookup::Foreign;
        };
        let authority = || Record::from_rdata(constant(domain), TTL, start_of_authority());
        let Some(mut data) = data else { return Lookup::Missing(authority()) };
        data.retain(|data| kind == RecordType::ANY || [kind, RecordType::CNAME].contains(&data.record_type()));
        if data.is_empty() {
            return Lookup::Empty(authority());
        }
        Lookup::Found(data.into_iter().map(|data| Record::from_rdata(name.clone(), TTL, data)).collect())
    }

    /// What a name in the cluster's domain has, or `None` if there is no such name.
    fn forward(&self, labels: &[&str], kind: RecordType) -> Option<Vec<RData>> {
        match *labels {
            [] => Some(vec![start_of_authority(), RData::NS(NS(own("ns.dns")))]),
            ["svc" | "pod" | "dns"] => Some(Vec::new()),
            ["ns", "dns"] => Some(addresses([self.config.dns_address()])),
            ["dns-version"] => Some(vec![RData::TXT(TXT::try_from(SCHEMA_VERSION.to_owned()).ok()?)]),
            [namespace, "svc" | "pod"] => self.catalog.has_namespace(namespace).then(Vec::new),
            [address, namespace, "pod"] if self.catalog.has_namespace(namespace) => {
                Some(addresses([undashed(address)?]))
            }
            [ref labels @ .., name, namespace, "svc"] => {
                self.of_service(&*self.catalog.service(&Key::new(namespace, name))?, labels, kind)
            }
            _ => None,
        }
    }

    fn of_service(&self, service: &Service, labels: &[&str], kind: RecordType) -> Option<Vec<RData>> {
        if service.spec.r#type == "ExternalName" {
            let target = absolute(&service.spec.external_name).filter(|_| labels.is_empty())?;
            return Some(vec![RData::CNAME(CNAME(target))]);
        }
        let slices = || self.catalog.slices_of(&service.metadata.key());
        let data = match *labels {
            [] => {
                let mut data = match service.spec.cluster_ip.parse() {
                    Ok(address) => addresses([address]),
                    Err(_) => addresses(slices().iter().flat_map(|slice| members(slice)).map(|member| member.address)),
                };
                if kind == RecordType::SRV {
                    data.extend(self.locations(service, |_, _| true));
                }
                data
            }
            [protocol] if protocol.starts_with('_') => {
                return service.spec.ports.iter().any(|port| protocol_label(port.protocol) == protocol).then(Vec::new);
            }
            [host] => {
                let (slices, address) = (slices(), undashed(host));
                let is_named = |member: &Member| {
                    member.endpoint.hostname.as_deref() == Some(host) || Some(member.address) == address
                };
                addresses(slices.iter().flat_map(|slice| members(slice)).filter(is_named).map(|member| member.address))
            }
            [port, protocol] => {
                let port = port.strip_prefix('_').filter(|port| !port.is_empty())?;
                self.locations(service, |name, of_port| name == port && protocol_label(of_port) == protocol)
            }
            _ => return None,
        };
        (!data.is_empty()).then_some(data)
    }

    /// SRV records for the ports whose name and protocol `is_wanted` takes.
    fn locations(&self, service: &Service, is_wanted: impl Fn(&str, Protocol) -> bool) -> Vec<RData> {
        let (key, mut found) = (service.metadata.key(), BTreeSet::new());
        if service.is_headless() {
            for member in self.catalog.slices_of(&key).iter().flat_map(|slice| members(slice)) {
                let ports = member.slice.ports.iter().filter(|port| is_wanted(&port.name, port.protocol));
                found.extend(ports.filter_map(|port| Some((member.name(&key)?, u16::try_from(port.port?).ok()?))));
            }
        } else {
            let ports = service.spec.ports.iter().filter(|port| is_wanted(&port.name, port.protocol));
            found.extend(ports.filter_map(|port| Some((service_name(&key)?, port.port))));
        }
        let weight = u16::try_from(found.len()).map_or(1, |count| (100 / count.max(1)).max(1));
        found.into_iter().map(|(target, port)| RData::SRV(SRV::new(0, weight, port, target))).collect()
    }

    /// The address of a Service or a pod that these labels spell backwards.
    fn own_address(&self, labels: &[&str]) -> Option<Ipv4Addr> {
        let [d, c, b, a] = labels else { return None };
        let address = format!("{a}.{b}.{c}.{d}").parse().ok()?;
        (self.config.service_cidr.contains(&address) || self.config.cluster_cidr.contains(&address)).then_some(address)
    }

    /// Reverse lookups are rare, so they search rather than keep an index in memory.
    fn reverse(&self, address: Ipv4Addr) -> Option<Vec<RData>> {
        let names: BTreeSet<_> = if self.config.service_cidr.contains(&address) {
            let (services, text) = (self.catalog.services(), address.to_string());
            let holders = services.iter().filter(|service| service.spec.cluster_ip == text);
            holders.filter_map(|service| service_name(&service.metadata.key())).collect()
        } else {
            let slices = self.catalog.slices();
            let holders = slices.iter().flat_map(|slice| members(slice)).filter(|member| member.address == address);
            holders.filter_map(|member| member.name(&member.slice.service_key()?)).collect()
        };
        (!names.is_empty()).then(|| names.into_iter().map(|name| RData::PTR(PTR(name))).collect())
    }
}

fn members(slice: &EndpointSlice) -> impl Iterator<Item = Member<'_>> {
    let ready = slice.endpoints.iter().filter(|endpoint| endpoint.is_ready());
    ready.filter_map(move |endpoint| {
        Some(Member { address: endpoint.addresses.first()?.parse().ok()?, endpoint, slice })
    })
}

/// The labels before `domain`, if the name is in it.
fn below<'a>(labels: &'a [&'a str], domain: &str) -> Option<&'a [&'a str]> {
    domain.rsplit('.').try_fold(labels, |labels, last| labels.strip_suffix(&[last]).map(|rest| &labels[..rest.len()]))
}

fn addresses(addresses: impl IntoIterator<Item = Ipv4Addr>) -> Vec<RData> {
    BTreeSet::from_iter(addresses).into_iter().map(|address| RData::A(A(address))).collect()
}

fn dashed(address: Ipv4Addr) -> String {
    address.to_string().replace('.', "-")
}

fn undashed(label: &str) -> Option<Ipv4Addr> {
    label.replace('-', ".").parse().ok()
}

fn protocol_label(protocol: Protocol) -> &'static str {
    match protocol {
        Protocol::Tcp => "_tcp",
        Protocol::Udp => "_udp",
        Protocol::Sctp => "_sctp",
    }
}

fn start_of_authority() -> RData {
    // No other server copies the zone, so the serial and the timers for that mean nothing.
    RData::SOA(SOA::new(own("ns.dns"), own("hostmaster"), 1, 7200, 1800, 86400, TTL))
}

fn service_name(service: &Key) -> Option<Name> {
    absolute(&format!("{}.{}.svc.{CLUSTER_DOMAIN}", service.name, service.namespace))
}

fn own(labels: &'static str) -> Name {
    constant(&format!("{labels}.{CLUSTER_DOMAIN}"))
}

fn constant(name: &str) -> Name {
    absolute(name).expect("a valid name")
}

/// `None` if the name or one of its labels is too long for DNS.
fn absolute(name: &str) -> Option<Name> {
    Name::from_labels(name.trim_end_matches('.').split('.').map(str::as_bytes)).ok()
}
