//! A real guest moves between machines, and stays where it is when it cannot.

use serde_json::{Value, json};
use skerry_e2e::guest::{self, Console};
use skerry_e2e::{Fleet, assert_contains};

use crate::virtctl;

const MACHINE: &str = "
    apiVersion: kubevirt.io/v1
    kind: VirtualMachine
    metadata: {name: web}
    spec:
      runStrategy: Always
      template:
        spec:
          evictionStrategy: LiveMigrate
          terminationGracePeriodSeconds: 600
          livenessProbe: {tcpSocket: {port: 80}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 600}
          networks: [{name: default, pod: {}}]
          domain:
            memory: {guest: 128Mi}
            devices:
              interfaces: [{name: default, masquerade: {}}]
              disks: [{name: root, disk: {bus: virtio}}, {name: scratch, disk: {bus: virtio}}]
          volumes:
            - {name: root, containerDisk: {image: 'localhost/guest:1'}}
            - {name: scratch, emptyDisk: {capacity: 1Gi}}";

/// Reads past the guest's cache: the overlay, the image below it, and the empty disk.
const DISKS: &str =
    "echo 3 >/proc/sys/vm/drop_caches; head -c 4000000 /dev/vda | md5sum; head -c 4000000 /dev/vdb | md5sum";
const BOOT: &str = "cat /proc/sys/kernel/random/boot_id";

fn migrate(fleet: &Fleet, name: &str, node: &str) {
    let spec = json!({"vmiName": "web", "addedNodeSelector": {"kubernetes.io/hostname": node}});
    let kind = "VirtualMachineInstanceMigration";
    fleet.apply(
        &json!({"apiVersion": "kubevirt.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}).to_string(),
    );
}

fn outcome(fleet: &Fleet, name: &str) -> Value {
    let has_ended =
        |migration: &Value| migration["status"]["phase"] == "Succeeded" || migration["status"]["phase"] == "Failed";
    fleet.wait_for(&format!("vmim/{name}"), has_ended)["status"]["migrationState"].take()
}

/// Waits until the guest has one pod, on `node`, and answers there as the same guest.
fn check(fleet: &Fleet, node: &str, service: &str, state: &str) {
    fleet.wait_for_list("pods", |pods| matches!(pods, [pod] if pod["spec"]["nodeName"] == node));
    fleet.wait_for("vmi/web", |instance| instance["status"]["nodeName"] == node);
    fleet.run_until(&format!("curl -sm 2 {service}"), |page| page == "in memory");
    assert_eq!(Console::attach(fleet, "web").run(&format!("{BOOT}; {DISKS}")), state);
}

#[test]
fn a_guest_keeps_its_memory_and_disks_wherever_it_goes() {
    let mut fleet = Fleet::start(&[]);
    fleet.import(guest::DISK, &guest::disk().unwrap()).unwrap();
    fleet.apply(MACHINE);
    let service = virtctl::expose(&fleet, &fleet.get("vm/web"), 80);
    fleet.wait_for("vmi/web", |instance| instance["status"]["phase"] == "Running");
    fleet.add_agent("a", "");
    let mut console = Console::open(&fleet, "web");
    console.run("echo in memory >/www/index.html");
    console.run("for disk in vda vdb; do dd if=/dev/urandom of=/dev/$disk bs=100k seek=10 count=10 conv=fsync; done");
    let state = console.run(&format!("{BOOT}; {DISKS}"));

    // The other machine lacks the image, so this waits until it is called off.
    virtctl::put(&fleet, "virtualmachines/web/migrate", 202);
    assert_contains!(virtctl::put(&fleet, "virtualmachines/web/migrate", 409).text, "is under way");
    fleet.wait_for("vm/web", |machine| machine["status"]["printableStatus"] == "Migrating");
    fleet.run("kubectl delete vmim -l kubevirt.io/vmi-name=web");
    check(&fleet, "server", &service, &state);

    let mut other = guest::disk().unwrap();
    other.settings = json!({"Env": ["ANOTHER=build"]});
    fleet.write("other.tar", other.docker_archive(guest::DISK));
    fleet.run(&fleet.host("a").on("skerry image import other.tar"));
    migrate(&fleet, "other-image", "a");
    assert_contains!(outcome(&fleet, "other-image").to_string(), "images are not the same");
    check(&fleet, "server", &service, &state);

    // The connection breaks once the disks have been copied, and the memory is on its way.
    fleet.import_everywhere(guest::DISK, &guest::disk().unwrap());
    fleet.run(
        "nft 'add table ip cut; add chain ip cut out { type filter hook output priority 0; }
              add rule ip cut out ip daddr 10.42.1.1 meta l4proto tcp quota over 12 mbytes reject with tcp reset'",
    );
    migrate(&fleet, "broken", "a");
    assert_eq!(outcome(&fleet, "broken")["failed"], true);
    fleet.run("nft delete table ip cut");
    check(&fleet, "server", &service, &state);

    fleet.run("kubectl drain server");
    check(&fleet, "a", &service, &state);

    // On the way back it keeps writing, and counts what it has written.
    fleet.run("kubectl uncordon server");
    let writer = "(n=0; while [ ! -e /stop ]; do echo $n | dd of=/dev/vdb seek=$((10000 + n)) conv=fsync 2>/dev/null; \
        n=$((n + 1)); done; echo $n >/count) & true";
    Console::attach(&fleet, "web").run(writer);
    migrate(&fleet, "back", "server");
    assert_ne!(outcome(&fleet, "back")["failed"], true);
    fleet.run_until(&format!("curl -sm 2 {service}"), |page| page == "in memory");
    Console::attach(&fleet, "web").run("touch /stop; wait");
    check(&fleet, "server", &service, &state);
    let blocks = "dd if=/dev/vdb skip=10000 count=$(cat /count) 2>/dev/null | tr -d '\\0' | wc -l; cat /count";
    let counts = Console::attach(&fleet, "web").run(blocks);
    let (found, written) = counts.split_once('\n').unwrap();
    assert_eq!(found.trim(), written.trim());
}
