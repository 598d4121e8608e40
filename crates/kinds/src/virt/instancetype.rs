//! Instancetypes, which fix a machine's processors and memory, and preferences, which fill its gaps.

use super::{support, validate};
use crate::resource::Resource;
use crate::toolkit::{Field, Kind};
use crate::{labels, metadata};

const TOPOLOGIES: &[&str] = &[
    "any",
    "cores",
    "sockets",
    "spread",
    "threads",
    "preferAny",
    "preferCores",
    "preferSockets",
    "preferSpread",
    "preferThreads",
];

pub fn resources() -> Vec<Resource> {
    let cluster_wide = |kind| Kind { namespaced: false, categories: &[], ..kind };
    [
        cluster_wide(Kind {
            short_names: &["vmclusterinstancetype", "vmclusterinstancetypes", "vmcf", "vmcfs"],
            ..instancetype("VirtualMachineClusterInstancetype", "virtualmachineclusterinstancetypes")
        }),
        cluster_wide(Kind {
            short_names: &["vmcp", "vmcps"],
            ..preference("VirtualMachineClusterPreference", "virtualmachineclusterpreferences")
        }),
        Kind {
            short_names: &["vminstancetype", "vminstancetypes", "vmf", "vmfs"],
            ..instancetype("VirtualMachineInstancetype", "virtualmachineinstancetypes")
        },
        Kind {
            short_names: &["vmpref", "vmprefs", "vmp", "vmps"],
            ..preference("VirtualMachinePreference", "virtualmachinepreferences")
        },
    ]
    .map(|kind| Kind { api_version: "instancetype.kubevirt.io/v1beta1", ..kind }.build())
    .into()
}

fn instancetype(kind: &'static str, plural: &'static str) -> Kind {
    Kind {
        validate: |instancetype| check_instancetype(instancetype.field("spec")),
        warnings: |change| support::INSTANCETYPE.warnings(change, "spec"),
        ..super::kind(kind, plural)
    }
}

fn preference(kind: &'static str, plural: &'static str) -> Kind {
    Kind {
        validate: |preference| check_preference(preference.field("spec")),
        warnings: |change| support::PREFERENCE.warnings(change, "spec"),
        ..super::kind(kind, plural)
    }
}

fn check_instancetype(spec: Field) {
    support::INSTANCETYPE.check(spec);
    check_annotations(spec);
    spec.field("cpu.guest").required().between(1, validate::MAX_PROCESSORS);
    spec.field("cpu.model").format(validate::qemu_name);
    validate::check_memory_amount(spec.field("memory.guest").required());
    spec.field("memory.overcommitPercent").between(0, 100);
    labels::check(spec.field("nodeSelector"));
}

fn check_preference(spec: Field) {
    support::PREFERENCE.check(spec);
    check_annotations(spec);
    spec.field("cpu.preferredCPUTopology").one_of(TOPOLOGIES);
    spec.field("cpu.spreadOptions.across").one_of(&["CoresThreads", "SocketsCores", "SocketsCoresThreads"]);
    spec.field("cpu.spreadOptions.ratio").between(1, validate::MAX_PROCESSORS);
    spec.field("preferSpreadSocketToCoreRatio").between(0, validate::MAX_PROCESSORS);
    spec.field("devices.preferredCdromBus").one_of(validate::CDROM_BUSES);
    spec.field("devices.preferredDiskBus").one_of(validate::DISK_BUSES);
    spec.field("devices.preferredInterfaceModel").one_of(validate::INTERFACE_MODELS);
    spec.field("machine.preferredMachineType").format(validate::machine_type);
    spec.field("preferredTerminationGracePeriodSeconds").non_negative();
}

/// Those that each instance is given.
fn check_annotations(spec: Field) {
    metadata::check_labels_and_annotations(spec);
    support::check_annotations(spec.field("annotations"));
}
