//! What a preference suggests. The instance's own values win.

use serde_json::{Value, json};
use skerry_schema::Quantity;

use super::fill;
use crate::virt::items;

/// Fields that are copied as they are: from the preference, to the instance's spec.
const COPIED: [(&str, &[&str]); 15] = [
    ("/preferredSubdomain", &["subdomain"]),
    ("/preferredTerminationGracePeriodSeconds", &["terminationGracePeriodSeconds"]),
    ("/machine/preferredMachineType", &["domain", "machine", "type"]),
    ("/clock/preferredTimer", &["domain", "clock", "timer"]),
    ("/features/preferredAcpi", &["domain", "features", "acpi"]),
    ("/features/preferredApic", &["domain", "features", "apic"]),
    ("/features/preferredHyperv", &["domain", "features", "hyperv"]),
    ("/features/preferredKvm", &["domain", "features", "kvm"]),
    ("/features/preferredSmm", &["domain", "features", "smm"]),
    ("/devices/preferredRng", &["domain", "devices", "rng"]),
    ("/devices/preferredAutoattachGraphicsDevice", &["domain", "devices", "autoattachGraphicsDevice"]),
    ("/devices/preferredAutoattachInputDevice", &["domain", "devices", "autoattachInputDevice"]),
    ("/devices/preferredAutoattachMemBalloon", &["domain", "devices", "autoattachMemBalloon"]),
    ("/devices/preferredAutoattachPodInterface", &["domain", "devices", "autoattachPodInterface"]),
    ("/devices/preferredAutoattachSerialConsole", &["domain", "devices", "autoattachSerialConsole"]),
];
const BINDINGS: [&str; 4] = ["bridge", "masquerade", "sriov", "binding"];

pub fn apply(preference: &Value, instance: &mut Value) {
    for (key, value) in preference["annotations"].as_object().into_iter().flatten() {
        fill(instance, &["metadata", "annotations", key], value);
    }
    let spec = &mut instance["spec"];
    for (from, to) in COPIED {
        fill(spec, to, preference.pointer(from).unwrap_or(&Value::Null));
    }
    let offsets = ["utc", "timezone"];
    if offsets.iter().all(|offset| spec["domain"]["clock"].get(offset).is_none()) {
        for offset in offsets {
            fill(spec, &["domain", "clock", offset], &preference["clock"]["preferredClockOffset"][offset]);
        }
    }
    fill(spec, &["domain", "firmware", "bootloader"], &bootloader(&preference["firmware"]));
    disks(&preference["devices"], spec);
    interfaces(&preference["devices"], spec);
}

/// Refuses a guest that is smaller than the preference says it must be.
pub fn check_requirements(preference: &Value, domain: &Value) -> Result<(), String> {
    let amount = |value: &Value| Quantity::from_value(value).ok().filter(|_| !value.is_null());
    let stated = |resource| ["requests", "limits"].iter().find_map(|kind| amount(&domain["resources"][kind][resource]));
    let counts = ["sockets", "cores", "threads"].map(|level| domain["cpu"][level].as_i64().filter(|count| *count > 0));
    let cpus = counts.into_iter().flatten().reduce(i64::saturating_mul);
    let cpus = cpus.or_else(|| stated("cpu")?.to_units().try_into().ok()).unwrap_or(1);
    let memory = amount(&domain["memory"]["guest"]).or_else(|| stated("memory"));
    for (resource, provided) in [("cpu", Some(Quantity::from_units(cpus))), ("memory", memory)] {
        if let Some((provided, required)) = provided.zip(amount(&preference["requirements"][resource]["guest"]))
            && provided < required
        {
            return Err(format!("the guest has {provided} of {resource}, but its preference requires {required}"));
        }
    }
    Ok(())
}

fn bootloader(firmware: &Value) -> Value {
    if let Some(efi) = firmware.get("preferredEfi") {
        json!({"efi": efi})
    } else if firmware["preferredUseEfi"] == true {
        json!({"efi": {"secureBoot": firmware["preferredUseSecureBoot"] == true}})
    } else if firmware["preferredUseBios"] == true {
        json!({"bios": {"useSerial": firmware["preferredUseBiosSerial"] == true}})
    } else {
        Value::Null
    }
}

fn disks(devices: &Value, spec: &mut Value) {
    let (disk_bus, cdrom_bus) = (&devices["preferredDiskBus"], &devices["preferredCdromBus"]);
    if disk_bus.is_null() && cdrom_bus.is_null() {
        return;
    }
    let mut disks = items(&spec["domain"]["devices"]["disks"]).to_vec();
    // The API server would add these too, but with its own default bus.
    for volume in items(&spec["volumes"]) {
        if disks.iter().all(|disk| disk["name"] != volume["name"]) {
            disks.push(json!({"name": volume["name"]}));
        }
    }
    for disk in disks.iter_mut().filter(|disk| disk.get("lun").is_none()) {
        let (target, bus) = if disk.get("cdrom").is_some() { ("cdrom", cdrom_bus) } else { ("disk", disk_bus) };
        fill(disk, &[target, "bus"], bus);
    }
    spec["domain"]["devices"]["disks"] = disks.into();
}

fn interfaces(devices: &Value, spec: &mut Value) {
    let (model, masquerade) = (&devices["preferredInterfaceModel"], devices.get("preferredInterfaceMasquerade"));
    if model.is_null() && masquerade.is_none() {
        return;
    }
    let mut interfaces = items(&spec["domain"]["devices"]["interfaces"]).to_vec();
    let attaches = spec["domain"]["devices"].get("autoattachPodInterface").is_none_or(|attach| attach != false);
    // As with disks, the default one must be there for the preference to reach it.
    if attaches && interfaces.is_empty() && items(&spec["networks"]).is_empty() {
        interfaces.push(json!({"name": "default"}));
        spec["networks"] = json!([{"name": "default", "pod": {}}]);
    }
    for interface in &mut interfaces {
        fill(interface, &["model"], model);
        if BINDINGS.iter().all(|binding| interface.get(binding).is_none()) {
            interface[if masquerade.is_some() { "masquerade" } else { "bridge" }] = json!({});
        }
    }
    spec["domain"]["devices"]["interfaces"] = interfaces.into();
}
