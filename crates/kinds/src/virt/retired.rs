//! `kubevirt.io/v1alpha2`, which has `volumeName` and `registryDisk`, and lacks much that came later.

use std::collections::HashMap;

use serde_json::{Map, Value};
use skerry_schema::Schema;

use super::instance::FINALIZER;
use super::{GROUP, RETIRED_VERSION};
use crate::toolkit::{Json, Retired};

/// Holds, by the name of its volume, each disk's `name` and `bus` where the stored form has others.
const DISKS: &str = "skerry.dev/v1alpha2-disks";
const RETIRED_FINALIZER: &str = "foregroundDeleteVirtualMachine";
const BUSES: [&str; 2] = ["disk.bus", "cdrom.bus"];

macro_rules! view {
    ($kind:literal) => {
        Retired {
            to_stored,
            to_view: |object| to_view(object, $kind),
            keep_inexpressible: |new, old| keep_inexpressible(new, old, $kind),
            ..Retired::new(RETIRED_VERSION)
        }
    };
}

pub const INSTANCE: Retired = view!("VirtualMachineInstance");
pub const MACHINE: Retired = view!("VirtualMachine");
pub const PRESET: Retired = view!("VirtualMachineInstancePreset");
pub const REPLICA_SET: Retired = view!("VirtualMachineInstanceReplicaSet");

/// The retired version's default for an instance that neither its author nor a preset gave any memory.
pub fn default_memory(instance: &mut Value) {
    if !instance.has("spec.domain.memory.guest") && !instance.has("spec.domain.resources.limits.memory") {
        instance.set_default("spec.domain.resources.requests.memory", "8Mi");
    }
}

/// What has the `metadata` and the `spec` of an instance: the template if there is one, or the object itself.
fn described_instance(object: &mut Value) -> &mut Value {
    if object.has("spec.template") { object.place("spec.template") } else { object }
}

fn rename_finalizer(object: &mut Value, from: &str, to: &str) {
    let finalizers = object.list_mut("metadata.finalizers").iter_mut();
    finalizers.filter(|finalizer| *finalizer == from).for_each(|finalizer| *finalizer = to.into());
}

fn to_stored(object: &mut Value) {
    rename_finalizer(object, RETIRED_FINALIZER, FINALIZER);
    let instance = described_instance(object);
    instance.list_mut("spec.volumes").iter_mut().for_each(|volume| volume.rename("registryDisk", "containerDisk"));
    let mut notes = Map::new();
    for disk in instance.list_mut("spec.domain.devices.disks") {
        let mut note = Value::Null;
        if let Some(volume) = disk.unset("volumeName").filter(|volume| disk.has("name") && *volume != disk["name"]) {
            note.set("name", std::mem::replace(disk.place("name"), volume));
        }
        if let Some(bus) = BUSES.into_iter().find(|bus| disk.at(bus) == "ide") {
            disk.set(bus, "sata");
            note.set("bus", "ide");
        }
        if !note.is_null() {
            notes.insert(disk.text("name").into(), note);
        }
    }
    if !notes.is_empty() {
        instance.set_entry("metadata.annotations", DISKS, Value::from(notes).to_string());
    }
}

fn to_view(object: &mut Value, kind: &str) {
    rename_finalizer(object, FINALIZER, RETIRED_FINALIZER);
    if let Some(strategy) = object.unset("spec.runStrategy") {
        object.set_default("spec.running", keeps_running(&strategy));
    }
    let instance = described_instance(object);
    instance.list_mut("spec.volumes").iter_mut().for_each(|volume| volume.rename("containerDisk", "registryDisk"));
    let notes = instance.unset_entry("metadata.annotations", DISKS);
    let notes: Value = notes.and_then(|notes| serde_json::from_str(notes.as_str()?).ok()).unwrap_or_default();
    for disk in instance.list_mut("spec.domain.devices.disks").iter_mut().filter(|disk| disk.has("name")) {
        let note = &notes[disk.text("name")];
        disk.set("volumeName", disk["name"].clone());
        if let Some(name) = note["name"].as_str() {
            disk.set("name", name);
        }
        if let Some(bus) = BUSES.into_iter().find(|bus| note["bus"] == "ide" && disk.at(bus) == "sata") {
            disk.set(bus, "ide");
        }
    }
    // Both versions give a field the same type, so this only prunes.
    if let Some(schema) = Schema::builtin(GROUP, "v1alpha2", kind) {
        _ = schema.normalize_partial(object);
    }
}

fn keeps_running(strategy: &Value) -> bool {
    matches!(strategy.as_str(), Some("Always" | "Once" | "RerunOnFailure"))
}

fn keep_inexpressible(new: &mut Value, old: &Value, kind: &str) {
    let mut seen = old.clone();
    to_view(&mut seen, kind);
    to_stored(&mut seen);
    restore(new, &seen, old, false);
    if new.has("spec.runStrategy")
        && let Some(running) = new.unset("spec.running")
        && running != keeps_running(new.at("spec.runStrategy"))
    {
        new.set("spec.runStrategy", if running == true { "Always" } else { "Halted" });
    }
}

/// A three-way merge: puts into `new` what `old` has beyond `seen`, the part of it that the client could see.
///
/// The objects in a list's item are alternatives, such as the sources of a volume, and the client's choice stands.
fn restore(new: &mut Value, seen: &Value, old: &Value, is_item: bool) {
    if seen == old {
        return;
    }
    match (new, old) {
        (new, _) if new == seen => *new = old.clone(),
        (Value::Object(new), Value::Object(old)) => {
            let has_chosen = is_item && new.iter().any(|(key, value)| value.is_object() && seen[key].is_null());
            for (key, was) in old {
                match (new.get_mut(key), seen.get(key)) {
                    (Some(now), Some(seen)) => restore(now, seen, was, false),
                    (None, None) if !(has_chosen && was.is_object()) => drop(new.insert(key.clone(), was.clone())),
                    (None, Some(seen)) if !is_item && was.is_object() => {
                        let mut unseen = Value::from(Map::new());
                        restore(&mut unseen, seen, was, false);
                        if unseen.as_object().is_some_and(|unseen| !unseen.is_empty()) {
                            new.insert(key.clone(), unseen);
                        }
                    }
                    _ => {}
                }
            }
        }
        (Value::Array(new), Value::Array(old)) => {
            let names = old.iter().enumerate().filter_map(|(index, was)| Some((was["name"].as_str()?, index)));
            let positions: HashMap<&str, usize> = names.collect();
            for item in new {
                if let Some(&index) = positions.get(item.text("name")) {
                    restore(item, &seen[index], &old[index], true);
                }
            }
        }
        _ => {}
    }
}
