//! The kernel settings that a pod may change, since they cannot affect its neighbours.

use skerry_runtime::{Namespace, Sysctl};

use super::spec::{Pod, Variable};

const SAFE: [&str; 12] = [
    "kernel.shm_rmid_forced",
    "net.ipv4.ip_local_port_range",
    "net.ipv4.ip_local_reserved_ports",
    "net.ipv4.ip_unprivileged_port_start",
    "net.ipv4.ping_group_range",
    "net.ipv4.tcp_fin_timeout",
    "net.ipv4.tcp_keepalive_intvl",
    "net.ipv4.tcp_keepalive_probes",
    "net.ipv4.tcp_keepalive_time",
    "net.ipv4.tcp_rmem",
    "net.ipv4.tcp_syncookies",
    "net.ipv4.tcp_wmem",
];

#[derive(Debug, thiserror::Error)]
#[error("forbidden sysctl: {0:?} not allowlisted")]
pub struct Forbidden(String);

pub fn of(pod: &Pod) -> Result<Vec<Sysctl>, Forbidden> {
    let admit = |wanted: &Variable| {
        let name = SAFE.into_iter().find(|safe| *safe == wanted.name || safe.replace('.', "/") == wanted.name);
        let name = name.ok_or_else(|| Forbidden(wanted.name.clone()))?;
        let namespace = if name.starts_with("net.") { Namespace::Network } else { Namespace::Ipc };
        Ok(Sysctl { namespace, name, value: wanted.value.clone() })
    };
    pod.spec.security_context.sysctls.iter().map(admit).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::fixture::pod_with;
    use super::*;

    #[test]
    fn only_safe_names_pass_in_either_spelling() {
        for (name, expected) in [
            ("net.ipv4.tcp_syncookies", Some(Namespace::Network)),
            ("kernel/shm_rmid_forced", Some(Namespace::Ipc)),
            ("net.core.somaxconn", None),
        ] {
            let pod = pod_with(json!({"securityContext": {"sysctls": [{"name": name, "value": "1"}]}}));
            assert_eq!(of(&pod).ok().map(|sysctls| sysctls[0].namespace), expected);
        }
    }
}
