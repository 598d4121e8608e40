//! The real QEMU accepts machines with every device, when it sees only what its launch asks for.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use skerry_qemu::{Accelerator, Host, Launch, Link, Monitor, Request, Sockets, Source, Status, prepare};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};

/// Takes a root, then a source, a target and a mode for each bind, then `--` and the command.
const CONTAINER: &str = r#"set -e; root=$1; shift
while [ "$1" != -- ]; do
    if [ -d "$1" ]; then mkdir -p "$root$2"; else mkdir -p "$root${2%/*}"; touch "$root$2"; fi
    mount --rbind -o "$3" "$1" "$root$2"; shift 3
done; shift
exec unshare --root "$root" "$@""#;

fn run(launch: &Launch, root: &Path) -> Child {
    let mut command = Command::new("unshare");
    command.args((!rustix::process::geteuid().is_root()).then_some("--map-root-user"));
    command.args(["--net", "--mount", "sh", "-c", CONTAINER, "sh"]).arg(root);
    for bind in &launch.binds {
        command.args([&bind.source, &bind.target]).arg(if bind.writable { "rw" } else { "ro" });
    }
    for device in launch.devices.iter().map(AsRef::as_ref).chain(["/dev/null", "/dev/urandom"].map(Path::new)) {
        command.args([device, device]).arg("rw");
    }
    command.arg("--").args(&launch.command).stdin(std::process::Stdio::null()).kill_on_drop(true).spawn().unwrap()
}

