//! Formats of strings that several kinds share, beside those of `skerry_schema::names`.

use std::net::IpAddr;

use ipnet::IpNet;
use skerry_schema::names;

use crate::toolkit::Field;

pub const PROTOCOLS: &[&str] = &["SCTP", "TCP", "UDP"];

/// Turns a condition into the result of a [`crate::toolkit::NameRule`].
pub fn ensure(holds: bool, detail: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(detail.into()) }
}

pub fn ip(text: &str) -> Result<(), String> {
    ensure(text.parse::<IpAddr>().is_ok(), "must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)")
}

/// An address that traffic may be sent to on a user's word.
pub fn routable_ip(text: &str) -> Result<(), String> {
    let Ok(address) = text.parse::<IpAddr>().map(|address| address.to_canonical()) else { return ip(text) };
    let link_local = match address {
        IpAddr::V4(v4) => v4.is_link_local() || v4.octets()[..3] == [224, 0, 0],
        IpAddr::V6(v6) => v6.is_unicast_link_local() || v6.segments()[0] & 0xff0f == 0xff02,
    };
    ensure(!address.is_unspecified(), "may not be unspecified")?;
    ensure(!address.is_loopback(), "may not be in the loopback range (127.0.0.0/8, ::1/128)")?;
    ensure(!link_local, "may not be in a link-local range (169.254.0.0/16, 224.0.0.0/24, fe80::/10, ff02::/16)")
}

pub fn cidr(text: &str) -> Result<(), String> {
    ensure(text.parse::<IpNet>().is_ok(), "must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)")
}

/// A DNS name that cannot be taken for an address.
pub fn host_name(text: &str) -> Result<(), String> {
    ensure(text.parse::<IpAddr>().is_err(), "must be a DNS name, not an IP address")?;
    names::dns_subdomain(text)
}

pub fn relative_path(text: &str) -> Result<(), String> {
    ensure(!text.starts_with('/'), "must be a relative path")?;
    no_backsteps(text)
}

pub fn no_backsteps(text: &str) -> Result<(), String> {
    ensure(text.split('/').all(|segment| segment != ".."), "must not contain '..'")
}

pub fn check_port_or_name(port: Field) {
    port.port().format(names::port_name);
}

/// The address of a load balancer, in the status of a Service or an Ingress.
pub fn check_load_balancer_address(address: Field) {
    address.field("ip").format(ip);
    address.field("hostname").format(host_name);
}
