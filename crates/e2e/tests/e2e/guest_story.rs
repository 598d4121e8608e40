//! A VirtualMachine of 2018 boots a real guest, and virtctl's requests reach it.

use serde_json::Value;
use skerry_e2e::guest::{self, Console, Socket};
use skerry_e2e::{Cluster, assert_contains};

use crate::virtctl;

const INSTANCE: &str = "virtualmachineinstances/web";

const MANIFEST: &str = "
    apiVersion: kubevirt.io/v1alpha2
    kind: VirtualMachineInstancePreset
    metadata: {name: small}
    spec:
      selector: {matchLabels: {size: small}}
      domain:
        devices: {}
        resources: {requests: {memory: 128Mi}}
    ---
    apiVersion: kubevirt.io/v1alpha2
    kind: VirtualMachine
    metadata: {name: web}
    spec:
      running: false
      template:
        metadata: {labels: {size: small}}
        spec:
          # Longer than a test waits, so that only the power button can end the guest in time.
          terminationGracePeriodSeconds: 600
          domain:
            machine: {type: ''}
            devices:
              disks:
                - {name: root, volumeName: image, disk: {bus: virtio}}
                - {name: seed, volumeName: settings, disk: {bus: virtio}}
          volumes:
            - {name: image, registryDisk: {image: 'localhost/guest:1'}}
            - {name: settings, cloudInitNoCloud: {userData: 'echo set up by cloud-init >/www/index.html'}}";

const PAGE: &str = "set up by cloud-init";

#[test]
fn an_old_virtual_machine_is_served_controlled_and_removed() {
    let cluster = Cluster::start();
    cluster.import(guest::DISK, &guest::disk().unwrap()).unwrap();
    cluster.apply(MANIFEST);
    let service = virtctl::expose(&cluster, &cluster.get("vm/web"), 80);
    virtctl::put(&cluster, "virtualmachines/web/start", 202);

    let mut first = Console::open(&cluster, "web");
    let instance = cluster.get("vmi/web");
    let domain = &instance["spec"]["domain"];
    assert_eq!(domain["memory"]["guest"], "128Mi", "the preset's");
    assert_eq!(first.run("cat /sys/class/dmi/id/product_uuid"), domain["firmware"]["uuid"]);
    let address = instance["status"]["interfaces"][0]["ipAddress"].as_str().unwrap();
    assert_contains!(first.run("ip address show eth0"), format!("inet {address}/"));
    wait_for_page(&cluster, &service);

    let mut console = Console::open(&cluster, "web");
    first.0.read_until_closed();
    assert_eq!(console.run("echo $((6 * 7)) apples"), "42 apples");
    let pod = cluster.run("kubectl get pods --selector vmi.kubevirt.io/id=web --output name");
    assert_contains!(cluster.run(&format!("kubectl logs {pod}")), guest::READY, "42 apples");

    check_screen(&cluster, &mut console);
    check_port_forwarding(&cluster, &mut console);
    check_pausing(&cluster, &service);
    check_reboots(&cluster, &mut console);
    assert_eq!(cluster.get("vmi/web")["metadata"]["uid"], instance["metadata"]["uid"]);

    cluster.run("kubectl delete vm web --wait=false");
    assert_contains!(console.0.read_until_closed(), guest::POWERING_OFF);
    cluster.wait_until_gone("vm,vmi,pods");
    cluster.wait_until_gone("service/web");
}

fn wait_for_page(cluster: &Cluster, service: &str) {
    cluster.run_until(&format!("curl --silent --max-time 5 {service}"), |page| page == PAGE);
}

fn check_screen(cluster: &Cluster, console: &mut Console) {
    let (mut first, size) = open_screen(cluster, true);
    assert_eq!(virtctl::refused(cluster, &format!("{INSTANCE}/vnc?preserveSession=true")).code, 503);
    // A request for the top left pixel gets an update.
    first.send([3, 0, 0, 0, 0, 0, 0, 1, 0, 1]);
    assert_eq!(first.read(1), [0]);
    let _second = open_screen(cluster, false);
    first.read_until_closed();
    assert!(size.iter().all(|pixels| *pixels >= 400), "{size:?}");

    let before = virtctl::screenshot(cluster, INSTANCE);
    assert_eq!(before[..8], *b"\x89PNG\r\n\x1a\n");
    assert_eq!(before[16..24], [720u32, 400].map(u32::to_be_bytes).concat(), "the size of VGA's text mode");
    console.run("seq 100000 100300 | xargs >/dev/tty1");
    let after = virtctl::screenshot(cluster, INSTANCE);
    assert!(after.len() > before.len() + 500, "more text makes a larger file: {} to {}", before.len(), after.len());
}

