use serde_json::{Value, json};

use super::*;
use crate::disks::{Format, Image};

fn image(path: &str, format: Format) -> Image {
    Image { path: path.into(), format }
}

/// The command line for a domain, in which the disks `a` to `h` are raw files and `o` is an overlay.
fn line(mut domain: Value, kvm: bool) -> Result<Vec<String>, Error> {
    domain["resources"] = json!({"requests": {"memory": "64M"}});
    let instance = json!({"metadata": {"name": "vm", "namespace": "ns"}, "spec": {"domain": domain}});
    let instance: Instance = serde_json::from_value(instance).unwrap();
    let chain = |name: &str, read_only| match name {
        "o" => Chain { top: image("/top", Format::Qcow2), base: Some(image("/base", Format::Qcow2)), read_only },
        _ => Chain { top: image("/raw", Format::Raw), base: None, read_only },
    };
    let disks = instance.spec.domain.devices.disks.iter().filter(|disk| disk.name.len() == 1);
    let disks = disks.map(|disk| (disk.name.clone(), chain(&disk.name, disk.is_read_only()))).collect();
    let link = Some(Link { tap: "tap0".into(), mac: "02:00:00:00:00:01".into() });
    let now = "2026-07-01T12:00:00Z".parse().unwrap();
    arguments(&instance, &Resolved { disks, link, kvm, now, kernel: Some("/kernel".into()), ..Resolved::default() })
}

fn values<'a>(line: &'a [String], option: &str) -> Vec<&'a str> {
    line.windows(2).filter(|pair| pair[0] == option).map(|pair| pair[1].as_str()).collect()
}

fn objects(line: &[String], option: &str) -> Vec<Value> {
    values(line, option).into_iter().map(|text| serde_json::from_str(text).unwrap()).collect()
}

/// The devices of a machine that has only these.
fn only(mut devices: Value) -> Vec<String> {
    for automatic in ["autoattachGraphicsDevice", "autoattachSerialConsole", "autoattachMemBalloon"] {
        devices[automatic] = json!(false);
    }
    line(json!({"devices": devices}), false).unwrap()
}

#[test]
fn fields_become_options() {
    let windows = json!({
        "features": {"kvm": {"hidden": true}, "hyperv": {
            "relaxed": {}, "vapic": {"enabled": false}, "spinlocks": {"spinlocks": 8191}, "synictimer": {"direct": {}},
        }},
        "clock": {"timer": {"hyperv": {}, "kvm": {"present": false}, "pit": {"tickPolicy": "delay"}}},
    });
    let enlightened =
        "host,kvm=off,kvmclock=off,hv-time=on,hv-relaxed=on,hv-spinlocks=8191,hv-stimer=on,hv-stimer-direct=on";
    let features = json!([{"name": "aes"}, {"name": "sse4.2", "policy": "disable"}]);
    let old_board = json!({
        "machine": {"type": "pc"},
        "features": {"acpi": {"enabled": false}, "smm": {}},
        "clock": {"timer": {"hpet": {"present": false}}},
    });
    #[rustfmt::skip]
    let cases = [
        (json!({}), false, "-m", "62M"),
        (json!({"memory": {"guest": "1Gi"}}), false, "-m", "1024M"),
        (json!({"cpu": {"cores": 4, "threads": 2}}), false, "-smp", "sockets=1,cores=4,threads=2"),
        (json!({"cpu": {"model": "host-model"}}), true, "-cpu", "host"),
        (json!({"cpu": {"model": "host-passthrough"}}), false, "-cpu", "max,la57=off"),
        (json!({"cpu": {"model": "Nehalem", "features": features}}), true, "-cpu", "Nehalem,aes=on,sse4.2=off"),
        (windows.clone(), true, "-cpu", enlightened),
        (windows.clone(), true, "-global", "kvm-pit.lost_tick_policy=delay"),
        (windows, false, "-cpu", "max,la57=off"),
        (json!({}), true, "-accel", "kvm"),
        (json!({"machine": {"type": ""}}), false, "-machine", "q35,dump-guest-core=off,vmport=off"),
        (old_board, false, "-machine", "pc,dump-guest-core=off,vmport=off,acpi=off,smm=on,hpet=off"),
        (json!({"firmware": {"bootloader": {"efi": {}}}}), false, "-global", "driver=cfi.pflash01,property=secure,value=on"),
        (json!({"firmware": {"serial": "a,file=/etc/shadow"}}), false, "-smbios", "type=1,serial=a,,file=/etc/shadow"),
        (json!({"chassis": {"asset": "a,", "sku": "b"}}), false, "-smbios", "type=3,asset=a,,,sku=b"),
        (json!({"firmware": {"kernelBoot": {"kernelArgs": "console=ttyS0,9600"}}}), false, "-append", "console=ttyS0,9600"),
        (json!({"clock": {"utc": {"offsetSeconds": -60}}}), false, "-rtc", "base=2026-07-01T11:59:00"),
        (json!({"clock": {"timezone": "Europe/Oslo"}}), false, "-rtc", "base=2026-07-01T14:00:00"),
        (json!({"clock": {"timer": {"rtc": {"tickPolicy": "catchup"}}}}), false, "-rtc", "base=utc,driftfix=slew"),
        (json!({"devices": {"watchdog": {"i6300esb": {"action": "poweroff"}}}}), false, "-action", "watchdog=poweroff"),
    ];
    for (domain, kvm, option, expected) in cases {
        assert_eq!(values(&line(domain.clone(), kvm).unwrap(), option), [expected], "{domain}");
    }
}

