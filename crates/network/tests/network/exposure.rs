//! Services as other machines and the node see them.

use std::collections::HashSet;
use std::io::ErrorKind::ConnectionRefused;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::timeout;

use crate::machine::{NODE, Netns, eventually, isolated, run};
use crate::services::{Cluster, ask_udp};

const NODE_PORT: &str = "192.0.2.1:30080";
const BALANCER: &str = "192.0.2.1:80";

/// Makes `web` a LoadBalancer with these further fields, whose endpoints are given with their nodes.
fn expose(cluster: &Cluster, mut spec: Value, endpoints: &[(&str, &str)]) {
    let endpoints: Vec<_> = endpoints.iter().map(|(ip, node)| json!({"addresses": [ip], "nodeName": node})).collect();
    cluster.api.put("endpointslices", "web", json!({"endpoints": endpoints}));
    (spec["type"], spec["clusterIP"]) = (json!("LoadBalancer"), json!("10.43.0.5"));
    spec["ports"] = json!([
        {"name": "web", "port": 80, "nodePort": 30080},
        {"name": "udp", "port": 80, "nodePort": 30080, "protocol": "UDP"},
    ]);
    cluster.api.put("services", "web", json!({"spec": spec}));
}

/// What twenty connections get. A dropped one ends the round.
async fn answers(from: &Netns, address: &str) -> Vec<String> {
    let mut answers = HashSet::new();
    for _ in 0..20 {
        let Ok(answer) = timeout(Duration::from_millis(300), from.ask(address)).await else { return Vec::new() };
        answers.insert(answer.unwrap_or_else(|error| error.to_string()));
    }
    let mut answers = Vec::from_iter(answers);
    answers.sort();
    answers
}

async fn settles(from: &Netns, address: &str, expected: &[&str]) {
    eventually(async || answers(from, address).await == expected).await;
}

#[test]
fn a_balancer_is_reached_from_everywhere_that_its_ranges_allow() {
    isolated(async || {
        let neighbour = Netns::neighbour();
        neighbour.run("ip route add 198.51.100.7 via 192.0.2.1");
        let cluster = Cluster::start(&["10.42.0.2"]).await;
        let (a, b) = ([("10.42.0.2", "here")], [("10.42.0.3", "here")]);
        expose(&cluster, json!({"externalIPs": ["198.51.100.7"]}), &a);
        settles(&NODE, "127.0.0.1:30080", &["a sees 10.42.0.1"]).await;
        for from in [&neighbour, &NODE, &cluster.pods[0], &cluster.pods[2]] {
            for address in [NODE_PORT, BALANCER, "198.51.100.7:80"] {
                assert_eq!(from.ask(address).await.unwrap(), "a sees 10.42.0.1", "{address}");
            }
        }
        assert_eq!(NODE.ask("192.0.2.2:30080").await, Err(ConnectionRefused));

        let socket = neighbour.udp_socket(0);
        socket.connect(NODE_PORT).await.unwrap();
        assert_eq!(ask_udp(&socket).await.unwrap(), "a sees 10.42.0.1");
        expose(&cluster, json!({"loadBalancerSourceRanges": ["10.42.0.0/24", "203.0.113.0/24"]}), &b);
        eventually(async || ask_udp(&socket).await.unwrap() == "b sees 10.42.0.1").await;
        settles(&neighbour, BALANCER, &[]).await;
        assert_eq!(cluster.pods[2].ask(BALANCER).await.unwrap(), "b sees 10.42.0.1");

        expose(&cluster, json!({}), &[]);
        settles(&neighbour, BALANCER, &["connection refused"]).await;
    });
}

#[test]
fn local_policies_keep_traffic_on_the_node_and_the_clients_address() {
    isolated(async || {
        let neighbour = Netns::neighbour();
        let cluster = Cluster::start(&["10.42.0.2"]).await;
        let local = json!({"externalTrafficPolicy": "Local", "internalTrafficPolicy": "Local"});
        expose(&cluster, local.clone(), &[("10.42.0.2", "here"), ("10.42.0.3", "elsewhere")]);
        settles(&neighbour, NODE_PORT, &["a sees 192.0.2.2"]).await;
        settles(&cluster.pods[2], NODE_PORT, &["a sees 10.42.0.4", "b sees 10.42.0.4"]).await;
        settles(&cluster.pods[2], "10.43.0.5:80", &["a sees 10.42.0.4"]).await;
        expose(&cluster, local, &[("10.42.0.3", "elsewhere")]);
        settles(&NODE, BALANCER, &["b sees 10.42.0.1"]).await;
        settles(&neighbour, BALANCER, &[]).await;
        settles(&cluster.pods[2], "10.43.0.5:80", &[]).await;
    });
}

#[test]
fn affinity_holds_across_frontends_and_ends_with_the_endpoint() {
    isolated(async || {
        let _neighbour = Netns::neighbour();
        let cluster = Cluster::start(&["10.42.0.2"]).await;
        let (sticky, client) = (json!({"sessionAffinity": "ClientIP"}), &cluster.pods[2]);
        let both = [("10.42.0.2", "here"), ("10.42.0.3", "here")];
        for (index, name) in ["a", "b"].into_iter().enumerate() {
            expose(&cluster, sticky.clone(), &both[index..=index]);
            settles(client, NODE_PORT, &[&format!("{name} sees 10.42.0.1")]).await;
            expose(&cluster, sticky.clone(), &both);
            eventually(async || run("nft list sets ip").matches("set clients-").count() == 4).await;
            assert_eq!(answers(client, "10.43.0.5:80").await, [format!("{name} sees 10.42.0.4")]);
        }
        expose(&cluster, json!({}), &both);
        settles(client, "10.43.0.5:80", &["a sees 10.42.0.4", "b sees 10.42.0.4"]).await;
        assert!(!run("nft list sets ip").contains("clients-"));
    });
}

#[test]
fn pods_cannot_reach_the_nodes_loopback() {
    isolated(async || {
        NODE.serve("node");
        let cluster = Cluster::start(&["10.42.0.2"]).await;
        let pod = &cluster.pods[2];
        pod.within(|| std::fs::write("/proc/sys/net/ipv4/conf/eth0/route_localnet", "1").unwrap());
        pod.run("ip route add 127.0.0.9 via 10.42.0.1 table local");
        assert_eq!(answers(pod, "127.0.0.9:8080").await, [""; 0]);
        run("nft flush chain ip skerry martians");
        settles(pod, "127.0.0.9:8080", &["node sees 10.42.0.4"]).await;
    });
}
