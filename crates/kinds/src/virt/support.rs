//! Which fields have an effect here. Any other that is set is refused by name, so a new one is never passed over.

use serde_json::Value;

use crate::resource::Change;
use crate::toolkit::{Field, Json};

/// Each entry is a path without list indexes, and the fields there. A field stands for all that is below it.
type Fields = &'static [(&'static str, &'static str)];

pub struct Support {
    working: Fields,
    /// Hints and tuning, which a guest runs as well without. They get a warning.
    ignored: Fields,
}

pub const INSTANCE: Support = Support {
    working: &[
        ("", "affinity nodeSelector priorityClassName schedulerName tolerations topologySpreadConstraints"),
        ("", "architecture dnsConfig dnsPolicy hostname startStrategy subdomain terminationGracePeriodSeconds"),
        ("", "evictionStrategy"),
        ("domain", "chassis clock machine"),
        ("domain.cpu", "cores features model sockets threads"),
        ("domain.devices", "autoattachGraphicsDevice autoattachInputDevice autoattachMemBalloon"),
        ("domain.devices", "autoattachPodInterface autoattachSerialConsole inputs rng"),
        ("domain.devices.disks", "bootOrder cache errorPolicy name serial shareable"),
        ("domain.devices.disks.cdrom", "bus readonly tray"),
        ("domain.devices.disks.disk", "bus readonly"),
        ("domain.devices.interfaces", "bootOrder bridge macAddress masquerade model name ports"),
        ("domain.devices.watchdog", "i6300esb name"),
        ("domain.features", "acpi apic hyperv kvm pvspinlock smm"),
        ("domain.firmware", "kernelBoot serial uuid"),
        ("domain.firmware.bootloader", "bios"),
        ("domain.firmware.bootloader.efi", "secureBoot"),
        ("domain.memory", "guest"),
        ("domain.resources", "limits overcommitGuestOverhead requests"),
        ("livenessProbe", PROBE),
        ("networks", "name"),
        ("networks.pod", "vmNetworkCIDR"),
        ("readinessProbe", PROBE),
        ("volumes", "cloudInitConfigDrive cloudInitNoCloud configMap containerDisk emptyDisk ephemeral name secret"),
        ("volumes.persistentVolumeClaim", "claimName readOnly"),
    ],
    ignored: &[
        ("domain", "ioThreads ioThreadsPolicy"),
        ("domain.clock.timer.hpet", "tickPolicy"),
        ("domain.clock.timer.rtc", "present"),
        ("domain.cpu", "maxSockets"),
        ("domain.devices", "blockMultiQueue disableHotplug logSerialConsole networkInterfaceMultiqueue"),
        ("domain.devices.disks", "dedicatedIOThread io tag"),
        ("domain.devices.interfaces", "tag"),
        ("domain.memory", "maxGuest"),
    ],
};

const PROBE: &str =
    "failureThreshold httpGet initialDelaySeconds periodSeconds successThreshold tcpSocket timeoutSeconds";

pub const MACHINE: Support = Support {
    working: &[
        ("", "runStrategy running template"),
        ("instancetype", "kind name revisionName"),
        ("preference", "kind name revisionName"),
    ],
    ignored: &[("", "updateVolumesStrategy")],
};

pub const MIGRATION: Support = Support { working: &[("", "addedNodeSelector vmiName")], ignored: &[("", "priority")] };

pub const INSTANCETYPE: Support = Support {
    working: &[
        ("", "annotations nodeSelector schedulerName"),
        ("cpu", "guest model"),
        ("memory", "guest overcommitPercent"),
    ],
    ignored: &[("", "ioThreads ioThreadsPolicy"), ("cpu", "maxSockets"), ("memory", "maxGuest")],
};

