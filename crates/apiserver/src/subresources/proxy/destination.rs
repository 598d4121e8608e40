//! Where a proxied request goes. It is always a pod: the proxy is no way into the server's own network.

use std::net::{IpAddr, SocketAddr};

use rand::seq::IndexedRandom;
use serde_json::Value;

use crate::call::Call;
use crate::error::{ApiError, Result};
use crate::storage::{Parts, Span};
use crate::value::ValueExt;

/// `NAME`, `NAME:PORT` or `SCHEME:NAME:PORT`, where the port may be empty.
#[derive(Debug, PartialEq, Eq)]
struct Id<'a> {
    scheme: &'a str,
    name: &'a str,
    port: &'a str,
}

impl<'a> Id<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let id = match *text.split(':').collect::<Vec<_>>() {
            [name] => Self { scheme: "http", name, port: "" },
            [name, port] | ["", name, port] => Self { scheme: "http", name, port },
            [scheme @ ("http" | "https"), name, port] => Self { scheme, name, port },
            _ => return None,
        };
        Some(id).filter(|id| !id.name.is_empty())
    }
}

/// Such as `http://10.42.0.7:8080`.
pub fn origin(call: &Call) -> Result<String> {
    let (text, kind) = (&call.target.name, &call.served().resource.singular);
    let id = Id::parse(text).ok_or_else(|| ApiError::bad_request(format!("invalid {kind} request {text:?}")))?;
    let object: Value = call.served().find(call.namespace(), id.name)?.parse(Parts::UNMANAGED)?;
    let address = if call.served().is("", "pods") { of_pod(&object, &id)? } else { of_service(call, &object, &id)? };
    let is_own_network = match address.ip().to_canonical() {
        IpAddr::V4(ip) => ip.is_loopback() || ip.is_link_local() || ip.is_unspecified(),
        IpAddr::V6(ip) => ip.is_loopback() || ip.is_unicast_link_local() || ip.is_unspecified(),
    };
    if is_own_network {
        return Err(ApiError::bad_request(format!("address not allowed: {}", address.ip())));
    }
    Ok(format!("{}://{address}", id.scheme))
}

fn of_pod(pod: &Value, id: &Id<'_>) -> Result<SocketAddr> {
    let unaddressed = |_| ApiError::bad_request(format!("pod {} has no address", id.name));
    let ip: IpAddr = pod["status"]["podIP"].text().parse().map_err(unaddressed)?;
    let mut ports = pod["spec"]["containers"].items().iter().flat_map(|container| container["ports"].items());
    let declared = ports.find(|port| id.port.is_empty() || port["name"] == id.port);
    let port = match declared.and_then(|port| number(&port["containerPort"])) {
        Some(port) => port,
        None if id.port.is_empty() && id.scheme == "https" => 443,
        None if id.port.is_empty() => 80,
        None => id.port.parse().map_err(|_| ApiError::bad_request(format!("invalid port {:?}", id.port)))?,
    };
    Ok((ip, port).into())
}

/// One of the ready endpoints, at random.
fn of_service(call: &Call, service: &Value, id: &Id<'_>) -> Result<SocketAddr> {
    let port_name = match id.port.parse::<u16>() {
        Ok(wanted) => {
            let port = service["spec"]["ports"].items().iter().find(|port| port["port"] == wanted);
            let missing = || ApiError::unavailable(format!("no service port {wanted} found for service {:?}", id.name));
            port.ok_or_else(missing)?["name"].text()
        }
        Err(_) => id.port,
    };
    let slices = call.cluster.cache.collection("endpointslices.discovery.k8s.io");
    let mut addresses = Vec::new();
    for stored in slices.list(&Span::namespace(call.namespace())).0 {
        if stored.parse::<Value>(Parts::METADATA)?["metadata"]["labels"]["kubernetes.io/service-name"] != id.name {
            continue;
        }
        let slice: Value = stored.parse(Parts::UNMANAGED)?;
        let port = slice["ports"].items().iter().find(|port| port["name"].text() == port_name);
        let Some(port) = port.and_then(|port| number(&port["port"])) else { continue };
        let ready = slice["endpoints"].items().iter().filter(|endpoint| endpoint["conditions"]["ready"] != false);
        addresses.extend(ready.filter_map(|endpoint| Some(SocketAddr::new(pod_address(call, endpoint)?, port))));
    }
    let none = || ApiError::unavailable(format!("no endpoints available for service {:?}", call.target.name));
    addresses.choose(&mut rand::rng()).copied().ok_or_else(none)
}

/// The endpoint's address, if the pod that it names really has it.
fn pod_address(call: &Call, endpoint: &Value) -> Option<IpAddr> {
    let pod = call.cluster.get("pods", call.namespace(), endpoint["targetRef"]["name"].text())?;
    let address = &endpoint["addresses"][0];
    (pod.parse::<Value>(Parts::UNMANAGED).ok()?["status"]["podIP"] == *address).then(|| address.text().parse().ok())?
}

fn number(port: &Value) -> Option<u16> {
    port.as_u64()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_picks_the_scheme_and_the_port() {
        let ports = json!([{"containerPort": 8080}, {"name": "admin", "containerPort": 9000}]);
        let pod = json!({"spec": {"containers": [{}, {"ports": ports}]}, "status": {"podIP": "10.42.0.7"}});
        for (text, wanted) in [
            ("web", Some(("http", 8080))),
            ("web:81", Some(("http", 81))),
            ("https:web:", Some(("https", 8080))),
            ("https:web:admin", Some(("https", 9000))),
            ("web:unknown", None),
            ("web:65536", None),
            ("ftp:web:21", None),
            (":80", None),
        ] {
            let found = Id::parse(text).and_then(|id| Some((id.scheme, of_pod(&pod, &id).ok()?.port())));
            assert_eq!(found, wanted, "{text}");
        }
    }
}
