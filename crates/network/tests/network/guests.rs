//! A namespace stands in for the guest, and a veth pair for its tap, which `connect_guest` takes as it finds it.

use std::fs;
use std::io::ErrorKind;
use std::net::Ipv4Addr;
use std::os::unix::fs::PermissionsExt;

use skerry_network::guests::{Binding, Dhcp, Guest};
use skerry_network::{Config, PodNetwork};
use skerry_reconcile::kinds::Protocol;
use tokio::task::block_in_place;

use crate::machine::{NODE, Netns, isolated, run};

const OWNER: u32 = 107;
const LEASE_SCRIPT: &str = r#"#!/bin/sh
[ "$1" = bound ] || exit 0
ip address replace "$ip/$mask" dev eth0 && ip route replace default via "$router"
echo "$ip/$mask via $router, mtu $mtu, dns $dns, $hostname in $search"
"#;

fn guest(binding: Binding) -> Guest {
    let (nameservers, searches) = (vec![Ipv4Addr::new(10, 43, 0, 10)], vec!["svc.test".into(), "test".into()]);
    Guest { binding, mac: [2, 0, 0, 0, 0, 1], hostname: "vm".into(), nameservers, searches }
}

struct Vm {
    pod: Netns,
    inside: Netns,
    dhcp: Dhcp,
}

async fn vm(network: &PodNetwork, uid: &str, binding: Binding) -> Vm {
    let ((pod, _), inside, guest) = (Netns::pod(network, uid).await, Netns::new(), guest(binding));
    let far_end = format!("name eth0 address 02:00:00:00:00:01 netns {}", inside.path().display());
    pod.run(&format!("ip link add tap0 type veth peer {far_end}"));
    inside.run("ip link set eth0 up");
    for _attempt in 0..2 {
        network.connect_guest(uid, pod.path(), &guest, OWNER).await.unwrap();
    }
    let dhcp = network.serve_dhcp(uid, pod.path(), &guest).await.unwrap();
    Vm { pod, inside, dhcp }
}

/// Runs a real DHCP client, and returns what it was told.
fn lease(inside: &Netns) -> String {
    let script = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    fs::write(&script, LEASE_SCRIPT).unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o700)).unwrap();
    block_in_place(|| inside.run(&format!("busybox udhcpc -f -q -n -T 1 -t 30 -s {}", script.display())))
}

/// What a Service with one endpoint comes down to.
fn add_service(endpoint: &str) {
    run(&format!("nft insert rule ip skerry services ip daddr 10.43.0.9 tcp dport 80 dnat to {endpoint}"));
}

#[test]
fn a_bridged_guest_takes_over_its_pods_address_and_keeps_it_through_a_restart() {
    isolated(async || {
        let neighbour = Netns::neighbour();
        let network = PodNetwork::set_up(Config::default()).await.unwrap();
        // Both guests have the same MAC address.
        let (a, b) = (vm(&network, "a", Binding::Bridge).await, vm(&network, "b", Binding::Bridge).await);
        let (pod, _) = Netns::pod(&network, "pod").await;
        let eavesdropper = pod.udp_socket(67).into_std().unwrap();
        let settings = "10.42.0.2/24 via 10.42.0.1, mtu 1400, dns 10.43.0.10, vm in svc.test test\n";
        assert_eq!(lease(&a.inside), settings);
        lease(&b.inside);
        assert_eq!(eavesdropper.recv(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);

        a.inside.serve("a");
        pod.serve("pod");
        neighbour.serve("neighbour");
        add_service("10.42.0.2:8080");
        for (client, address, answer) in [
            (&NODE, "10.42.0.2:8080", "a sees 10.42.0.1"),
            (&pod, "10.42.0.2:8080", "a sees 10.42.0.4"),
            (&pod, "10.43.0.9:80", "a sees 10.42.0.4"),
            (&b.inside, "10.42.0.2:8080", "a sees 10.42.0.3"),
            (&b.inside, "10.43.0.9:80", "a sees 10.42.0.3"),
            (&a.inside, "10.43.0.9:80", "a sees 10.42.0.1"),
            (&a.inside, "10.42.0.4:8080", "pod sees 10.42.0.2"),
            (&a.inside, "192.0.2.2:8080", "neighbour sees 192.0.2.1"),
        ] {
            assert_eq!(client.ask(address).await.unwrap(), answer);
        }
        assert!(run("ip neighbour show 10.42.0.2").contains("0a:53:0a:2a:00:02"));

        drop((network, a.dhcp));
        let network = PodNetwork::set_up(Config::default()).await.unwrap();
        assert_eq!(network.attach("a", a.pod.path()).await.unwrap(), Ipv4Addr::new(10, 42, 0, 2));
        let _dhcp = network.serve_dhcp("a", a.pod.path(), &guest(Binding::Bridge)).await.unwrap();
        assert_eq!(lease(&a.inside), settings);
        assert_eq!(NODE.ask("10.42.0.2:8080").await.unwrap(), "a sees 10.42.0.1");
    });
}

#[test]
fn a_masqueraded_guest_gets_its_listed_ports_or_all() {
    isolated(async || {
        let network = PodNetwork::set_up(Config::default()).await.unwrap();
        let open = vm(&network, "open", Binding::Masquerade { range: None, ports: Vec::new() }).await;
        let ports = vec![(Protocol::Udp, 8080), (Protocol::Tcp, 22), (Protocol::Tcp, 22)];
        let narrow = vm(&network, "narrow", Binding::Masquerade { range: "10.11.12.0/30".parse().ok(), ports }).await;
        assert!(lease(&open.inside).starts_with("10.0.2.2/24 via 10.0.2.1,"));
        assert!(lease(&narrow.inside).starts_with("10.11.12.2/30 via 10.11.12.1,"));

        open.inside.serve("open");
        narrow.inside.serve("narrow");
        add_service("10.42.0.2:8080");
        for (client, address, answer) in [
            (&NODE, "10.42.0.2:8080", "open sees 10.42.0.1"),
            (&narrow.inside, "10.43.0.9:80", "open sees 10.42.0.3"),
            (&open.inside, "10.43.0.9:80", "open sees 10.42.0.1"),
            (&open.inside, "10.42.0.2:8080", "open sees 10.0.2.1"),
        ] {
            assert_eq!(client.ask(address).await.unwrap(), answer);
        }
        assert_eq!(NODE.ask("10.42.0.3:8080").await, Err(ErrorKind::ConnectionRefused));
        let (socket, mut answer) = (NODE.udp_socket(0), [0; 64]);
        socket.send_to(b"?", "10.42.0.3:8080").await.unwrap();
        let length = socket.recv(&mut answer).await.unwrap();
        assert_eq!(&answer[..length], b"narrow sees 10.42.0.1");

        // A route to the guest's own address is no way round the list: only the second datagram arrives.
        run("ip route add 10.11.12.2 via 10.42.0.3");
        let listener = narrow.inside.udp_socket(9);
        socket.send_to(b"routed", "10.11.12.2:9").await.unwrap();
        narrow.pod.udp_socket(0).send_to(b"local", "10.11.12.2:9").await.unwrap();
        let length = listener.recv(&mut answer).await.unwrap();
        assert_eq!(&answer[..length], b"local");
    });
}
