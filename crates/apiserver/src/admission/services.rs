//! Cluster addresses and node ports. What is taken is read from the Services themselves, so nothing can leak.

use std::collections::{HashMap, HashSet};
use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

use ipnet::Ipv4Net;
use serde::Deserialize;
use serde_json::{Value, json};
use skerry_schema::field::{FieldErrors, Path};
use tokio::sync::Mutex;

use super::Allocation;
use crate::catalog::Served;
use crate::error::{ApiError, Result};
use crate::storage::Span;
use crate::value::ValueExt;

const NODE_PORTS: RangeInclusive<u32> = 30000..=32767;

pub struct ServiceAllocator {
    range: Ipv4Net,
    /// Held from choosing until the commit.
    choosing: Mutex<()>,
}

#[derive(Deserialize)]
struct Service {
    spec: Claims,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Claims {
    #[serde(rename = "clusterIP")]
    cluster_ip: String,
    health_check_node_port: u32,
    ports: Vec<PortClaim>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PortClaim {
    node_port: u32,
}

/// Numbers of which each can be had once.
struct Pool {
    range: RangeInclusive<u32>,
    taken: HashSet<u32>,
}

impl Pool {
    /// A free number. The lowest are handed out last, since those are the ones that people ask for.
    fn choose(&mut self) -> Option<u32> {
        let (first, last) = (*self.range.start(), *self.range.end());
        let upper = first + ((last - first) / 32).min(256);
        let start = rand::random_range(upper..=last);
        (start..=last).chain(upper..start).chain(first..upper).find(|number| self.taken.insert(*number))
    }

    fn claim(&mut self, number: u32, what: &str, valid: impl std::fmt::Display) -> Result<(), String> {
        if !self.range.contains(&number) {
            return Err(format!("provided {what} is not in the valid range. The range of valid {what}s is {valid}"));
        }
        if self.taken.insert(number) { Ok(()) } else { Err(format!("provided {what} is already allocated")) }
    }
}

impl ServiceAllocator {
    pub fn new(range: Ipv4Net) -> Self {
        Self { range, choosing: Mutex::new(()) }
    }

    /// The address of the `kubernetes` Service.
    pub fn first_address(&self) -> Ipv4Addr {
        (self.range.network().to_bits() + 1).into()
    }

    pub async fn allocate(&self, served: &Served, new: &mut Value, old: Option<&Value>) -> Result<Allocation<'_>> {
        if new["spec"]["type"] == "ExternalName" || old.is_some_and(|old| old["spec"] == new["spec"]) {
            return Ok(Allocation::default());
        }
        let lock = self.choosing.lock().await;
        let guard = served.collection.unchanged_since(served.collection.last_change());
        let (mut addresses, mut ports) = self.pools(served, &new["metadata"]);
        let (spec, errors) = (&mut new["spec"], &mut FieldErrors::default());
        check_families(spec, errors);
        self.assign_address(spec, &mut addresses, errors);
        assign_ports(spec, &mut ports, errors);
        ApiError::check(served.wire.subject(new["metadata"]["name"].text()), errors)?;
        Ok(Allocation { guard: Some(guard), _turn: Some(lock) })
    }

    /// What the other Services hold.
    fn pools(&self, served: &Served, own: &Value) -> (Pool, Pool) {
        let usable = self.first_address().to_bits()..=self.range.broadcast().to_bits() - 1;
        let mut addresses = Pool { range: usable, taken: HashSet::new() };
        let mut ports = Pool { range: NODE_PORTS, taken: HashSet::new() };
        for service in served.collection.list(&Span::ALL).0 {
            let is_own = service.name() == own["name"].text() && service.namespace() == own["namespace"].text();
            if let (false, Some(Service { spec })) = (is_own, service.typed()) {
                addresses.taken.extend(spec.cluster_ip.parse().map(Ipv4Addr::to_bits));
                ports.taken.extend(spec.ports.iter().map(|port| port.node_port).chain([spec.health_check_node_port]));
            }
        }
        (addresses, ports)
    }

    fn assign_address(&self, spec: &mut Value, pool: &mut Pool, errors: &mut FieldErrors) {
        let at = Path::new("spec.clusterIPs");
        if spec["clusterIP"].is_null() && spec["clusterIPs"].is_null() {
            match pool.choose() {
                Some(address) => {
                    let address = Ipv4Addr::from(address);
                    (spec["clusterIP"], spec["clusterIPs"]) = (json!(address), json!([address]));
                }
                None => errors.forbidden(&at, &format!("every address in {} is allocated", self.range)),
            }
        } else if let Ok(address) = spec["clusterIP"].text().parse::<Ipv4Addr>()
            && let Err(why) = pool.claim(address.to_bits(), "IP", self.range)
        {
            errors.invalid(&at, &json!([spec["clusterIP"]]), &format!("failed to allocate IP {address}: {why}"));
        }
    }
}

/// The cluster has IPv4 alone, but a Service with neither an address nor a selector needs no family from it.
fn check_families(spec: &Value, errors: &mut FieldErrors) {
    if spec["clusterIP"] == "None" && spec["selector"].is_null() {
        return;
    }
    let (policy, at) = (&spec["ipFamilyPolicy"], Path::new("spec.ipFamilyPolicy"));
    if policy == "RequireDualStack" {
        errors.invalid(&at, policy, "this cluster is not configured for dual-stack services");
    }
    for (index, family) in spec["ipFamilies"].items().iter().enumerate().filter(|(_, family)| *family == "IPv6") {
        errors.invalid(&Path::new("spec.ipFamilies").index(index), family, "not configured on this cluster");
    }
    if spec["clusterIPs"].items().iter().any(|address| address.text().contains(':')) {
        errors.invalid(&Path::new("spec.clusterIPs"), &spec["clusterIPs"], "IPv6 is not configured on this cluster");
    }
}

fn assign_ports(spec: &mut Value, pool: &mut Pool, errors: &mut FieldErrors) {
    let is_balancer = spec["type"] == "LoadBalancer";
    if !is_balancer && spec["type"] != "NodePort" {
        return;
    }
    let (list, health) = (Path::new("spec.ports"), Path::new("spec.healthCheckNodePort"));
    // One port on two protocols has one node port.
    let (mut by_port, mut own) = (HashMap::new(), HashSet::new());
    for (index, port) in spec["ports"].items().iter().enumerate().filter(|(_, port)| !port["nodePort"].is_null()) {
        by_port.entry(port["port"].as_i64()).or_insert_with(|| port["nodePort"].clone());
        if own.insert(port["nodePort"].as_i64()) {
            claim_port(pool, &port["nodePort"], &list.index(index).field("nodePort"), errors);
        }
    }
    if is_balancer && spec["externalTrafficPolicy"] == "Local" {
        match &mut spec["healthCheckNodePort"] {
            absent @ Value::Null => *absent = choose_port(pool, &health, errors),
            given => claim_port(pool, given, &health, errors),
        }
    }
    if spec["allocateLoadBalancerNodePorts"] != false {
        for port in spec["ports"].items_mut().iter_mut().filter(|port| port["nodePort"].is_null()) {
            port["nodePort"] =
                by_port.entry(port["port"].as_i64()).or_insert_with(|| choose_port(pool, &list, errors)).clone();
        }
    }
}

fn claim_port(pool: &mut Pool, port: &Value, at: &Path<'_>, errors: &mut FieldErrors) {
    let number = port.as_u64().and_then(|number| u32::try_from(number).ok()).unwrap_or(0);
    let valid = format!("{}-{}", NODE_PORTS.start(), NODE_PORTS.end());
    pool.claim(number, "port", valid).unwrap_or_else(|why| errors.invalid(at, port, &why));
}

fn choose_port(pool: &mut Pool, at: &Path<'_>, errors: &mut FieldErrors) -> Value {
    let chosen = pool.choose();
    if chosen.is_none() {
        errors.forbidden(at, "every node port is allocated");
    }
    chosen.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pool_hands_out_each_number_once() {
        let mut pool = Pool { range: 10..=109, taken: HashSet::from([50]) };
        let chosen: Vec<u32> = std::iter::from_fn(|| pool.choose()).collect();
        assert_eq!(HashSet::<&u32>::from_iter(&chosen).len(), 99);
        assert_eq!(chosen[96..], [10, 11, 12]);
    }

    #[test]
    fn node_ports_are_claimed_shared_and_chosen() {
        let (mut pool, mut errors) =
            (Pool { range: NODE_PORTS, taken: HashSet::from([30001]) }, FieldErrors::default());
        let ports = json!([{"port": 53}, {"port": 53, "nodePort": 30000}, {"port": 1, "nodePort": 30001}, {"port": 2}]);
        let mut spec = json!({"type": "NodePort", "ports": ports});
        assign_ports(&mut spec, &mut pool, &mut errors);
        assert_eq!(spec["ports"][0]["nodePort"], 30000);
        assert!(spec["ports"][3]["nodePort"].as_u64().unwrap() > 30001);
        let refused: Vec<_> = errors.as_slice().iter().map(ToString::to_string).collect();
        assert_eq!(refused, ["spec.ports[2].nodePort: Invalid value: 30001: provided port is already allocated"]);
    }
}
