//! Names the fields of a pod that the node does not honour.

use super::spec::{Container, OtherFields, Pod};

/// A container that uses one of these would misbehave without it, so it is not started.
const BLOCKING: [&str; 3] = ["volumeDevices", "restartPolicy", "restartPolicyRules"];
const IGNORED_IN_POD: [&str; 9] = [
    "dnsConfig",
    "ephemeralContainers",
    "hostAliases",
    "hostnameOverride",
    "resourceClaims",
    "resources",
    "runtimeClassName",
    "setHostnameAsFQDN",
    "shareProcessNamespace",
];
const IGNORED_IN_CONTAINER: [&str; 1] = ["lifecycle"];
const IGNORED_IN_SECURITY: [&str; 5] = ["appArmorProfile", "procMount", "seLinuxOptions", "seccompProfile", "sysctls"];

/// The fields that keep this container from starting.
pub fn blocking(pod: &Pod, container: &Container) -> Vec<String> {
    let probes = [&container.startup_probe, &container.liveness_probe, &container.readiness_probe];
    let draws_on = |name| container.env.iter().flat_map(|env| &env.value_from).any(|from| from.other.contains(name));
    let mounts = || container.volume_mounts.iter();
    let nested = [
        ("recursiveReadOnly: Enabled", mounts().any(|mount| mount.recursive_read_only == "Enabled")),
        ("mountPropagation: Bidirectional", mounts().any(|mount| mount.mount_propagation == "Bidirectional")),
        ("fileKeyRef", draws_on("fileKeyRef")),
        ("securityContext.privileged", container.security_context.other.contains("privileged")),
        ("grpc probes", probes.into_iter().flatten().any(|probe| probe.other.contains("grpc"))),
        ("hostUsers: false", pod.spec.host_users == Some(false)),
    ];
    let nested = nested.into_iter().filter(|(_, used)| *used).map(|(name, _)| name.to_owned());
    among(&container.other, &BLOCKING, String::new()).chain(nested).collect()
}

/// The paths of the fields that the pod runs without.
pub fn ignored(pod: &Pod) -> Vec<String> {
    let mut paths: Vec<_> = among(&pod.spec.other, &IGNORED_IN_POD, "spec.".into()).collect();
    paths.extend(among(&pod.spec.security_context.other, &IGNORED_IN_SECURITY, "spec.securityContext.".into()));
    for (index, container) in pod.containers().enumerate() {
        let path = field_path(pod, index);
        paths.extend(among(&container.other, &IGNORED_IN_CONTAINER, format!("{path}.")));
        paths.extend(among(
            &container.security_context.other,
            &IGNORED_IN_SECURITY,
            format!("{path}.securityContext."),
        ));
        if !pod.spec.host_network && container.ports.iter().any(|port| port.host_port != 0) {
            paths.push(format!("{path}.ports[].hostPort"));
        }
    }
    paths
}

/// How Events name a container.
pub fn field_path(pod: &Pod, index: usize) -> String {
    let list = if pod.is_init(index) { "initContainers" } else { "containers" };
    format!("spec.{list}{{{}}}", pod.container(index).name)
}

fn among(fields: &OtherFields, names: &[&str], prefix: String) -> impl Iterator<Item = String> {
    names.iter().filter(|name| fields.contains(name)).map(move |name| format!("{prefix}{name}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::fixture::pod_with;
    use super::*;

    #[test]
    fn only_fields_that_are_set_are_named() {
        let pod = pod_with(json!({
            "hostAliases": [{"ip": "10.0.0.1"}],
            "shareProcessNamespace": false,
            "containers": [
                {"name": "plain", "volumeDevices": [], "lifecycle": {}, "env": [{"name": "A", "value": "1"}]},
                {"name": "c", "lifecycle": {"preStop": {}}, "volumeDevices": [{}], "env": [{"name": "A", "valueFrom": {"fileKeyRef": {"key": "k"}}}]},
            ],
        }));
        assert_eq!(ignored(&pod), ["spec.hostAliases", "spec.containers{c}.lifecycle"]);
        assert!(blocking(&pod, pod.container(0)).is_empty());
        assert_eq!(blocking(&pod, pod.container(1)), ["volumeDevices", "fileKeyRef"]);
    }
}
