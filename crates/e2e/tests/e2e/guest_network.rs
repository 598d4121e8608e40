//! A real guest behind its pod's address.

use skerry_e2e::guest::{self, Console};
use skerry_e2e::{Cluster, assert_contains};

use crate::manifests::{serve, text};

const MANIFEST: &str = "
    apiVersion: kubevirt.io/v1
    kind: VirtualMachineInstance
    metadata: {name: hidden, labels: {app: hidden}}
    spec:
      dnsConfig: {searches: [extra.test]}
      readinessProbe: {httpGet: {port: 80}, periodSeconds: 1, timeoutSeconds: 10}
      domain:
        resources: {requests: {memory: 128Mi}}
        devices:
          disks: [{name: root, disk: {bus: virtio}}]
          interfaces: [{name: default, masquerade: {}, macAddress: 02-00-00-AB-CD-EF, ports: [{port: 80}]}]
      networks: [{name: default, pod: {}}]
      volumes: [{name: root, containerDisk: {image: 'localhost/guest:1'}}]
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: hidden}
    spec: {selector: {app: hidden}, ports: [{port: 80}]}
    ---
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: hidden}
    spec: {defaultBackend: {service: {name: hidden, port: {number: 80}}}}";

const PAGE: &str = "Hello from a virtual machine";

#[test]
fn a_masqueraded_guest_is_part_of_the_cluster_through_a_restart() {
    let mut cluster = Cluster::start();
    cluster.import(guest::DISK, &guest::disk().unwrap()).unwrap();
    cluster.apply(MANIFEST);
    let web = serve(&cluster, "web", 1);
    let service = text(&cluster.get("service/hidden")["spec"]["clusterIP"]);

    let mut console = Console::open(&cluster, "hidden");
    let address = text(&cluster.get("vmi/hidden")["status"]["interfaces"][0]["ipAddress"]);
    check_lease(&mut console);
    for target in [&address, &service, "localhost"] {
        wait_for_page(&cluster, target);
    }
    cluster.run_until(&format!("curl -sSf {web}"), |_| true);
    assert_contains!(console.run("wget -qO- http://web"), "one web-");
    assert_eq!(console.run("wget -qO- http://hidden"), PAGE);
    assert_eq!(console.run("httpd -p 81 -h /www; wget -qO- http://10.0.2.2:81"), PAGE);
    assert_contains!(cluster.fails(&format!("busybox wget -qO- http://{address}:81")), "Connection refused");

    drop(console);
    cluster.server.stop("KILL");
    wait_for_page(&cluster, &service);
    cluster.start_again();
    let mut console = Console::open(&cluster, "hidden");
    console.run("ip address flush eth0; rm /etc/resolv.conf; hostname forgotten");
    console.run("udhcpc -O search -f -n -q -T 1 -t 20 -s /etc/dhcp");
    check_lease(&mut console);
    wait_for_page(&cluster, &address);
}

fn check_lease(console: &mut Console) {
    assert_contains!(
        console.run("ip address show eth0; ip route; cat /etc/resolv.conf; echo name $(hostname)"),
        "link/ether 02:00:00:ab:cd:ef",
        "inet 10.0.2.2/24",
        "default via 10.0.2.1",
        "nameserver 10.43.0.10",
        "search default.svc.cluster.local svc.cluster.local cluster.local",
        "extra.test",
        "name hidden",
    );
}

fn wait_for_page(cluster: &Cluster, host: &str) {
    cluster.run_until(&format!("curl --silent --max-time 5 {host}"), |page| page == PAGE);
}
