//! How traffic reaches an object, and where it goes from there.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;
use skerry_kinds::toolkit::Json;
use skerry_reconcile::{Labels, Meta};

use crate::{Address, NetworkingInfo, ObjectId, ResourceRef};

const GATEWAYS: &str = "gateway.networking.k8s.io";
const LINK_PREFIX: &str = "link.argocd.argoproj.io/";
const IGNORE_DEFAULT_LINKS: &str = "argocd.argoproj.io/ignore-default-links";

pub fn of(id: &ObjectId, meta: &Meta, object: &Value) -> Option<NetworkingInfo> {
    let links = meta.annotations.iter().filter(|(key, link)| key.starts_with(LINK_PREFIX) && is_web_link(link));
    let links: Vec<String> = links.map(|(_, link)| link.into()).collect();
    let mut info = of_kind(id, meta, object).or_else(|| (!links.is_empty()).then(NetworkingInfo::default))?;
    if let Some("1" | "t" | "T" | "true" | "True" | "TRUE") = meta.annotations.get(IGNORE_DEFAULT_LINKS) {
        info.external_urls.clear();
    }
    info.external_urls = links.into_iter().chain(info.external_urls.into_iter().sorted().dedup()).collect();
    info.target_refs = info.target_refs.into_iter().sorted().dedup().collect();
    Some(info)
}

/// A link is `URL` or `TITLE|URL`. Browsers follow it, so `javascript:` and the like stay out.
fn is_web_link(link: &str) -> bool {
    let url = link.split_once('|').map_or(link, |(_, url)| url);
    url.split_once(':').is_some_and(|(scheme, _)| ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web)))
}

fn of_kind(id: &ObjectId, meta: &Meta, object: &Value) -> Option<NetworkingInfo> {
    let namespace = &*id.namespace;
    Some(match (&*id.group, &*id.kind) {
        ("", "Pod") => NetworkingInfo { labels: meta.labels.clone(), ..NetworkingInfo::default() },
        ("", "Service") => NetworkingInfo {
            target_labels: Labels::deserialize(object.at("spec.selector")).unwrap_or_default(),
            ingress: if object.text("spec.type") == "LoadBalancer" { balancer(object) } else { Vec::new() },
            ..NetworkingInfo::default()
        },
        ("networking.k8s.io", "Ingress") => ingress(namespace, object),
        (GATEWAYS, "Gateway") => gateway(object),
        (GATEWAYS, "HTTPRoute" | "GRPCRoute" | "TCPRoute" | "TLSRoute" | "UDPRoute") => route(namespace, object),
        _ => return None,
    })
}

fn balancer(object: &Value) -> Vec<Address> {
    let address = |entry: &Value| {
        let hostname = entry["hostname"].as_str().map(Address::named);
        hostname.or_else(|| entry["ip"].as_str().map(Address::numeric))
    };
    object.list("status.loadBalancer.ingress").iter().filter_map(address).collect()
}

fn ingress(namespace: &str, ingress: &Value) -> NetworkingInfo {
    let addresses = balancer(ingress);
    let scheme = if ingress.list("spec.tls").iter().any(|tls| tls.has("secretName")) { "https" } else { "http" };
    let (mut target_refs, mut external_urls) = (Vec::new(), Vec::new());
    for rule in ingress.list("spec.rules") {
        let host = filled(rule.text("host")).or(addresses.first().map(Address::host));
        for path in rule.list("http.paths") {
            let service = filled(path.text("backend.service.name"));
            target_refs.extend(service.map(|name| target("", "Service", namespace, name)));
            let path = path.text("path");
            let path = path.strip_suffix('*').unwrap_or(path);
            external_urls.extend(host.map(|host| format!("{scheme}://{host}{path}")));
        }
    }
    NetworkingInfo { target_refs, ingress: addresses, external_urls, ..NetworkingInfo::default() }
}

fn gateway(gateway: &Value) -> NetworkingInfo {
    let address = |entry: &Value| match entry.text("type") {
        "Hostname" => filled(entry.text("value")).map(Address::named),
        "IPAddress" | "" => filled(entry.text("value")).map(Address::numeric),
        _ => None,
    };
    let addresses: Vec<_> = gateway.list("status.addresses").iter().filter_map(address).collect();
    let urls = gateway.list("spec.listeners").iter().flat_map(|listener| listener_urls(listener, &addresses));
    NetworkingInfo { external_urls: urls.collect(), ingress: addresses, ..NetworkingInfo::default() }
}

fn listener_urls(listener: &Value, addresses: &[Address]) -> Vec<String> {
    let is_secure = matches!(listener.text("protocol"), "HTTPS" | "TLS");
    let (scheme, usual_port) = if is_secure { ("https", 443) } else { ("http", 80) };
    let url = |host| match listener.int("port") {
        port if port == usual_port => format!("{scheme}://{host}"),
        port => format!("{scheme}://{host}:{port}"),
    };
    match listener.text("hostname") {
        "" | "*" => addresses.iter().map(Address::host).map(url).collect(),
        hostname => vec![url(hostname)],
    }
}

fn route(namespace: &str, route: &Value) -> NetworkingInfo {
    let read = |reference: &Value, group, kind| {
        let or = |field, default| filled(reference.text(field)).unwrap_or(default);
        Some(target(or("group", group), or("kind", kind), or("namespace", namespace), filled(reference.text("name"))?))
    };
    let parents = route.list("spec.parentRefs").iter().filter_map(|parent| read(parent, GATEWAYS, "Gateway"));
    let backends = route.list("spec.rules").iter().flat_map(|rule| rule.list("backendRefs"));
    let target_refs = parents.chain(backends.filter_map(|backend| read(backend, "", "Service"))).collect();
    NetworkingInfo { target_refs, ..NetworkingInfo::default() }
}

fn target(group: &str, kind: &str, namespace: &str, name: &str) -> ResourceRef {
    let [group, kind, namespace, name] = [group, kind, namespace, name].map(String::from);
    ResourceRef { group, kind, namespace, name, ..ResourceRef::default() }
}

fn filled(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

impl Address {
    fn named(hostname: &str) -> Self {
        Self { hostname: hostname.into(), ip: String::new() }
    }

    fn numeric(ip: &str) -> Self {
        Self { ip: ip.into(), hostname: String::new() }
    }

    fn host(&self) -> &str {
        filled(&self.hostname).unwrap_or(&self.ip)
    }
}
