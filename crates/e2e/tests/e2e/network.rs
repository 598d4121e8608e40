//! Pod addresses, Services and outbound NAT.

use serde_json::json;
use skerry_e2e::{Cluster, assert_contains};

use crate::manifests::{SERVE, output_of, pod, serve, text, wait_for_answers};

/// A busybox script that prints a page, retrying while the Service's rules may still be on their way.
fn fetch(url: &str) -> String {
    format!("for _ in $(seq 20); do timeout 2 wget -qO- {url} 2>/dev/null && exit; sleep 0.2; done; exit 1")
}

/// Another machine, 192.0.2.2 in the namespace `outside`, for which the node is 192.0.2.1.
pub fn add_neighbour(cluster: &Cluster) {
    cluster.run(
        "ip netns add outside
         ip link add uplink up type veth peer name downlink netns outside
         ip address add 192.0.2.1/24 dev uplink
         ip -n outside address add 192.0.2.2/24 dev downlink
         ip -n outside link set downlink up",
    );
}

#[test]
fn a_service_spreads_the_nodes_requests_over_its_pods() {
    let cluster = Cluster::start();
    let address = serve(&cluster, "web", 3);
    wait_for_answers(&cluster, &address, "web", "one");
    cluster.run("kubectl scale deployment web --replicas 1");
    cluster.wait_for_list("pods", |pods| pods.len() == 1);
    wait_for_answers(&cluster, &address, "web", "one");
}

#[test]
fn pods_reach_each_other_directly_and_through_services() {
    let cluster = Cluster::start();
    let service = serve(&cluster, "web", 1);
    let target = cluster.list("pods").remove(0);
    let page = format!("one {}", text(&target["metadata"]["name"]));
    let direct = format!("{}:8080", text(&target["status"]["podIP"]));
    for (name, url) in [("direct", &*direct), ("service", &service)] {
        assert_eq!(output_of(&cluster, name, &fetch(url), json!({})), page);
    }
}

#[test]
fn a_pod_reaches_itself_through_its_service() {
    let cluster = Cluster::start();
    cluster.run("kubectl create service clusterip self --tcp 80:8080");
    let service = text(&cluster.get("service/self")["spec"]["clusterIP"]);
    let script = format!("echo me >/tmp/index.html; httpd -p 8080 -h /tmp; {}", fetch(&service));
    assert_eq!(output_of(&cluster, "self", &script, json!({})), "me");
}

#[test]
fn a_service_without_ready_pods_refuses_connections() {
    let cluster = Cluster::start();
    cluster.run("kubectl create service clusterip unready --tcp 80:8080");
    let never_ready = json!({"readinessProbe": {"exec": {"command": ["false"]}}});
    cluster.apply(&pod("unready", SERVE, json!({}), never_ready));
    cluster.run_until("kubectl get endpointslices -o 'jsonpath={..conditions.ready}'", |ready| ready.contains("false"));
    let address = text(&cluster.get("service/unready")["spec"]["clusterIP"]);
    cluster
        .run_until(&format!("curl -v --max-time 2 {address} 2>&1 || true"), |log| log.contains("Connection refused"));
}

#[test]
fn pods_reach_an_api_that_listens_on_loopback() {
    let cluster = Cluster::with_flags("--listen 127.0.0.1:7443");
    // busybox has no TLS, so the machine's curl borrows the pod's network.
    cluster.apply(&pod(
        "client",
        "echo $KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT; exec sleep 12345",
        json!({}),
        json!({}),
    ));
    let address = cluster.run_until("kubectl logs client", |log| !log.is_empty());
    assert_eq!(address, "10.43.0.1:443");
    cluster.curl("/readyz", "");
    let curl = format!("curl -sSf --max-time 2 --cacert ca.pem --cert admin.pem https://{address}/api/v1/namespaces");
    let in_pod = format!("nsenter --net --target $(busybox pidof sleep) sh -c 'ip -brief address; {curl}'");
    assert_contains!(cluster.run_until(&in_pod, |_| true), "eth0", "kube-system");
    assert_contains!(cluster.run(&curl), "kube-system");
}

#[test]
fn traffic_that_leaves_the_node_carries_the_nodes_address() {
    let cluster = Cluster::start();
    add_neighbour(&cluster);
    let mut outside = cluster.spawn("ip netns exec outside busybox httpd -f -v -p 192.0.2.2:80");
    cluster.write("page", "outside");
    assert_eq!(output_of(&cluster, "traveller", &fetch("192.0.2.2/page"), json!({})), "outside");
    outside.wait_for("192.0.2.1:");
}
