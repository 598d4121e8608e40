//! The defaults of a pod spec, and those that only a Pod itself gets.

use serde_json::{Map, Value};

use super::{edit_containers, resources};
use crate::core::claim;
use crate::quantities;
use crate::toolkit::Json;

const FILE_MODE: i64 = 0o644;

/// The string defaults of volumes, by path.
const VOLUME_DEFAULTS: &[(&str, &[(&str, &str)])] = &[
    ("hostPath", &[("type", "")]),
    ("iscsi", &[("iscsiInterface", "default")]),
    ("rbd", &[("pool", "rbd"), ("user", "admin"), ("keyring", "/etc/ceph/keyring")]),
    ("azureDisk", &[("cachingMode", "ReadWrite"), ("fsType", "ext4"), ("kind", "Shared")]),
    ("scaleIO", &[("storageMode", "ThinProvisioned"), ("fsType", "xfs")]),
];

/// Templates are spared these, so that a workload's pods follow later edits of what they derive from.
pub fn default_pod(pod: &mut Value) {
    pod.edit("spec", |spec| {
        default_spec(spec);
        spec.set_default("enableServiceLinks", true);
        if spec.int("terminationGracePeriodSeconds") < 0 {
            spec.set("terminationGracePeriodSeconds", 1);
        }
        if spec.flag("hostNetwork") {
            edit_containers(spec, default_host_ports);
        }
        resources::default_requests(spec);
    });
    pod.edit("status", |status| crate::core::sync_with_first(status, "podIP", "podIPs", Some("ip")));
}

fn default_host_ports(container: &mut Value) {
    for port in container.list_mut("ports").iter_mut().filter(|port| port.int("containerPort") != 0) {
        port.set_default("hostPort", port.int("containerPort"));
    }
}

pub fn default_spec(spec: &mut Value) {
    spec.set_default("dnsPolicy", "ClusterFirst");
    spec.set_default("restartPolicy", "Always");
    spec.set_default("schedulerName", "default-scheduler");
    spec.set_default("securityContext", Map::new());
    spec.set_default("terminationGracePeriodSeconds", 30);
    // `serviceAccount` is an older name for the same thing, and gives way.
    if let Some(account) = spec.get("serviceAccountName").or(spec.get("serviceAccount")).cloned() {
        spec.set("serviceAccountName", account.clone());
        spec.set("serviceAccount", account);
    }
    spec.edit("overhead", quantities::round_up);
    round_resources(spec);
    edit_containers(spec, default_container);
    spec.list_mut("volumes").iter_mut().for_each(default_volume);
}

fn round_resources(owner: &mut Value) {
    owner.edit("resources.limits", quantities::round_up);
    owner.edit("resources.requests", quantities::round_up);
}

fn default_container(container: &mut Value) {
    container.set_default("imagePullPolicy", pull_policy(container.text("image")));
    container.set_default("terminationMessagePath", "/dev/termination-log");
    container.set_default("terminationMessagePolicy", "File");
    round_resources(container);
    for port in container.list_mut("ports") {
        port.set_default("protocol", "TCP");
    }
    for variable in container.list_mut("env") {
        variable.edit("valueFrom", default_field_reference);
    }
    for probe in ["livenessProbe", "readinessProbe", "startupProbe"] {
        container.edit(probe, default_probe);
    }
    for hook in ["lifecycle.postStart", "lifecycle.preStop"] {
        container.edit(hook, default_handler);
    }
}

fn pull_policy(image: &str) -> &'static str {
    if names_latest(image) { "Always" } else { "IfNotPresent" }
}

/// Whether a well-formed reference has the tag `latest`, or neither tag nor digest.
fn names_latest(image: &str) -> bool {
    let path = match image.split_once('/') {
        Some((host, path)) if host.contains(['.', ':']) || host.contains(char::is_uppercase) => path,
        _ => image,
    };
    let repository = match path.split_once('@') {
        Some((tagged, _digest)) => tagged.strip_suffix(":latest"),
        None => Some(path.strip_suffix(":latest").unwrap_or(path)),
    };
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let well_formed = |part: &str| {
        part.starts_with(plain) && part.ends_with(plain) && part.chars().all(|c| plain(c) || "._-".contains(c))
    };
    !image.contains(char::is_whitespace) && repository.is_some_and(|repository| repository.split('/').all(well_formed))
}

fn default_probe(probe: &mut Value) {
    for (name, value) in
        [("timeoutSeconds", 1), ("periodSeconds", 10), ("successThreshold", 1), ("failureThreshold", 3)]
    {
        probe.set_default(name, value);
    }
    default_handler(probe);
}

fn default_handler(handler: &mut Value) {
    handler.edit("httpGet", |get| {
        get.set_default("path", "/");
        get.set_default("scheme", "HTTP");
    });
    handler.edit("grpc", |grpc| grpc.set_default("service", ""));
}

fn default_field_reference(owner: &mut Value) {
    owner.edit("fieldRef", |reference| reference.set_default("apiVersion", "v1"));
}

/// The defaults that a pod's volumes share with persistent ones.
pub fn default_drivers(volume: &mut Value) {
    for (path, defaults) in VOLUME_DEFAULTS {
        volume.edit(path, |source| defaults.iter().for_each(|&(name, value)| source.set_default(name, value)));
    }
    volume.edit("azureDisk", |disk| disk.set_default("readOnly", false));
}

fn default_volume(volume: &mut Value) {
    if volume.as_object().is_some_and(|fields| fields.keys().all(|name| name == "name")) {
        volume.set("emptyDir", Map::new());
    }
    default_drivers(volume);
    for source in ["secret", "configMap", "downwardAPI", "projected"] {
        volume.edit(source, |source| source.set_default("defaultMode", FILE_MODE));
    }
    volume.edit("ephemeral.volumeClaimTemplate.spec", claim::default_spec);
    volume.list_mut("downwardAPI.items").iter_mut().for_each(default_field_reference);
    for source in volume.list_mut("projected.sources") {
        source.list_mut("downwardAPI.items").iter_mut().for_each(default_field_reference);
        source.edit("serviceAccountToken", |token| token.set_default("expirationSeconds", 3600));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_moving_tag_is_always_pulled() {
        for image in ["app", "app:latest", "host:5000/app", "a.test/team/app:latest", "app:latest@sha256:00"] {
            assert_eq!(pull_policy(image), "Always", "{image}");
        }
        for image in ["app:1", "host:5000/app:1", "app@sha256:00", "", "App", "<image>", "app:"] {
            assert_eq!(pull_policy(image), "IfNotPresent", "{image}");
        }
    }
}
