//! What is plugged into the machine.

use serde::Deserialize;
use serde_json::Value;

use super::Present;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Devices {
    pub disks: Vec<Disk>,
    pub interfaces: Vec<Interface>,
    pub inputs: Vec<Input>,
    pub rng: Option<Present>,
    pub watchdog: Option<Watchdog>,
    pub autoattach_graphics_device: Option<bool>,
    pub autoattach_serial_console: Option<bool>,
    pub autoattach_mem_balloon: Option<bool>,
}

impl Devices {
    pub fn has_graphics(&self) -> bool {
        self.autoattach_graphics_device != Some(false)
    }

    pub fn has_serial_console(&self) -> bool {
        self.autoattach_serial_console != Some(false)
    }

    pub fn has_balloon(&self) -> bool {
        self.autoattach_mem_balloon != Some(false)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Disk {
    pub name: String,
    pub disk: Option<Target>,
    pub cdrom: Option<Target>,
    pub boot_order: Option<u32>,
    pub serial: Option<String>,
    pub cache: Option<String>,
    pub error_policy: Option<String>,
    pub shareable: bool,
}

impl Disk {
    /// QEMU has no drive that writes CDs.
    pub fn is_read_only(&self) -> bool {
        self.cdrom.is_some() || self.disk.as_ref().is_some_and(|target| target.readonly)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Target {
    pub bus: Option<String>,
    pub readonly: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Interface {
    pub name: String,
    pub model: Option<String>,
    pub mac_address: Option<String>,
    pub boot_order: Option<u32>,
    pub bridge: Option<Present>,
    pub masquerade: Option<Present>,
    pub ports: Vec<Port>,
    pub dhcp_options: Option<Value>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Port {
    pub port: u16,
    pub protocol: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Input {
    pub name: String,
    pub r#type: String,
    pub bus: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Watchdog {
    pub i6300esb: Option<I6300Esb>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct I6300Esb {
    pub action: Option<String>,
}
