//! Every device but the drives.

use serde_json::json;

use super::{Line, escape};
use crate::sockets::{IN_CONTAINER, VNC};
use crate::spec::{Devices, Input, Interface, given};
use crate::{Error, Link};

pub fn add(line: &mut Line, devices: &Devices, link: Option<&Link>) -> Result<(), Error> {
    match (devices.interfaces.as_slice(), link) {
        ([], _) => {}
        ([only], Some(link)) => interface(line, only, link)?,
        ([.., last], _) => return Err(Error::invalid(format!("the interface {:?} has no network", last.name))),
    }
    line.option("-display", "none");
    if devices.has_graphics() {
        line.device(json!({"driver": "VGA"}));
        line.option("-vnc", format!("unix:{IN_CONTAINER}/{VNC}"));
    }
    if devices.has_serial_console() {
        line.option("-chardev", "stdio,id=console,signal=off");
        line.option("-serial", "chardev:console");
    }
    if devices.has_balloon() {
        line.device(json!({"driver": "virtio-balloon-pci"}));
    }
    if devices.rng.is_some() {
        line.device(json!({"driver": "virtio-rng-pci"}));
    }
    if let Some(watchdog) = devices.watchdog.as_ref().and_then(|watchdog| watchdog.i6300esb.as_ref()) {
        line.device(json!({"driver": "i6300esb"}));
        match given(&watchdog.action).unwrap_or("reset") {
            action @ ("reset" | "poweroff" | "shutdown") => line.option("-action", format!("watchdog={action}")),
            action => return Err(Error::unsupported("the watchdog action", action)),
        }
    }
    tablets(line, &devices.inputs)
}

fn interface(line: &mut Line, interface: &Interface, link: &Link) -> Result<(), Error> {
    let driver = match given(&interface.model).unwrap_or("virtio") {
        "virtio" => "virtio-net-pci",
        model @ ("e1000" | "e1000e" | "igb" | "ne2k_pci" | "pcnet" | "rtl8139") => model,
        model => return Err(Error::unsupported("the interface model", model)),
    };
    line.option("-netdev", format!("tap,id=net,ifname={},script=no,downscript=no", escape(&link.tap)));
    // The ROM is for booting from the network, and delays every other boot.
    let rom = interface.boot_order.is_none().then_some("");
    line.device(json!({
        "driver": driver, "netdev": "net", "mac": link.mac, "bootindex": interface.boot_order, "romfile": rom,
    }));
    Ok(())
}

fn tablets(line: &mut Line, inputs: &[Input]) -> Result<(), Error> {
    let mut has_usb = false;
    for input in inputs {
        if input.r#type != "tablet" {
            return Err(Error::unsupported("the input type", &input.r#type));
        }
        match given(&input.bus).unwrap_or("usb") {
            "virtio" => line.device(json!({"driver": "virtio-tablet-pci"})),
            "usb" => {
                if !std::mem::replace(&mut has_usb, true) {
                    line.device(json!({"driver": "qemu-xhci"}));
                }
                line.device(json!({"driver": "usb-tablet"}));
            }
            bus => return Err(Error::unsupported("the input bus", bus)),
        }
    }
    Ok(())
}