async fn connect(sockets: &Sockets, qemu: &mut Child) -> Monitor {
    loop {
        match sockets.monitor().await {
            Err(error) if error.is_absent() => assert_eq!(qemu.try_wait().unwrap(), None, "QEMU ended"),
            connected => return connected.unwrap(),
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

fn request(folder: &Path, mut domain: Value) -> Request {
    for name in ["claim", "golden", "keys"] {
        fs::create_dir(folder.join(name)).unwrap();
    }
    fs::write(folder.join("keys/Some-Key.txt"), "value").unwrap();
    fs::write(folder.join("a,b.raw"), [0; 4096]).unwrap();
    let made = std::process::Command::new("qemu-img")
        .args(["create", "-qf", "qcow2", "image", "8M"])
        .current_dir(folder)
        .status();
    assert!(made.unwrap().success());
    let image = |name| Some(Source::Image(folder.join(name)));
    let claim = |name| Some(Source::Claim { folder: folder.join(name), size: 1 << 20 });
    let keys = Some(Source::Folder(folder.join("keys")));
    let empty = json!({"emptyDisk": {"capacity": "1G"}});
    #[rustfmt::skip]
    let mut table = vec![
        (json!({"disk": {"bus": "virtio"}, "bootOrder": 1, "serial": "a,b"}), json!({"containerDisk": {}}), image("image")),
        (json!({"cdrom": {"bus": "scsi"}}), json!({"containerDisk": {}}), image("a,b.raw")),
        (json!({"disk": {"bus": "scsi"}, "cache": "writethrough", "errorPolicy": "stop"}), json!({"persistentVolumeClaim": {}}), claim("claim")),
        (json!({"shareable": true}), json!({"ephemeral": {}}), claim("golden")),
        (json!({}), json!({"cloudInitNoCloud": {"userData": "text"}}), None),
        (json!({"cdrom": {}}), json!({"cloudInitConfigDrive": {"userData": "text"}}), None),
        (json!({"disk": {"bus": "virtio", "readonly": true}}), json!({"secret": {}}), keys),
    ];
    // More than one SATA controller holds.
    table.extend(vec![(json!({"errorPolicy": "enospace"}), empty, None); 3]);
    let (mut disks, mut volumes, mut sources) =
        (vec![json!({"name": "no-medium", "cdrom": {}})], vec![], BTreeMap::new());
    for (index, (mut disk, mut volume, source)) in table.into_iter().enumerate() {
        let name = format!("volume,{index}");
        (disk["name"], volume["name"]) = (json!(name), json!(name));
        disks.push(disk);
        volumes.push(volume);
        sources.extend(source.map(|source| (name, source)));
    }
    let devices = &mut domain["devices"];
    devices["disks"] = json!(disks);
    devices["rng"] = json!({});
    devices["watchdog"] = json!({"i6300esb": {"action": "shutdown"}});
    devices["inputs"] = json!([{"type": "tablet"}, {"type": "tablet", "bus": "virtio"}]);
    domain["memory"] = json!({"guest": "64Mi"});
    let spec = json!({"startStrategy": "Paused", "domain": domain, "volumes": volumes});
    Request {
        instance: serde_json::from_value(json!({"metadata": {"name": "a,b"}, "spec": spec})).unwrap(),
        // Longer than a socket's path may be.
        folder: folder.join("machine".repeat(20)),
        sources,
        kernel: None,
        initrd: None,
        link: Some(Link { tap: "tap0".into(), mac: "02:00:00:00:00:01".into() }),
        accelerator: Accelerator::Emulation { reason: String::new() },
    }
}

async fn check(domain: Value) {
    let folder = tempfile::tempdir().unwrap();
    let request = request(folder.path(), domain);
    let mut qemu = run(&prepare(&Host::find().unwrap(), &request).unwrap(), &folder.path().join("root"));
    let sockets = Sockets::of(&request.folder);

    let monitor = connect(&sockets, &mut qemu).await;
    assert_eq!(monitor.status().await.unwrap(), Status::Paused);
    let drives = monitor.execute("query-block", Value::Null).await.unwrap();
    let drive = |node| {
        &drives.as_array().unwrap().iter().find(|drive| drive["inserted"]["node-name"] == node).unwrap()["inserted"]
    };
    assert_eq!(drive("disk2")["image"]["virtual-size"], 8 << 20);
    assert_eq!(["disk2", "disk4", "disk5"].map(|node| drive(node)["backing_file_depth"].clone()), [1, 0, 1]);
    assert!(monitor.screenshot().await.unwrap().starts_with(b"\x89PNG"));
    let mut greeting = [0; 4];
    sockets.vnc().await.unwrap().read_exact(&mut greeting).await.unwrap();
    assert_eq!(&greeting, b"RFB ");
    let mut events = monitor.events();
    monitor.resume().await.unwrap();
    while events.recv().await.unwrap().name != "RESUME" {}
    drop(monitor);

    let monitor = connect(&sockets, &mut qemu).await;
    assert_eq!(monitor.status().await.unwrap(), Status::Running);
    monitor.pause().await.unwrap();
    monitor.reset().await.unwrap();
    monitor.soft_reboot().await.unwrap();
    assert_eq!(monitor.status().await.unwrap(), Status::Paused);
    monitor.quit().await.unwrap();
    assert_eq!(qemu.wait().await.unwrap().code(), Some(0));
    monitor.closed().await;
}

#[tokio::test]
async fn q35_with_secure_boot() {
    check(json!({
        "cpu": {"sockets": 2, "cores": 2, "model": "host-passthrough", "features": [{"name": "aes", "policy": "disable"}]},
        "firmware": {"uuid": "5d307ca9-b3ef-428c-8861-06e72d69f223", "serial": "a,b", "bootloader": {"efi": {}}},
        "clock": {"utc": {"offsetSeconds": 60}, "timer": {"hpet": {"present": false}, "rtc": {"tickPolicy": "catchup", "track": "guest"}}},
        "features": {"acpi": {}, "hyperv": {"relaxed": {}}},
        "devices": {"interfaces": [{"bootOrder": 2}]},
    }))
    .await;
}

#[tokio::test]
async fn pc_with_a_bios() {
    check(json!({
        "machine": {"type": "pc"},
        "cpu": {"model": "Conroe"},
        "chassis": {"manufacturer": "a,b", "version": "1", "serial": "2", "asset": "3", "sku": "4"},
        "firmware": {"bootloader": {"bios": {"useSerial": true}}},
        "clock": {"timer": {"pit": {"present": false}}},
        "features": {"acpi": {"enabled": false}, "apic": {"enabled": false}, "smm": {"enabled": false}},
        "devices": {"interfaces": [{"model": "e1000e"}]},
    }))
    .await;
}
