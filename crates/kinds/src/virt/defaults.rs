//! The defaults of an instance. Templates get none, so that presets and preferences find their gaps.

use serde_json::{Map, Value, json};

use crate::quantities;
use crate::toolkit::{Json, Seen};

pub const TARGETS: &[&str] = &["disk", "cdrom", "lun", "floppy"];
pub const BINDINGS: &[&str] =
    &["bridge", "masquerade", "slirp", "sriov", "macvtap", "passt", "passtBinding", "binding"];

pub fn fill(spec: &mut Value, firmware_uuid: &Value) {
    fill_disks(spec);
    fill_network(spec);
    for probe in ["livenessProbe", "readinessProbe"] {
        spec.edit(probe, fill_probe);
    }
    let domain = spec.place("domain");
    domain.set_default("machine.type", "q35");
    if firmware_uuid.is_string() {
        domain.set_default("firmware.uuid", firmware_uuid.clone());
    }
    domain.set_default("features.acpi.enabled", true);
    domain.edit("devices.watchdog", |watchdog| watchdog.set_default("i6300esb.action", "reset"));
    if domain.flag("devices.autoattachInputDevice") {
        domain.set_default("devices.inputs", json!([{"name": "default-0"}]));
    }
    for input in domain.list_mut("devices.inputs") {
        input.set_default("type", "tablet");
        input.set_default("bus", "usb");
    }
    fill_processors(domain);
    fill_memory(domain);
}

fn fill_processors(domain: &mut Value) {
    let has_topology = ["cpu.cores", "cpu.sockets", "cpu.threads"].iter().any(|count| domain.has(count));
    let amount = first_set(domain, &["resources.limits.cpu", "resources.requests.cpu"]).filter(|_| !has_topology);
    let sockets = amount.and_then(|amount| i64::try_from(quantities::parse(&amount)?.to_units()).ok());
    domain.set_default("cpu.sockets", sockets.unwrap_or(1).max(1));
    domain.set_default("cpu.cores", 1);
    domain.set_default("cpu.threads", 1);
    domain.set_default("cpu.model", "host-model");
}

fn fill_memory(domain: &mut Value) {
    if let Some(memory) = first_set(domain, &["memory.guest", "resources.requests.memory", "resources.limits.memory"]) {
        domain.set_default("memory.guest", memory.clone());
        domain.set_default("resources.requests.memory", memory);
    }
}

fn first_set(value: &Value, paths: &[&str]) -> Option<Value> {
    paths.iter().map(|path| value.at(path)).find(|found| !found.is_null()).cloned()
}

fn fill_disks(spec: &mut Value) {
    let mut disks = spec.list("domain.devices.disks").to_vec();
    let users = ["domain.devices.disks", "domain.devices.filesystems"].into_iter().flat_map(|list| spec.list(list));
    let mut used: Seen<&str> = users.map(|user| user.text("name")).collect();
    let names = spec.list("volumes").iter().filter_map(|volume| volume["name"].as_str());
    disks.extend(names.filter(|name| !used.repeats(name)).map(|name| json!({"name": name})));
    for disk in &mut disks {
        if !TARGETS.iter().any(|target| disk.has(target)) {
            disk.set("disk", Map::new());
        }
        disk.edit("disk", |target| target.set_default("bus", "sata"));
        disk.edit("cdrom", |target| {
            target.set_default("bus", "sata");
            target.set_default("readonly", true);
            target.set_default("tray", "closed");
        });
    }
    spec.set_default("domain.devices", Map::new());
    if !disks.is_empty() {
        spec.set("domain.devices.disks", disks);
    }
}

fn fill_network(spec: &mut Value) {
    let is_unspecified = !spec.has("networks") && !spec.has("domain.devices.interfaces");
    if is_unspecified && spec.at("domain.devices.autoattachPodInterface") != false {
        spec.set("networks", json!([{"name": "default", "pod": {}}]));
        spec.set("domain.devices.interfaces", json!([{"name": "default"}]));
    }
    for interface in spec.list_mut("domain.devices.interfaces") {
        if !BINDINGS.iter().any(|binding| interface.has(binding)) {
            interface.set("bridge", Map::new());
        }
    }
}

fn fill_probe(probe: &mut Value) {
    let defaults = [("timeoutSeconds", 1), ("periodSeconds", 10), ("successThreshold", 1), ("failureThreshold", 3)];
    for (name, value) in defaults {
        probe.set_default(name, value);
    }
}