/// Goes through RFB's handshake, and returns the width and height that the server names.
fn open_screen(cluster: &Cluster, preserve_session: bool) -> (Socket, [u16; 2]) {
    const VERSION: &[u8] = b"RFB 003.008\n";
    const NO_AUTHENTICATION: u8 = 1;
    let mut screen = virtctl::open(cluster, &format!("{INSTANCE}/vnc?preserveSession={preserve_session}"));
    assert_eq!(screen.read(VERSION.len()), VERSION);
    screen.send(VERSION);
    assert_eq!(screen.read(2), [1, NO_AUTHENTICATION]);
    screen.send([NO_AUTHENTICATION]);
    assert_eq!(screen.read(4), [0; 4]);
    // As a shared client, which QEMU itself would let in beside another.
    screen.send([1]);
    let greeting = screen.read(24);
    let _name = screen.read(greeting[23].into());
    (screen, [0, 2].map(|at| u16::from_be_bytes([greeting[at], greeting[at + 1]])))
}

fn check_port_forwarding(cluster: &Cluster, console: &mut Console) {
    let mut http = virtctl::open(cluster, "virtualmachines/web/portforward/80");
    http.send("GET / HTTP/1.0\r\n\r\n");
    assert_contains!(http.read_until_closed(), "200 OK", PAGE);

    let closed = virtctl::refused(cluster, &format!("{INSTANCE}/portforward/81/tcp"));
    assert_eq!(closed.code, 503);
    assert_contains!(closed.text, "Connection refused");

    // busybox has no server for UDP, so its TFTP client asks from the forwarded port, and gets one block of data.
    let mut tftp = virtctl::open(cluster, &format!("{INSTANCE}/portforward/6969/udp"));
    let relay = cluster.run("ss --no-header --udp --numeric dport = 6969 | awk '{print $3}' | tr : ' '");
    console.run("echo 6969 6969 >/proc/sys/net/ipv4/ip_local_port_range");
    console.run(&format!("(tftp -g -r wanted -l /tmp/got {relay} 2>/dev/null &)"));
    tftp.read_until("\0\x01wanted\0octet\0");
    tftp.send("\0\x03\0\x01through UDP");
    tftp.read_until("\0\x04\0\x01");
    assert_eq!(console.run("cat /tmp/got"), "through UDP");
}

fn check_pausing(cluster: &Cluster, service: &str) {
    let refusal = |action| virtctl::put(cluster, &format!("{INSTANCE}/{action}"), 409).json()["message"].to_string();
    let wait_until = |status: &str, ready: bool| {
        cluster.wait_for("vm/web", |machine| machine["status"]["printableStatus"] == status);
        let is_ready = |slice: &Value| slice["endpoints"][0]["conditions"]["ready"] == ready;
        cluster.wait_for_list("endpointslices -l kubernetes.io/service-name=web", |all| all.iter().any(is_ready));
    };
    assert_contains!(refusal("unpause"), "VMI is not paused");
    virtctl::put(cluster, &format!("{INSTANCE}/pause"), 200);
    wait_until("Paused", false);
    assert_contains!(refusal("pause"), "VMI is already paused");
    assert_contains!(refusal("softreboot"), "VMI is paused");
    virtctl::put(cluster, &format!("{INSTANCE}/unpause"), 200);
    wait_until("Running", true);
    wait_for_page(cluster, service);
}

/// The console stays connected through both.
fn check_reboots(cluster: &Cluster, console: &mut Console) {
    for (action, is_orderly) in [("reset", false), ("softreboot", true)] {
        virtctl::put(cluster, &format!("{INSTANCE}/{action}"), 200);
        let output = console.0.read_until(guest::READY);
        assert_eq!(output.contains(guest::POWERING_OFF), is_orderly, "{action}: {output}");
    }
}