#[test]
fn what_cannot_be_passed_on_is_refused_by_name() {
    let disk = |disk: Value| json!({"devices": {"disks": [disk]}});
    #[rustfmt::skip]
    let cases = [
        (json!({"machine": {"type": "pc-q35-7.2,firmware=/x"}}), "the machine type"),
        (json!({"machine": {"type": "microvm"}}), "the machine type \"microvm\""),
        (json!({"machine": {"type": "pc"}, "firmware": {"bootloader": {"efi": {}}}}), "Secure Boot needs a q35"),
        (json!({"cpu": {"model": "max,pmu=on"}}), "the CPU model"),
        (json!({"cpu": {"model": "help"}}), "the CPU model"),
        (json!({"cpu": {"features": [{"name": "aes=on,pmu"}]}}), "the CPU feature"),
        (json!({"features": {"hyperv": {"vendorid": {"vendorid": "a,pmu=on"}}}}), "vendor ID"),
        (json!({"clock": {"timezone": "../../etc/passwd"}}), "the time zone"),
        (json!({"clock": {"utc": {"offsetSeconds": i64::MAX}}}), "the clock offset"),
        (json!({"memory": {"guest": "0"}}), "no memory"),
        (json!({"firmware": {"serial": "a\0"}}), "NUL"),
        (json!({"devices": {"interfaces": [{"model": "loader"}]}}), "the interface model"),
        (json!({"devices": {"watchdog": {"i6300esb": {"action": "reset,panic=none"}}}}), "the watchdog action"),
        (disk(json!({"name": "a", "cdrom": {"bus": "virtio"}})), "the CD-ROM bus"),
        (disk(json!({"name": "a", "disk": {"readonly": true}})), "needs the bus virtio or scsi"),
        (disk(json!({"name": "a", "cache": "unsafe"})), "the cache mode"),
        (disk(json!({"name": "lost"})), "has no volume"),
    ];
    for (domain, expected) in cases {
        let error = line(domain.clone(), true).unwrap_err().to_string();
        assert!(error.contains(expected), "{domain}: {error}");
    }
}

#[test]
fn every_image_has_its_format_and_every_chain_its_end() {
    let line = only(json!({"disks": [{"name": "o", "cache": "none"}, {"name": "a", "cdrom": {}}]}));
    let file = |path| json!({"driver": "file", "filename": path});
    let expected = [
        json!({
            "driver": "qcow2", "node-name": "disk1", "file": file("/top"), "read-only": false, "discard": "unmap",
            "cache": {"direct": true},
            "backing": {"driver": "qcow2", "file": file("/base"), "read-only": true, "backing": null},
        }),
        json!({"driver": "raw", "node-name": "disk2", "file": file("/raw"), "read-only": true}),
    ];
    assert_eq!(objects(&line, "-blockdev"), expected);
}

#[test]
fn disks_boot_as_listed_unless_anything_has_an_order() {
    let disks =
        json!([{"name": "a", "disk": {"bus": "virtio"}, "serial": "x,y"}, {"name": "b", "cdrom": {"bus": "scsi"}}]);
    let expected = [
        json!({"driver": "virtio-blk-pci", "drive": "disk1", "bootindex": 1, "serial": "x,y"}),
        json!({"driver": "virtio-scsi-pci", "id": "scsi"}),
        json!({"driver": "scsi-cd", "drive": "disk2", "bootindex": 2, "bus": "scsi.0", "scsi-id": 0}),
    ];
    assert_eq!(objects(&only(json!({"disks": disks})), "-device"), expected);

    let line = only(json!({"disks": disks, "interfaces": [{"model": "e1000", "bootOrder": 7}]}));
    let booted: Vec<_> =
        objects(&line, "-device").into_iter().filter(|device| !device["bootindex"].is_null()).collect();
    assert_eq!(booted, [json!({"driver": "e1000", "netdev": "net", "mac": "02:00:00:00:00:01", "bootindex": 7})]);
}

#[test]
fn the_screen_the_console_and_the_balloon_can_be_left_out() {
    let (usual, bare) = (line(json!({}), false).unwrap(), only(json!({})));
    for (option, count) in [("-device", 2), ("-vnc", 1), ("-serial", 1)] {
        assert_eq!((values(&usual, option).len(), values(&bare, option).len()), (count, 0), "{option}");
    }
}
