//! What a guest finds in its machine: disks of every kind, processors, and firmware.

use serde_json::Value;
use skerry_e2e::guest::{self, Console};
use skerry_e2e::{Cluster, assert_contains};

use crate::virtctl;

/// What the machine's disks are made from. The pod puts a disk on the claim `base`.
const SOURCES: &str = "
    {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {Colour.txt: teal}}
    ---
    {apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {key: sesame}}
    ---
    {apiVersion: v1, kind: Secret, metadata: {name: setup}, stringData: {userdata: 'echo from a Secret >/tmp/note'}}
    ---
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 8Mi}}}
    ---
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: base}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Mi}}}
    ---
    apiVersion: v1
    kind: Pod
    metadata: {name: fill}
    spec:
      restartPolicy: Never
      volumes: [{name: base, persistentVolumeClaim: {claimName: base}}]
      containers:
        - name: fill
          image: localhost/busybox:1
          command: [sh, -c, 'echo original >/base/disk.img; truncate -s 2M /base/disk.img']
          volumeMounts: [{name: base, mountPath: /base}]";

const MACHINE: &str = "
    apiVersion: kubevirt.io/v1
    kind: VirtualMachine
    metadata: {name: box}
    spec:
      runStrategy: Manual
      template:
        spec:
          readinessProbe: {httpGet: {path: /ready, port: 80}, periodSeconds: 1}
          domain:
            cpu: {sockets: 1, cores: 2}
            memory: {guest: 160Mi}
            firmware:
              kernelBoot:
                kernelArgs: KERNEL_ARGS maxcpus=1 note=a,b
                container: {image: 'localhost/guest-kernel:1', kernelPath: /boot/vmlinux, initrdPath: /boot/initrd}
            devices:
              rng: {}
              watchdog: {name: dog, i6300esb: {action: poweroff}}
              disks:
                - {name: data, disk: {bus: virtio}, serial: kept}
                - {name: scratch, disk: {bus: scsi}}
                - {name: settings, cdrom: {bus: sata}}
                - {name: keys, cdrom: {bus: scsi}}
          volumes:
            - {name: data, persistentVolumeClaim: {claimName: data}}
            - {name: scratch, emptyDisk: {capacity: 4Mi}}
            - {name: base, ephemeral: {persistentVolumeClaim: {claimName: base}}}
            - {name: settings, configMap: {name: settings, volumeLabel: settings}}
            - {name: keys, secret: {secretName: keys, volumeLabel: keys}}
            - {name: seed, cloudInitConfigDrive: {secretRef: {name: setup}}}";

#[test]
fn a_guest_sees_its_devices_and_only_a_claim_keeps_data() {
    let cluster = Cluster::start();
    cluster.import(guest::KERNEL, &guest::kernel().unwrap()).unwrap();
    cluster.apply(SOURCES);
    cluster.wait_for("pod/fill", |pod| pod["status"]["phase"] == "Succeeded");
    cluster.apply(&MACHINE.replace("KERNEL_ARGS", guest::KERNEL_ARGS));

    let mut console = start(&cluster);
    assert_contains!(console.run("cat /proc/cmdline"), "note=a,b");
    assert_eq!(console.run("cat /sys/devices/system/cpu/present"), "0-1");
    assert_eq!(console.run("cat /sys/class/misc/hw_random/rng_current"), "virtio_rng.0");
    assert_eq!(console.run("cat /sys/block/vda/serial /tmp/note"), "keptfrom a Secret");
    for (label, file, content, driver) in [("settings", "Colour.txt", "teal", "ahci"), ("keys", "key", "sesame", SCSI)]
    {
        let drive = console.run(&format!("basename $(findfs LABEL={label})"));
        assert!(drive.starts_with("sr"), "{drive} is no CD-ROM");
        assert_eq!(driver_of(&mut console, &drive), driver);
        assert_eq!(console.run(&format!("mount -rt iso9660 /dev/{drive} /mnt; cat /mnt/{file}; umount /mnt")), content);
    }
    let [data, scratch, base] = disks(&mut console);
    assert_eq!((&*data, &*driver_of(&mut console, &scratch), &*driver_of(&mut console, &base)), ("vda", SCSI, "ahci"));
    console.run(&format!("for disk in {data} {scratch} {base}; do echo written >/dev/$disk; done; sync"));
    assert_eq!(contents(&mut console), ["written"; 3]);

    let is_ready = |machine: &Value| machine["status"]["ready"] == true;
    assert!(!is_ready(&cluster.get("vm/box")));
    console.run("touch /www/ready");
    cluster.wait_for("vm/box", is_ready);

    virtctl::put(&cluster, "virtualmachines/box/stop", 202);
    cluster.wait_until_gone("vmi/box");
    cluster.wait_for("vm/box", |machine| machine["status"]["printableStatus"] == "Stopped");
    let mut console = start(&cluster);
    assert_eq!(contents(&mut console), ["written", "", "original"]);

    // Nothing feeds the watchdog once it is open.
    console.0.send("watchdog -T 1 -t 600 /dev/watchdog\n");
    assert!(!console.0.read_until_closed().contains(guest::POWERING_OFF));
    cluster.wait_for("vm/box", |machine| machine["status"]["printableStatus"] == "Stopped");
}

const SCSI: &str = "virtio_scsi";

fn start(cluster: &Cluster) -> Console {
    virtctl::put(cluster, "virtualmachines/box/start", 202);
    Console::open(cluster, "box")
}

/// The claim, the empty disk and the ephemeral one, known by their sizes in sectors.
fn disks(console: &mut Console) -> [String; 3] {
    [8, 4, 2].map(|mebibytes| console.run(&format!("grep -lx {} /sys/block/*/size | cut -d/ -f4", mebibytes << 11)))
}

fn contents(console: &mut Console) -> [String; 3] {
    disks(console).map(|disk| console.run(&format!("head -c 8 /dev/{disk} | tr -d '\\0'")))
}

fn driver_of(console: &mut Console, disk: &str) -> String {
    console.run(&format!("cat $(realpath /sys/block/{disk} | sed 's,/target.*,,')/scsi_host/*/proc_name"))
}

#[test]
fn efi_firmware_starts_and_a_failed_liveness_probe_ends_a_guest() {
    let cluster = Cluster::start();
    cluster.apply(
        "
        apiVersion: kubevirt.io/v1
        kind: VirtualMachineInstance
        metadata: {name: efi}
        spec:
          domain:
            memory: {guest: 128Mi}
            firmware: {bootloader: {efi: {secureBoot: false}}}
            devices: {autoattachPodInterface: false, disks: [{name: blank, disk: {bus: virtio}}]}
          volumes: [{name: blank, emptyDisk: {capacity: 1Mi}}]
        ---
        apiVersion: kubevirt.io/v1
        kind: VirtualMachineInstance
        metadata: {name: dead}
        spec:
          terminationGracePeriodSeconds: 0
          livenessProbe: {tcpSocket: {port: 80}, periodSeconds: 1, failureThreshold: 1}
          domain: {memory: {guest: 16Mi}, devices: {}}",
    );
    cluster.wait_for("vmi/dead", |instance| instance["status"]["phase"] == "Failed");
    cluster.run_until("kubectl events", |events| events.contains("Liveness probe failed"));
    // This is the firmware's boot manager, which finds nothing on the disk.
    cluster.run_until("kubectl logs --selector vmi.kubevirt.io/id=efi --tail -1", |log| log.contains("BdsDxe: "));
}
