//! Services and host ports on the node's addresses.

use serde_json::{Value, json};
use skerry_e2e::{Cluster, assert_contains};

use crate::manifests::{SERVE, deployment, pod, wait_for_answers};
use crate::network::add_neighbour;

fn balancer(name: &str, port: u16, mut spec: Value) -> String {
    (spec["type"], spec["selector"]) = (json!("LoadBalancer"), json!({"app": "web"}));
    spec["ports"] = json!([{"port": port, "targetPort": "http"}]);
    json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}).to_string()
}

fn address(service: &Value) -> &Value {
    &service["status"]["loadBalancer"]["ingress"][0]["ip"]
}

#[test]
fn a_balancer_gets_the_nodes_address_unless_its_port_is_taken() {
    let mut cluster = Cluster::start();
    add_neighbour(&cluster);
    cluster.apply(&balancer("web", 8000, json!({"externalTrafficPolicy": "Local"})));
    let spec = cluster.wait_for("service/web", |service| address(service) == "10.42.0.1")["spec"].take();
    let health = format!("curl -sS -w ' %{{http_code}}' 127.0.0.1:{}/healthz", spec["healthCheckNodePort"]);
    assert_contains!(cluster.run(&health), r#""localEndpoints":0"#, " 503");

    cluster.apply(&deployment("web", 2));
    cluster.run_until(&health, |answer| answer.contains(r#""localEndpoints":2"#) && answer.ends_with(" 200"));
    let node_port = &spec["ports"][0]["nodePort"];
    wait_for_answers(&cluster, "10.42.0.1:8000", "web", "one");
    wait_for_answers(&cluster, &format!("127.0.0.1:{node_port}"), "web", "one");
    assert_contains!(cluster.run(&format!("ip netns exec outside curl -sSf 192.0.2.1:{node_port}")), "one web-");

    cluster.apply(&balancer("foreign", 8001, json!({"loadBalancerClass": "example.test/other"})));
    for (name, port, cause) in [("api", 6443, "listens"), ("http", 80, "listens"), ("late", 8000, "default/web has it")]
    {
        cluster.apply(&balancer(name, port, json!({})));
        cluster.wait_for_description(&format!("service {name}"), &["SyncLoadBalancerFailed", cause]);
    }
    assert_contains!(cluster.run("curl -sS 10.42.0.1"), "no Ingress matches");
    assert_eq!(cluster.run("kubectl get services | grep -c '<pending>'"), "4");

    cluster.server.stop("KILL");
    wait_for_page(&cluster, "10.42.0.1:8000", "one web-");
    cluster.start_again();
    cluster.run_until(&health, |answer| answer.ends_with(" 200"));
    cluster.run("kubectl delete service web");
    cluster.wait_for("service/late", |service| address(service) == "10.42.0.1");
    wait_for_answers(&cluster, "10.42.0.1:8000", "web", "one");
    cluster.fails(&health);

    cluster.run(r#"kubectl patch service late -p '{"spec": {"sessionAffinity": "ClientIP"}}'"#);
    cluster.run_until("for _ in {1..30}; do curl -sSf 10.42.0.1:8000; done | sort -u | wc -l", |pods| pods == "1");
    cluster.run(r#"kubectl patch service late -p '{"spec": {"type": "ClusterIP"}}'"#);
    cluster.run_until("curl -sS 10.42.0.1:8000 2>&1 || true", |answer| answer.contains("Failed to connect"));
    assert_eq!(address(&cluster.get("service/late")), &Value::Null);
}

#[track_caller]
fn wait_for_page(cluster: &Cluster, url: &str, part: &str) {
    cluster.run_until(&format!("curl -sSf --max-time 5 {url}"), |page| page.contains(part));
}

#[test]
fn host_ports_lead_to_their_pod_while_it_lasts() {
    let cluster = Cluster::start();
    add_neighbour(&cluster);
    let ports = json!([
        {"containerPort": 8080, "hostPort": 8000},
        {"containerPort": 8080, "hostPort": 8001, "hostIP": "127.0.0.1"},
        {"containerPort": 8080, "hostPort": 6443},
    ]);
    cluster.run(&format!(
        "kubectl create -f - <<'END'\n{}\nEND",
        pod("exposed", SERVE, json!({}), json!({"ports": ports}))
    ));
    for url in ["127.0.0.1:8000", "10.42.0.1:8000", "127.0.0.1:8001"] {
        wait_for_page(&cluster, url, "exposed");
    }
    assert_eq!(cluster.run("ip netns exec outside curl -sSf 192.0.2.1:8000"), "exposed");
    assert_contains!(cluster.fails("ip netns exec outside curl -sS 192.0.2.1:8001"), "Failed to connect");
    cluster.wait_for_description("pod exposed", &["PortUnavailable", "TCP port 6443"]);
    cluster.run("kubectl delete pod exposed");
    cluster.run_until("nft list table ip skerry", |rules| !rules.contains("8000"));
}