pub const PREFERENCE: Support = Support {
    working: &[
        ("", "annotations clock machine preferSpreadSocketToCoreRatio preferredSubdomain"),
        ("", "preferredTerminationGracePeriodSeconds"),
        ("cpu", "preferredCPUTopology spreadOptions"),
        ("devices", "preferredAutoattachGraphicsDevice preferredAutoattachInputDevice preferredAutoattachMemBalloon"),
        ("devices", "preferredAutoattachPodInterface preferredAutoattachSerialConsole preferredCdromBus"),
        ("devices", "preferredDiskBus preferredInterfaceMasquerade preferredInterfaceModel preferredRng"),
        ("features", "preferredAcpi preferredApic preferredHyperv preferredKvm preferredPvspinlock preferredSmm"),
        ("firmware", "preferredUseBios preferredUseBiosSerial preferredUseEfi preferredUseSecureBoot"),
        ("firmware.preferredEfi", "secureBoot"),
        ("requirements", "cpu memory"),
    ],
    ignored: &[
        ("", "preferredArchitecture volumes"),
        ("cpu", "preferredCPUFeatures"),
        ("devices", "preferredDiskCache preferredInputBus preferredInputType"),
        ("devices", "preferredBlockMultiQueue preferredDisableHotplug preferredDiskDedicatedIoThread preferredDiskIO"),
        ("devices", "preferredLunBus preferredNetworkInterfaceMultiQueue"),
        ("requirements", "architecture"),
    ],
};

/// What users call the features whose fields have other names.
const FEATURES: &[(&str, &str)] = &[
    ("DataVolume", "dataVolume dataVolumeTemplates"),
    ("GPU passthrough", "gpus preferredVirtualGPUOptions"),
    ("Multus", "multus"),
    ("SR-IOV", "sriov"),
    ("TPM", "tpm preferredTPM"),
    ("a probe through the guest agent", "exec guestAgentPing"),
    ("dedicated CPU placement", "dedicatedCpuPlacement dedicatedCPUPlacement isolateEmulatorThread"),
    ("host device passthrough", "hostDevices"),
    ("migration between clusters", "receive sendTo"),
    ("persistent EFI state", "persistent"),
];

const HOOK_SIDECARS: &str = "hooks.kubevirt.io/hookSidecars";

/// Follows a feature's name in its refusal.
pub const NOT_SUPPORTED: &str = " is not supported by Skerry";

pub fn refusal(feature: &str) -> String {
    format!("{feature}{NOT_SUPPORTED}")
}

pub fn check_annotations(annotations: Field) {
    annotations.key(HOOK_SIDECARS).forbid(&refusal("a hook sidecar"));
}

fn holds(fields: Fields, parent: &str, name: &str) -> bool {
    fields.iter().any(|(path, names)| *path == parent && names.split(' ').any(|known| known == name))
}

fn join(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.to_owned() } else { format!("{parent}.{name}") }
}

impl Support {
    pub fn check(&self, spec: Field) {
        self.check_below("", spec);
    }

    /// Checks what stands at the path `parent` of a spec.
    pub fn check_below(&self, parent: &str, place: Field) {
        place.items().for_each(|item| self.check_below(parent, item));
        for (name, field) in place.entries() {
            let is_switched_off = *field.value == false || field.value["enabled"] == false;
            if is_switched_off || holds(self.working, parent, name) || holds(self.ignored, parent, name) {
                continue;
            }
            let path = join(parent, name);
            if self.has_fields_below(&path) {
                self.check_below(&path, place.field(name));
            } else {
                let feature = FEATURES.iter().find(|(_, fields)| fields.split(' ').any(|known| known == name));
                place.field(name).forbidden(&refusal(feature.map_or(name, |(feature, _)| feature)));
            }
        }
    }

    fn has_fields_below(&self, path: &str) -> bool {
        let mut parents = self.working.iter().filter_map(|(parent, _)| parent.strip_prefix(path));
        parents.any(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    /// Names the ignored fields in the spec at `path`, unless an update has left that alone.
    pub fn warnings(&self, change: Change<'_>, path: &str) -> Vec<String> {
        let spec = change.new.at(path);
        if change.old.is_some_and(|old| old.at(path) == spec) {
            return Vec::new();
        }
        let ignored = self.ignored.iter().flat_map(|(parent, names)| names.split(' ').map(|name| join(parent, name)));
        let present = ignored.filter(|field| is_present(spec, field));
        present.map(|field| format!("{path}.{field}: has no effect in Skerry")).collect()
    }
}

fn is_present(value: &Value, path: &str) -> bool {
    match (value, path.split_once('.')) {
        (Value::Array(items), _) => items.iter().any(|item| is_present(item, path)),
        (_, Some((name, rest))) => is_present(&value[name], rest),
        (_, None) => value.has(path),
    }
}
