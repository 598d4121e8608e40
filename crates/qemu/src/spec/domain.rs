//! The machine itself: processors, memory, firmware, clock and features.

use std::collections::BTreeMap;

use serde::Deserialize;
use skerry_schema::quantity::Quantity;

use super::Devices;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Domain {
    pub cpu: Cpu,
    pub memory: Memory,
    pub resources: Resources,
    pub machine: Machine,
    pub firmware: Firmware,
    pub chassis: Option<Chassis>,
    pub clock: Clock,
    pub features: Features,
    pub devices: Devices,
}

impl Domain {
    /// The memory that the guest sees.
    pub fn guest_memory(&self) -> Option<Quantity> {
        let Resources { requests, limits } = &self.resources;
        self.memory.guest.or_else(|| requests.get("memory").or(limits.get("memory")).copied())
    }
}

/// A count of 0 is one that is not set.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Cpu {
    pub sockets: u32,
    pub cores: u32,
    pub threads: u32,
    pub model: Option<String>,
    pub features: Vec<CpuFeature>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CpuFeature {
    pub name: String,
    pub policy: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Memory {
    pub guest: Option<Quantity>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Resources {
    pub requests: BTreeMap<String, Quantity>,
    pub limits: BTreeMap<String, Quantity>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Machine {
    pub r#type: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Firmware {
    pub uuid: Option<String>,
    pub serial: Option<String>,
    pub bootloader: Bootloader,
    pub kernel_boot: Option<KernelBoot>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Bootloader {
    pub bios: Option<Bios>,
    pub efi: Option<Efi>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Bios {
    pub use_serial: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Efi {
    pub secure_boot: Option<bool>,
}

impl Efi {
    /// Secure Boot is on unless it is switched off.
    pub fn is_secure(&self) -> bool {
        self.secure_boot != Some(false)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct KernelBoot {
    pub kernel_args: Option<String>,
    pub container: Option<KernelContainer>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct KernelContainer {
    pub image: String,
    pub kernel_path: Option<String>,
    pub initrd_path: Option<String>,
    pub image_pull_policy: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Chassis {
    pub manufacturer: Option<String>,
    pub version: Option<String>,
    pub serial: Option<String>,
    pub asset: Option<String>,
    pub sku: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Clock {
    pub utc: Option<UtcOffset>,
    pub timezone: Option<String>,
    pub timer: Timers,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct UtcOffset {
    pub offset_seconds: i64,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Timers {
    pub hpet: Option<Timer>,
    pub kvm: Option<Timer>,
    pub pit: Option<Timer>,
    pub rtc: Option<Timer>,
    pub hyperv: Option<Timer>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Timer {
    pub present: Option<bool>,
    pub tick_policy: Option<String>,
    pub track: Option<String>,
}

impl Timer {
    pub fn is_present(&self) -> bool {
        self.present != Some(false)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Features {
    pub acpi: Option<Feature>,
    pub apic: Option<Feature>,
    pub smm: Option<Feature>,
    pub pvspinlock: Option<Feature>,
    pub hyperv: BTreeMap<String, Feature>,
    pub kvm: KvmFeatures,
}

/// A switch, with the settings that a few features have besides.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Feature {
    pub enabled: Option<bool>,
    pub end_of_interrupt: bool,
    pub spinlocks: Option<u32>,
    pub vendorid: Option<String>,
    pub direct: Option<Box<Feature>>,
    pub extended: Option<Box<Feature>>,
}

impl Feature {
    /// Naming a feature switches it on.
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct KvmFeatures {
    pub hidden: bool,
}
