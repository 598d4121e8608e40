//! Containers of all three sorts, with their ports and mounts.

use serde_json::Value;
use skerry_schema::names;

use super::volumes::Volumes;
use super::{env, probes, requirements, security};
use crate::core::pod::{containers, is_sidecar};
use crate::formats::{self, PROTOCOLS};
use crate::toolkit::{Field, Json, Seen};

const PROBES_AND_HOOKS: [&str; 4] = ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"];

/// What a container may refer to.
pub struct Surroundings<'v> {
    pub spec: &'v Value,
    pub volumes: Volumes<'v>,
    pub claims: Seen<&'v str>,
}

type HostPorts<'v> = Seen<(&'v str, &'v str, i64)>;

pub fn check_all<'v>(spec: Field<'v, '_>, pod: &Surroundings<'v>) {
    let mut names = Seen::new();
    let mut host_ports = Seen::new();
    for container in spec.field("containers").required().items() {
        check_common(container, pod, &mut names);
        check_ports(container, pod, &mut host_ports);
        probes::check(container, pod.spec);
    }
    spec.each("initContainers", |container| {
        check_common(container, pod, &mut names);
        // Init containers run in turn, so they may use the same host port.
        check_ports(container, pod, &mut Seen::new());
        check_init(container, pod);
    });
    if let Some(ephemeral) = spec.get("ephemeralContainers") {
        let targets = containers(spec.value).take(spec.field("initContainers").len() + spec.field("containers").len());
        let targets = targets.map(|container| container.text("name")).collect();
        for container in ephemeral.items() {
            check_common(container, pod, &mut names);
            check_ephemeral(container, &targets);
        }
    }
}

fn check_common<'v>(container: Field<'v, '_>, pod: &Surroundings<'v>, seen_names: &mut Seen<&'v str>) {
    container.field("name").required().format(names::dns_label).unique(seen_names);
    container.field("image").required();
    container.field("imagePullPolicy").required().one_of(&["Always", "IfNotPresent", "Never"]);
    container.field("terminationMessagePolicy").required().one_of(&["File", "FallbackToLogsOnError"]);
    env::check(container);
    check_mounts(container, &pod.volumes);
    check_devices(container, &pod.volumes);
    requirements::check(container.field("resources"), &pod.claims);
    check_resize_policy(container.field("resizePolicy"), pod.spec);
    container.with("securityContext", |context| security::check_container(context, pod.spec));
}

fn check_init(container: Field, pod: &Surroundings) {
    if is_sidecar(container.value) {
        return probes::check(container, pod.spec);
    }
    for name in PROBES_AND_HOOKS {
        container.field(name).forbid("may not be set for init containers without restartPolicy=Always");
    }
}

fn check_ephemeral<'v>(container: Field<'v, '_>, targets: &Seen<&'v str>) {
    const REFUSAL: &str = "cannot be set for an Ephemeral Container";
    if let Some(target) = container.get("targetContainerName").filter(|target| !targets.contains(target.str())) {
        target.not_found();
    }
    for name in PROBES_AND_HOOKS.into_iter().chain(["ports", "resizePolicy"]) {
        container.field(name).forbid(REFUSAL);
    }
    container.field("resources").unless_empty().forbid(REFUSAL);
    container.each("volumeMounts", |mount| {
        mount.field("subPath").forbid(REFUSAL);
        mount.field("subPathExpr").forbid(REFUSAL);
    });
}

fn check_ports<'v>(container: Field<'v, '_>, pod: &Surroundings, host_ports: &mut HostPorts<'v>) {
    let mut seen_names = Seen::new();
    container.each("ports", |port| {
        port.field("name").format(names::port_name).unique(&mut seen_names);
        let protocol = port.field("protocol").required().one_of(PROTOCOLS);
        let inner = port.field("containerPort");
        if *inner.value == 0 {
            inner.missing("");
        } else {
            inner.port();
        }
        let identity = (protocol.str(), port.value.text("hostIP"), port.value.int("hostPort"));
        let outer = port.field("hostPort").port().unique_by(host_ports, identity);
        if pod.spec.flag("hostNetwork") && outer.is_set() && outer.value != inner.value {
            outer.invalid("must match `containerPort` when `hostNetwork` is true");
        }
    });
}

fn check_mounts<'v>(container: Field<'v, '_>, volumes: &Volumes<'v>) {
    let mut paths = Seen::new();
    let mounts = container.field("volumeMounts");
    for mount in mounts.items() {
        let name = mount.field("name");
        name.required();
        if !volumes.all.contains(name.str()) {
            name.not_found();
        }
        let path = mount.field("mountPath").required();
        if path.is_set() && paths.repeats(path.str()) {
            path.invalid("must be unique");
        }
        if mount.value.has("subPath") && mount.value.has("subPathExpr") {
            mount.field("subPathExpr").invalid("subPathExpr and subPath are mutually exclusive");
        }
        // Upstream's paths leave out the index here.
        check_mount_options(mounts.holding(mount.value), container.value.flag("securityContext.privileged"));
    }
}

fn check_mount_options(mount: Field, privileged: bool) {
    mount.field("subPath").format(formats::relative_path);
    mount.field("subPathExpr").format(formats::relative_path);
    let propagation = mount.field("mountPropagation").one_of(&["Bidirectional", "HostToContainer", "None"]);
    if propagation.str() == "Bidirectional" && !privileged {
        propagation.forbidden("Bidirectional mount propagation is available only to privileged containers");
    }
    let recursive = mount.field("recursiveReadOnly").one_of(&["Disabled", "Enabled", "IfPossible"]);
    let can_recurse = mount.value.flag("readOnly") && matches!(propagation.value.as_str(), None | Some("None"));
    if matches!(recursive.str(), "Enabled" | "IfPossible") && !can_recurse {
        recursive
            .forbidden("may only be specified when readOnly is true and mountPropagation is None or not specified");
    }
}

fn check_devices<'v>(container: Field<'v, '_>, volumes: &Volumes<'v>) {
    let Some(devices) = container.get("volumeDevices") else { return };
    let mounted = |key| container.value.list("volumeMounts").iter().map(|mount| mount.text(key)).collect::<Seen<_>>();
    let (mut seen_names, mut paths) = (mounted("name"), mounted("mountPath"));
    for device in devices.items() {
        let name = device.field("name").required();
        let path = device.field("devicePath").required().format(formats::no_backsteps);
        for (field, seen) in [(name, &mut seen_names), (path, &mut paths)] {
            if field.is_set() && seen.repeats(field.str()) {
                field.invalid("must be unique among volumeDevices and volumeMounts");
            }
        }
        if !volumes.all.contains(name.str()) {
            name.not_found();
        } else if !volumes.claims.contains(name.str()) {
            name.invalid("can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode");
        }
    }
}

fn check_resize_policy(policies: Field, spec: &Value) {
    let mut seen = Seen::new();
    for policy in policies.items() {
        let (resource, restart) = (&policy.value["resourceName"], &policy.value["restartPolicy"]);
        policy.holding(resource).unique(&mut seen);
        policies.holding(resource).required().one_of(&["cpu", "memory"]);
        let restart = policies.holding(restart).required().one_of(&["NotRequired", "RestartContainer"]);
        if spec["restartPolicy"] == "Never" && restart.str() != "NotRequired" {
            restart.invalid("must be 'NotRequired' when `restartPolicy` is 'Never'");
        }
    }
}
