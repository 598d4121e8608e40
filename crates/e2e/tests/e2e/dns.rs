//! The cluster's DNS, as the node and pods use it.

use serde_json::json;
use skerry_e2e::{BUSYBOX, Cluster, Image, Sandbox, assert_contains};

use crate::manifests::{SERVE, output_of, pod, serve, text};
use crate::network::add_neighbour;

/// Holds port 53 of every address, as dnsmasq does, and gives every name the address 192.0.2.7.
const HOST_RESOLVER: &str = r"
import socket, struct, threading

def answer(query):
    question = query[12:query.index(0, 12) + 5]
    is_address = question.endswith(b'\0\1\0\1')
    record = b'\xc0\x0c' + struct.pack('>HHIH4B', 1, 1, 60, 4, 192, 0, 2, 7)
    return query[:2] + struct.pack('>5H', 0x8180, 1, is_address, 0, 0) + question + record * is_address

def over_tcp():
    while True:
        with tcp.accept()[0] as client:
            reply = answer(client.recv(512)[2:])
            client.sendall(struct.pack('>H', len(reply)) + reply)

tcp, udp = socket.create_server(('', 53)), socket.socket(type=socket.SOCK_DGRAM)
udp.bind(('', 53))
threading.Thread(target=over_tcp).start()
print('listening', flush=True)
while True:
    query, client = udp.recvfrom(512)
    udp.sendto(answer(query), client)
";

/// Prints the address that the C library finds, which `use-vc` makes it ask for over TCP.
fn resolve_over_tcp(name: &str) -> String {
    format!(
        "printf 'nameserver 10.43.0.10\\noptions use-vc\\n' >tcp.conf
         unshare --mount sh -c 'mount --bind tcp.conf /etc/resolv.conf && getent ahostsv4 {name}.'"
    )
}

fn reversed(address: &str) -> String {
    format!("{}.in-addr.arpa", address.rsplit('.').collect::<Vec<_>>().join("."))
}

fn lookup(kind: &str, name: &str) -> String {
    format!("busybox nslookup -type={kind} {name} 10.43.0.10 2>&1 || true")
}

#[test]
fn services_pods_and_outside_names_resolve_beside_the_machines_resolver() {
    let sandbox = Sandbox::sealed();
    sandbox.write("resolver.py", HOST_RESOLVER);
    sandbox.write("resolv.conf", "nameserver 127.0.0.1\n");
    let mut resolver = sandbox.spawn("/usr/bin/python3 resolver.py");
    resolver.wait_for("listening");
    let mut cluster = Cluster::launch(sandbox, "skerry server --resolv-conf resolv.conf").unwrap();
    cluster.import(BUSYBOX, &Image::busybox().unwrap()).unwrap();

    let web = serve(&cluster, "web", 1);
    cluster.apply(&pod("db", SERVE, json!({"hostname": "db-0", "subdomain": "db"}), json!({})));
    cluster.run(
        "kubectl create service clusterip db --clusterip None --tcp 80:8080
         kubectl create service externalname outer --external-name example.test",
    );
    let db = text(&cluster.wait_for("pod/db", |pod| pod["status"]["podIP"].is_string())["status"]["podIP"]);
    for (kind, name, expected) in [
        ("a", "WEB.default.svc.cluster.local", &*web),
        ("a", "db.default.svc.cluster.local", &db),
        ("a", "db-0.db.default.svc.cluster.local", &db),
        ("a", "10-42-0-99.default.pod.cluster.local", "10.42.0.99"),
        ("a", "kube-dns.kube-system.svc.cluster.local", "local\nAddress: 10.43.0.10"),
        ("a", "absent.default.svc.cluster.local", "NXDOMAIN"),
        ("srv", "_80-8080._tcp.db.default.svc.cluster.local", "8080 db-0.db.default.svc.cluster.local"),
        ("ptr", &reversed(&web), "web.default.svc.cluster.local"),
        ("ptr", &reversed(&db), "db-0.db.default.svc.cluster.local"),
        ("cname", "outer.default.svc.cluster.local", "example.test"),
        ("a", "outer.default.svc.cluster.local", "192.0.2.7"),
        ("a", "example.test", "192.0.2.7"),
    ] {
        cluster.run_until(&lookup(kind, name), |answer| answer.contains(expected));
    }
    assert_contains!(cluster.run(&resolve_over_tcp("web.default.svc.cluster.local")), &web);
    assert_contains!(cluster.run(&resolve_over_tcp("example.test")), "192.0.2.7");

    cluster.server.stop("KILL");
    cluster.start_again();
    cluster.run_until(&lookup("a", "web.default.svc.cluster.local"), |answer| answer.contains(&web));
    let script = "wget -qO- web; wget -qO- db-0.db:8080; nslookup -type=a example.test.";
    assert_contains!(output_of(&cluster, "client", script, json!({})), "one web-", "db-0", "192.0.2.7");
}

#[test]
fn outside_names_fail_without_a_route_and_other_machines_are_refused() {
    let sandbox = Sandbox::sealed();
    assert_contains!(sandbox.fails("skerry server --resolv-conf absent.conf"), "absent.conf", "--resolv-conf");
    sandbox.write("resolv.conf", "nameserver 198.51.100.53\n");
    let cluster = Cluster::launch(sandbox, "skerry server --resolv-conf resolv.conf").unwrap();
    cluster.run_until(&lookup("a", "kubernetes.default.svc.cluster.local"), |answer| {
        answer.lines().any(|line| line == "Address: 10.43.0.1")
    });
    assert_contains!(cluster.run(&lookup("a", "example.test")), "SERVFAIL");

    add_neighbour(&cluster);
    cluster.run("ip -n outside route add 10.43.0.0/16 via 192.0.2.1");
    assert_contains!(cluster.run(&format!("ip netns exec outside {}", lookup("a", "example.test"))), "REFUSED");
}
