//! Disks, and the volumes behind them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use skerry_schema::names;

use super::domain::{absolute_path, qemu_name};
use crate::formats::ensure;
use crate::quantities;
use crate::toolkit::{Field, Json, Seen};
use crate::virt::RETIRED_VERSION;
use crate::virt::defaults::TARGETS;

pub const DISK_BUSES: &[&str] = &["sata", "scsi", "virtio"];
pub const CDROM_BUSES: &[&str] = &["sata", "scsi"];
const MAX_DISKS: usize = 256;
const MAX_INLINE_DATA_BYTES: usize = 2048;

pub fn check(spec: Field) {
    let (mut volumes, mut seeds) = (Seen::new(), 0);
    for volume in spec.field("volumes").max_items(MAX_DISKS).items() {
        volume.field("name").required().unique(&mut volumes).format(names::dns_label);
        check_source(volume);
        seeds += volume.count_set(&["cloudInitNoCloud", "cloudInitConfigDrive"]);
    }
    if seeds > 1 {
        spec.field("volumes").forbidden("at most one volume may hold cloud-init's data");
    }
    let link = if spec.change().api_version == RETIRED_VERSION { "volumeName" } else { "name" };
    let read_only = spec.value.list("volumes").iter().filter(|volume| volume.flag("persistentVolumeClaim.readOnly"));
    let read_only_claims: Seen<&str> = read_only.map(|volume| volume.text("name")).collect();
    let mut disks = Seen::new();
    for disk in spec.field("domain.devices.disks").max_items(MAX_DISKS).items() {
        let name = disk.field("name").required();
        let volume = disk.field(link).holding(name.value).unique(&mut disks);
        if volume.is_set() && !volumes.contains(volume.str()) {
            volume.not_found();
        }
        let is_read_only = disk.value.flag("disk.readonly") || read_only_claims.contains(name.str());
        if is_read_only && disk.value.text("disk.bus") == "sata" {
            disk.field("disk.bus").invalid("a read-only disk or claim needs the bus virtio or scsi");
        }
        check_disk(disk);
    }
}

fn check_disk(disk: Field) {
    if disk.count_set(TARGETS) > 1 {
        disk.forbidden("may have only one target");
    }
    disk.field("disk.bus").one_of(DISK_BUSES);
    disk.field("cdrom.bus").one_of(CDROM_BUSES);
    disk.field("cdrom.tray").one_of(&["closed"]);
    disk.field("cache").one_of(&["none", "writeback", "writethrough"]);
    disk.field("errorPolicy").one_of(&["enospace", "ignore", "report", "stop"]);
    disk.field("serial").max_bytes(256).format(qemu_name);
}

fn check_source(volume: Field) {
    match volume.entries().filter(|(name, _)| *name != "name").count() {
        0 => volume.missing("must have a source"),
        1 => {}
        _ => volume.forbidden("may have only one source"),
    }
    volume.with("containerDisk", |disk| {
        check_image(disk);
        disk.field("path").format(absolute_path);
    });
    volume.with("emptyDisk", |disk| {
        let capacity = disk.field("capacity").required();
        if capacity.is_set() && quantities::milli(capacity.value) <= 0 {
            capacity.invalid("must be greater than zero");
        }
    });
    for (source, name) in [
        ("persistentVolumeClaim", "claimName"),
        ("ephemeral", "persistentVolumeClaim.claimName"),
        ("configMap", "name"),
        ("secret", "secretName"),
    ] {
        volume.with(source, |source| {
            source.field(name).required().format(names::dns_subdomain);
            source.field("volumeLabel").max_bytes(32).format(qemu_name);
        });
    }
    volume.with("cloudInitNoCloud", check_cloud_init);
    volume.with("cloudInitConfigDrive", check_cloud_init);
}

pub fn check_image(holder: Field) {
    let has_no_spaces = |image: &str| ensure(!image.contains(char::is_whitespace), "must not hold whitespace");
    holder.field("image").required().format(has_no_spaces);
    holder.field("imagePullPolicy").one_of(&["Always", "IfNotPresent", "Never"]);
    holder.field("imagePullSecret").format(names::dns_subdomain);
}

fn check_cloud_init(source: Field) {
    let mut total = 0;
    for forms @ [plain, encoded, secret] in
        [["userData", "userDataBase64", "secretRef"], ["networkData", "networkDataBase64", "networkDataSecretRef"]]
    {
        let count = source.count_set(&forms);
        if count > 1 {
            source.forbidden(&format!("may have only one of {plain}, {encoded} and {secret}"));
        }
        total += count;
        source.field(plain).max_bytes(MAX_INLINE_DATA_BYTES);
        // The data may hold passwords, so no error quotes it.
        match BASE64_STANDARD.decode(source.value.text(encoded).replace(['\r', '\n'], "")) {
            Ok(data) if data.len() > MAX_INLINE_DATA_BYTES => source.field(encoded).too_long(MAX_INLINE_DATA_BYTES),
            Ok(_) => {}
            Err(_) => source.field(encoded).invalid_value(&"<data>".into(), "must be base64"),
        }
        source.with(secret, |secret| _ = secret.field("name").required().format(names::dns_subdomain));
    }
    if total == 0 {
        source.missing("must have user data or network data");
    }
}
