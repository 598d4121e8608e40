//! Puts a guest on its pod's network.

use std::convert::Infallible;
use std::path::PathBuf;
use std::time::Duration;

use itertools::Itertools;
use skerry_network::guests::{Binding, Guest, TAP, parse_mac};
use skerry_qemu::Link;
use skerry_qemu::spec::Instance;
use skerry_reconcile::Event;
use skerry_reconcile::kinds::{Protocol, guest_mac};
use skerry_runtime::Namespace;

use crate::context::Context;
use crate::pod::names::resolver::Resolver;
use crate::pod::{Pod, sandbox};

const DHCP_RETRY: Duration = Duration::from_secs(5);

/// Nothing if the instance has no interface.
pub(super) fn describe(instance: &Instance, resolver: &Resolver) -> Result<Option<Guest>, String> {
    let Some(interface) = instance.spec.domain.devices.interfaces.first() else { return Ok(None) };
    let mac = match interface.mac_address.as_deref().filter(|text| !text.is_empty()) {
        Some(text) => parse_mac(text).ok_or_else(|| format!("{text:?} is not a MAC address"))?,
        None => guest_mac(&instance.metadata.uid),
    };
    let binding = if interface.masquerade.is_some() {
        let range = instance.spec.networks.iter().find_map(|network| network.pod.as_ref()?.vm_network_cidr.as_deref());
        let parse = |text: &str| text.parse().map_err(|_| format!("vmNetworkCIDR {text:?} is not an IPv4 range"));
        let protocol = |name: Option<&str>| if name == Some("UDP") { Protocol::Udp } else { Protocol::Tcp };
        Binding::Masquerade {
            range: range.filter(|text| !text.is_empty()).map(parse).transpose()?,
            ports: interface.ports.iter().map(|port| (protocol(port.protocol.as_deref()), port.port)).collect(),
        }
    } else {
        Binding::Bridge
    };
    Ok(Some(Guest {
        binding,
        mac,
        hostname: instance.hostname().to_owned(),
        nameservers: resolver.nameservers.iter().filter_map(|server| server.parse().ok()).collect(),
        searches: resolver.searches.clone(),
    }))
}

pub(super) fn link(guest: &Guest) -> Link {
    Link { tap: TAP.into(), mac: guest.mac.iter().map(|byte| format!("{byte:02x}")).join(":") }
}

/// Makes the links. DHCP begins with [`serve_dhcp`], once QEMU runs.
pub(super) async fn connect(context: &Context, pod: &Pod, guest: &Guest) -> Result<(), String> {
    let namespace = namespace(context, pod).ok_or("a guest cannot use the host's network")?;
    let connected = context.network.connect_guest(&pod.meta.uid, &namespace, guest, skerry_qemu::USER).await;
    connected.map_err(|error| error.to_string())
}

/// Answers the guest's DHCP requests until it is dropped.
pub async fn serve_dhcp(context: &Context, pod: &Pod, guest: Option<&Guest>, report: impl Fn(Event)) -> Infallible {
    while let Some((guest, namespace)) = guest.zip(namespace(context, pod)) {
        match context.network.serve_dhcp(&pod.meta.uid, &namespace, guest).await {
            Ok(_server) => std::future::pending().await,
            Err(error) => report(Event::warning("FailedDHCP", format!("Failed to serve DHCP to the guest: {error}"))),
        }
        tokio::time::sleep(DHCP_RETRY).await;
    }
    std::future::pending().await
}

fn namespace(context: &Context, pod: &Pod) -> Option<PathBuf> {
    sandbox::of(context, pod).pin(Namespace::Network)
}
