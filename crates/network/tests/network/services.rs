use std::collections::HashSet;
use std::io::ErrorKind::{self, ConnectionRefused};

use skerry_network::{Config, DnsEndpoints, PodNetwork, ServicesConfig, services};
use tokio::net::UdpSocket;
use tokio::task::JoinHandle;

use crate::api::Api;
use crate::machine::{NODE, Netns, eventually, isolated, run};

const WEB: &str = "10.43.0.5:80";

/// Pods `a` and `b`, which serve at 10.42.0.2 and .3, and a client at .4.
pub struct Cluster {
    pub api: Api,
    network: PodNetwork,
    rules: JoinHandle<()>,
    pub pods: [Netns; 3],
}

impl Cluster {
    /// Starts with the Service `web` in force.
    pub async fn start(endpoints: &[&str]) -> Self {
        let (api, network) = (Api::default(), PodNetwork::set_up(Config::default()).await.unwrap());
        let pods = ["a", "b", "client"].map(|name| (name, Netns::new()));
        for (name, netns) in &pods {
            network.attach(name, netns.path()).await.unwrap();
            netns.serve(name);
        }
        api.put_service("web", "10.43.0.5", endpoints);
        let rules = tokio::spawn(keep_rules(&api, &network));
        eventually(async || NODE.ask(WEB).await.is_ok()).await;
        Self { api, network, rules, pods: pods.map(|(_, netns)| netns) }
    }
}

fn keep_rules(api: &Api, network: &PodNetwork) -> impl Future<Output = ()> + use<> {
    let unused = std::net::SocketAddrV4::new(network.gateway(), 5353);
    let (ranges, node_address, dns) =
        (network.config(), network.node_address(), DnsEndpoints { udp: unused, tcp: unused });
    services::run(api.client(), api.informers(), ServicesConfig { ranges, node_name: "here".into(), node_address, dns })
}

pub async fn ask_udp(socket: &UdpSocket) -> Result<String, ErrorKind> {
    let mut answer = Vec::with_capacity(64);
    socket.send(b"?").await.map_err(|error| error.kind())?;
    socket.recv_buf(&mut answer).await.map_err(|error| error.kind())?;
    Ok(String::from_utf8(answer).unwrap())
}

#[test]
fn a_service_spreads_connections_and_keeps_the_clients_address() {
    isolated(async || {
        let cluster = Cluster::start(&["10.42.0.2", "10.42.0.3"]).await;
        let [a, _, client] = &cluster.pods;
        for (from, expected) in [
            (client, ["a sees 10.42.0.4", "b sees 10.42.0.4"]),
            (&NODE, ["a sees 10.42.0.1", "b sees 10.42.0.1"]),
            // A pod that reaches itself must not see its own address as the source.
            (a, ["a sees 10.42.0.1", "b sees 10.42.0.2"]),
        ] {
            let mut answers = HashSet::new();
            while answers.len() < 2 {
                answers.insert(from.ask(WEB).await.unwrap());
            }
            assert_eq!(answers, expected.map(String::from).into());
        }
    });
}

#[test]
fn a_service_can_lead_to_the_node_even_without_pods() {
    isolated(async || {
        NODE.serve("api");
        let cluster = Cluster::start(&["10.42.0.1"]).await;
        assert_eq!(cluster.pods[2].ask(WEB).await.unwrap(), "api sees 10.42.0.4");
        cluster.network.retain(|_| false).await.unwrap();
        assert_eq!(NODE.ask(WEB).await.unwrap(), "api sees 10.42.0.1");
    });
}

#[test]
fn traffic_from_and_to_other_machines_is_masqueraded() {
    isolated(async || {
        let neighbour = Netns::neighbour();
        neighbour.serve("neighbour");
        neighbour.run("ip route add 10.43.0.0/16 via 192.0.2.1");
        let cluster = Cluster::start(&["10.42.0.2"]).await;
        assert_eq!(neighbour.ask(WEB).await.unwrap(), "a sees 10.42.0.1");
        cluster.api.put_service("outside", "10.43.0.6", &["192.0.2.2"]);
        eventually(async || NODE.ask("10.43.0.6:80").await.is_ok()).await;
        for from in [&NODE, &cluster.pods[2]] {
            assert_eq!(from.ask("10.43.0.6:80").await.unwrap(), "neighbour sees 192.0.2.1");
        }
    });
}

#[test]
fn connections_to_nothing_are_refused() {
    isolated(async || {
        let cluster = Cluster::start(&["10.42.0.2"]).await;
        cluster.api.put_service("web", "10.43.0.5", &[]);
        eventually(async || NODE.ask(WEB).await.is_err()).await;
        for from in [&NODE, &cluster.pods[2]] {
            for address in [WEB, "10.43.0.5:81", "10.43.9.9:80"] {
                assert_eq!(from.ask(address).await, Err(ConnectionRefused));
            }
        }
        let socket = cluster.pods[2].udp_socket(0);
        socket.connect(WEB).await.unwrap();
        socket.send(b"?").await.unwrap();
        eventually(async || socket.take_error().unwrap().is_some_and(|error| error.kind() == ConnectionRefused)).await;
    });
}

#[test]
fn a_udp_client_follows_its_service_to_a_new_endpoint() {
    isolated(async || {
        let cluster = Cluster::start(&["10.42.0.2"]).await;
        let socket = cluster.pods[2].udp_socket(0);
        socket.connect(WEB).await.unwrap();
        assert_eq!(ask_udp(&socket).await.unwrap(), "a sees 10.42.0.4");
        cluster.api.put_service("web", "10.43.0.5", &["10.42.0.3"]);
        // An answer is lost if its flow is forgotten while it is on its way.
        let ask = async || tokio::time::timeout(std::time::Duration::from_millis(500), ask_udp(&socket)).await;
        eventually(async || ask().await.is_ok_and(|answer| answer.unwrap() == "b sees 10.42.0.4")).await;
    });
}

#[test]
fn rules_hold_through_a_restart_which_removes_stale_ones() {
    isolated(async || {
        let Cluster { api, network, rules, pods } = Cluster::start(&["10.42.0.2"]).await;
        api.put_service("stale", "10.43.0.6", &["10.42.0.3"]);
        eventually(async || NODE.ask("10.43.0.6:80").await.is_ok()).await;
        rules.abort();
        rules.await.unwrap_err();
        drop(network);
        api.delete("services", "stale");
        assert_eq!(pods[2].ask("10.43.0.6:80").await.unwrap(), "b sees 10.42.0.4");

        tokio::spawn(async move {
            let network = PodNetwork::set_up(Config::default()).await.unwrap();
            keep_rules(&api, &network).await;
        });
        while NODE.ask("10.43.0.6:80").await.is_ok() {
            assert_eq!(pods[2].ask(WEB).await.unwrap(), "a sees 10.42.0.4");
        }
        assert_eq!(pods[2].ask(WEB).await.unwrap(), "a sees 10.42.0.4");
        assert!(!run("nft list table ip skerry").contains("10.43.0.6"));
    });
}

#[test]
fn rules_come_back_when_another_program_flushes_them() {
    isolated(async || {
        let cluster = Cluster::start(&["10.42.0.2"]).await;
        run("nft flush ruleset");
        eventually(async || run("nft list ruleset").contains("10.42.0.2:8080")).await;
        assert_eq!(cluster.pods[2].ask(WEB).await.unwrap(), "a sees 10.42.0.4");
    });
}
