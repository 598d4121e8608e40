//! Disks and CD-ROMs, with their controllers.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Line;
use super::machine::Chipset;
use crate::Error;
use crate::disks::{Chain, Format, Image};
use crate::spec::{Devices, Disk, given};

const SATA_PORTS: usize = 6;

pub fn add(
    line: &mut Line,
    devices: &Devices,
    chains: &BTreeMap<String, Chain>,
    chipset: Chipset,
) -> Result<(), Error> {
    let orders = devices.disks.iter().map(|disk| disk.boot_order);
    let is_ordered = orders.chain(devices.interfaces.iter().map(|nic| nic.boot_order)).any(|order| order.is_some());
    let mut buses = Buses { chipset, sata: 0, scsi: 0 };
    for (disk, position) in devices.disks.iter().zip(1..) {
        let chain = chains.get(&disk.name);
        let mut device = buses.plug(line, disk, chain.is_some_and(|chain| chain.read_only))?;
        device["bootindex"] = json!(if is_ordered { disk.boot_order } else { Some(position) });
        device["serial"] = json!(given(&disk.serial));
        match chain {
            Some(chain) => insert(line, &mut device, disk, chain, &format!("disk{position}"))?,
            None if disk.cdrom.is_some() => {}
            None => return Err(Error::invalid(format!("the disk {:?} has no volume", disk.name))),
        }
        line.device(device);
    }
    Ok(())
}

/// Puts a medium into a drive.
fn insert(line: &mut Line, device: &mut Value, disk: &Disk, chain: &Chain, name: &str) -> Result<(), Error> {
    let mut top = node(&chain.top, chain.read_only);
    top["node-name"] = json!(name);
    if let Some(base) = &chain.base {
        top["backing"] = node(base, true);
    }
    if !chain.read_only {
        top["discard"] = json!("unmap");
    }
    match given(&disk.cache) {
        None | Some("writeback") => {}
        Some("writethrough") => device["write-cache"] = json!("off"),
        Some("none") => top["cache"] = json!({"direct": true}),
        Some(mode) => return Err(Error::unsupported("the cache mode", mode)),
    }
    match given(&disk.error_policy) {
        None => {}
        Some("enospace") => device["werror"] = json!("enospc"),
        Some(policy @ ("stop" | "ignore" | "report")) => {
            device["werror"] = json!(policy);
            device["rerror"] = json!(policy);
        }
        Some(policy) => return Err(Error::unsupported("the error policy", policy)),
    }
    device["share-rw"] = json!(disk.shareable.then_some(true));
    device["drive"] = json!(name);
    line.option("-blockdev", top.to_string());
    Ok(())
}

/// An image, opened so that QEMU neither guesses its format nor follows it to another file.
fn node(image: &Image, read_only: bool) -> Value {
    let file = json!({"driver": "file", "filename": image.path});
    match image.format {
        Format::Raw => json!({"driver": "raw", "file": file, "read-only": read_only}),
        Format::Qcow2 => json!({"driver": "qcow2", "file": file, "read-only": read_only, "backing": null}),
    }
}

/// Counts the drives on each bus, to add controllers as they are needed.
struct Buses {
    chipset: Chipset,
    sata: usize,
    scsi: usize,
}

impl Buses {
    fn plug(&mut self, line: &mut Line, disk: &Disk, read_only: bool) -> Result<Value, Error> {
        let is_cdrom = disk.cdrom.is_some();
        let target = disk.cdrom.as_ref().or(disk.disk.as_ref());
        match target.and_then(|target| given(&target.bus)).unwrap_or("sata") {
            "virtio" if !is_cdrom => Ok(json!({"driver": "virtio-blk-pci"})),
            "sata" if read_only && !is_cdrom => Err(Error::invalid(format!(
                "the disk {:?} is read-only, which needs the bus virtio or scsi",
                disk.name
            ))),
            "sata" => Ok(json!({"driver": if is_cdrom { "ide-cd" } else { "ide-hd" }, "bus": self.sata_port(line)})),
            "scsi" => {
                if self.scsi == 0 {
                    line.device(json!({"driver": "virtio-scsi-pci", "id": "scsi"}));
                }
                self.scsi += 1;
                let driver = if is_cdrom { "scsi-cd" } else { "scsi-hd" };
                Ok(json!({"driver": driver, "bus": "scsi.0", "scsi-id": self.scsi - 1}))
            }
            bus => Err(Error::unsupported(if is_cdrom { "the CD-ROM bus" } else { "the disk bus" }, bus)),
        }
    }

    fn sata_port(&mut self, line: &mut Line) -> String {
        let (controller, port) = (self.sata / SATA_PORTS, self.sata % SATA_PORTS);
        self.sata += 1;
        if controller == 0 && self.chipset == Chipset::Q35 {
            return format!("ide.{port}");
        }
        if port == 0 {
            line.device(json!({"driver": "ahci", "id": format!("sata{controller}")}));
        }
        format!("sata{controller}.{port}")
    }
}
