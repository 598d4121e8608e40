use std::collections::HashSet;
use std::net::Ipv4Addr;

use futures::future::try_join_all;
use skerry_network::{Config, PodNetwork, PodNetworkError};

use crate::machine::{NODE, Netns, isolated, run};

async fn network() -> PodNetwork {
    PodNetwork::set_up(Config::default()).await.unwrap()
}

fn ports() -> usize {
    run("ip -oneline link show master skerry0").lines().count()
}

#[test]
fn pods_and_the_node_reach_each_other_with_only_loopback() {
    isolated(async || {
        let network = network().await;
        assert_eq!(network.node_address(), Ipv4Addr::new(10, 42, 0, 1));
        let ((a, _), (b, _)) = (Netns::pod(&network, "a").await, Netns::pod(&network, "b").await);
        a.serve("a");
        NODE.serve("node");
        assert_eq!(b.ask("10.42.0.2:8080").await.unwrap(), "a sees 10.42.0.3");
        assert_eq!(NODE.ask("10.42.0.2:8080").await.unwrap(), "a sees 10.42.0.1");
        assert_eq!(a.ask("127.0.0.1:8080").await.unwrap(), "a sees 127.0.0.1");
        assert_eq!(a.ask("10.42.0.1:8080").await.unwrap(), "node sees 10.42.0.2");
        assert!(run("ip link show skerry0").contains("0a:53:0a:2a:00:01"));
    });
}

#[test]
fn pods_leave_the_machine_under_its_address_and_mtu() {
    isolated(async || {
        let neighbour = Netns::neighbour();
        neighbour.serve("neighbour");
        let network = network().await;
        assert_eq!(network.node_address(), Ipv4Addr::new(192, 0, 2, 1));
        let (pod, _) = Netns::pod(&network, "a").await;
        assert_eq!(pod.ask("192.0.2.2:8080").await.unwrap(), "neighbour sees 192.0.2.1");
        assert!(pod.run("ip link show eth0").contains("mtu 1400"));
    });
}

#[test]
fn a_restart_keeps_live_pods_and_drops_the_rest() {
    isolated(async || {
        let before = network().await;
        assert!(matches!(PodNetwork::set_up(Config::default()).await, Err(PodNetworkError::InUse)));
        let (live, address) = Netns::pod(&before, "live").await;
        let _others = (Netns::pod(&before, "dead").await, Netns::pod(&before, "freed").await);
        live.serve("live");
        before.detach("freed").await.unwrap();
        // What a crash in the middle of attaching leaves.
        run("ip link add skerry-0a2a0009 master skerry0 type veth peer name half-made");
        let link = live.run("ip link show eth0");
        drop(before);

        let after = network().await;
        after.retain(|uid| uid == "live").await.unwrap();
        assert_eq!((after.address_of("live"), after.address_of("dead"), ports()), (Some(address), None, 1));
        assert_eq!(after.attach("live", live.path()).await.unwrap(), address);
        assert_eq!(live.run("ip link show eth0"), link);
        let (new, new_address) = Netns::pod(&after, "new").await;
        assert_eq!(new_address, Ipv4Addr::new(10, 42, 0, 5));
        assert_eq!(new.ask("10.42.0.2:8080").await.unwrap(), "live sees 10.42.0.5");
    });
}

#[test]
fn a_range_that_the_machine_uses_is_left_alone() {
    isolated(async || {
        run("ip link add lan type bridge");
        run("ip address add 10.43.7.7/24 dev lan");
        let error = PodNetwork::set_up(Config::default()).await.err().unwrap().to_string();
        assert!(error.ends_with("it needs 10.43.0.0/16, but this machine has 10.43.7.7 on lan"), "{error}");
        assert!(!run("ip link").contains("skerry0"));
    });
}

#[test]
fn the_first_packet_of_a_pod_is_not_lost() {
    isolated(async || {
        let network = network().await;
        NODE.serve("node");
        // Alone on the bridge each time, so that the bridge's own carrier comes up too.
        for _ in 0..20 {
            let (pod, _) = Netns::pod(&network, "a").await;
            pod.within(|| std::fs::write("/proc/sys/net/ipv4/neigh/eth0/mcast_solicit", "1")).unwrap();
            pod.ask("10.42.0.1:8080").await.expect("the only ARP request went unanswered");
            network.detach("a").await.unwrap();
        }
    });
}

#[test]
fn a_pod_keeps_its_address_in_a_new_namespace() {
    isolated(async || {
        let network = network().await;
        let (_old, address) = Netns::pod(&network, "a").await;
        let (new, again) = Netns::pod(&network, "a").await;
        new.serve("new");
        assert_eq!((again, ports()), (address, 1));
        assert_eq!(NODE.ask("10.42.0.2:8080").await.unwrap(), "new sees 10.42.0.1");
        drop(new);
        for _ in 0..2 {
            network.detach("a").await.unwrap();
        }
        assert_eq!((network.address_of("a"), ports()), (None, 0));
    });
}

#[test]
fn failures_leak_nothing_and_a_full_range_says_so() {
    isolated(async || {
        let config = Config { pod_cidr: "10.42.0.0/29".parse().unwrap(), ..Config::default() };
        let network = PodNetwork::set_up(config).await.unwrap();
        let (plain_file, occupied) = (tempfile::NamedTempFile::new().unwrap(), Netns::new());
        occupied.run("ip link add eth0 type bridge");
        for path in [plain_file.path(), occupied.path()] {
            network.attach("failed", path).await.unwrap_err();
        }
        let pods = ["a", "b", "c", "d", "e"].map(|uid| (uid, Netns::new()));
        let addresses = try_join_all(pods.iter().map(|(uid, netns)| network.attach(uid, netns.path()))).await.unwrap();
        assert_eq!((HashSet::<_>::from_iter(addresses).len(), ports()), (5, 5));
        let error = network.attach("f", Netns::new().path()).await.unwrap_err();
        assert_eq!(error.to_string(), "no free pod address in 10.42.0.0/29");
    });
}
