//! Validates the spec of an instance, which in a template has no defaults yet.

mod domain;
mod network;
mod storage;

use skerry_schema::names;

pub use self::domain::{MAX_PROCESSORS, check_complete, check_domain, check_memory_amount, machine_type, qemu_name};
pub use self::network::INTERFACE_MODELS;
pub use self::storage::{CDROM_BUSES, DISK_BUSES};
use super::support;
use crate::core::pod;
use crate::toolkit::{Field, Json, Seen};
use crate::{labels, metadata};

pub fn check_template(template: Field) {
    if !template.is_set() {
        return template.missing("");
    }
    metadata::check_labels_and_annotations(template.field("metadata"));
    support::check_annotations(template.field("metadata.annotations"));
    check_spec(template.field("spec"));
}

pub fn check_spec(spec: Field) {
    support::INSTANCE.check(spec);
    check_domain(spec.field("domain"));
    storage::check(spec);
    network::check(spec);
    let mut boot_orders = Seen::new();
    for devices in ["domain.devices.disks", "domain.devices.interfaces"] {
        spec.each(devices, |device| {
            device.field("bootOrder").between(1, 1000).unique_by(&mut boot_orders, device.value.int("bootOrder"));
        });
    }
    spec.with("livenessProbe", |probe| check_probe(probe, spec));
    spec.with("readinessProbe", |probe| check_probe(probe, spec));
    spec.field("livenessProbe.successThreshold").between(1, 1);
    spec.field("architecture").one_of(&["amd64"]);
    spec.field("startStrategy").one_of(&["Paused"]);
    spec.field("evictionStrategy").one_of(&["External", "LiveMigrate", "LiveMigrateIfPossible", "None"]);
    spec.field("terminationGracePeriodSeconds").non_negative();
    check_pod_settings(spec);
}

/// What the instance's pod is given as it is.
fn check_pod_settings(spec: Field) {
    labels::check(spec.field("nodeSelector"));
    spec.field("priorityClassName").format(names::dns_subdomain);
    pod::check_scheduling(spec);
    pod::check_dns(spec);
}

fn check_probe(probe: Field, spec: Field) {
    if probe.count_set(&["exec", "guestAgentPing"]) > 0 {
        return;
    }
    pod::check_probe(probe, 0);
    if spec.value.at("domain.devices.autoattachPodInterface") == false && !spec.value.has("networks") {
        probe.forbidden("a probe needs the pod network");
    }
}
