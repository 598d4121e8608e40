//! What a container's security context, and its pod's, ask of the runtime.

use std::path::Path;

use skerry_runtime::{Capabilities, Seccomp, Security, UserSpec};

use super::container::{BAD_CONFIG, CREATE_FAILED};
use super::spec::{Container, Pod, SeccompProfile};
use super::state::Problem;

/// `profiles` is the directory of the seccomp profiles of the type Localhost.
pub fn confinement(pod: &Pod, container: &Container, profiles: &Path) -> Result<Security, Problem> {
    let own = &container.security_context;
    let capabilities = match own.privileged {
        true => Capabilities::ALL,
        false => Capabilities::adjusted(&own.capabilities.add, &own.capabilities.drop)
            .map_err(|error| Problem::new(BAD_CONFIG, error))?,
    };
    let profile = own.seccomp_profile.as_ref().or(pod.spec.security_context.seccomp_profile.as_ref());
    let seccomp = match profile.filter(|_| !own.privileged) {
        None | Some(SeccompProfile::Unconfined) => Seccomp::Unconfined,
        Some(SeccompProfile::RuntimeDefault) => Seccomp::Standard,
        // Validation keeps the path relative, and free of `..`.
        Some(SeccompProfile::Localhost(name)) => {
            Seccomp::load(&profiles.join(name)).map_err(|error| Problem::new(CREATE_FAILED, error))?
        }
    };
    Ok(Security {
        capabilities,
        seccomp,
        read_only_root: own.read_only_root_filesystem,
        no_new_privileges: own.allow_privilege_escalation == Some(false),
        privileged: own.privileged,
        devices: Vec::new(),
    })
}

pub fn user(pod: &Pod, container: &Container, image_user: &str) -> Result<UserSpec, Problem> {
    let (own, shared) = (&container.security_context, &pod.spec.security_context);
    let (image_user, image_group) = image_user.split_once(':').unwrap_or((image_user, ""));
    let given = |part: &str| (!part.is_empty()).then(|| part.to_owned());
    let uid = own.run_as_user.or(shared.run_as_user);
    let user = uid.map(|uid| uid.to_string()).or_else(|| given(image_user));
    if own.run_as_non_root.or(shared.run_as_non_root) == Some(true) {
        let subject = format!("(pod: {:?}, container: {})", pod.label(), container.name);
        let refuse = |why: &str| Err(Problem::new(BAD_CONFIG, format!("{why} {subject}")));
        match user.as_deref().unwrap_or("0").parse::<u32>() {
            Ok(0) if uid.is_some() => return refuse("container's runAsUser breaks non-root policy"),
            Ok(0) => return refuse("container has runAsNonRoot and image will run as root"),
            Err(_) => {
                return refuse(&format!(
                    "container has runAsNonRoot and image has non-numeric user ({image_user}), cannot verify user is non-root"
                ));
            }
            Ok(_) => {}
        }
    }
    let gid = own.run_as_group.or(shared.run_as_group);
    Ok(UserSpec {
        user,
        group: gid.map(|gid| gid.to_string()).or_else(|| given(image_group).filter(|_| uid.is_none())),
        extra_groups: shared.fs_group.iter().chain(&shared.supplemental_groups).copied().collect(),
        ignore_memberships: shared.supplemental_groups_policy == "Strict",
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::fixture::pod_with;
    use super::*;

    #[test]
    fn a_container_has_its_own_profile_or_its_pods() {
        for (own, expected) in [
            (json!({}), Ok(Seccomp::Standard)),
            (json!({"seccompProfile": {"type": "Unconfined"}}), Ok(Seccomp::Unconfined)),
            (json!({"privileged": true}), Ok(Seccomp::Unconfined)),
            (json!({"seccompProfile": {"type": "Localhost", "localhostProfile": "absent"}}), Err(CREATE_FAILED)),
        ] {
            let shared = json!({"seccompProfile": {"type": "RuntimeDefault"}});
            let pod = pod_with(json!({"securityContext": shared, "containers": [{"securityContext": own}]}));
            let found = confinement(&pod, pod.container(0), tempfile::tempdir().unwrap().path());
            assert_eq!(found.map(|security| security.seccomp).map_err(|problem| problem.reason), expected);
        }
    }

    #[test]
    fn the_container_wins_over_the_pod_and_the_pod_over_the_image() {
        let non_root = || json!({"runAsNonRoot": true});
        for (shared, own, image, expected) in [
            (json!({}), json!({}), "web:logs", Some("web:logs")),
            (json!({"runAsUser": 1}), json!({}), "web:logs", Some("1:")),
            (json!({"runAsUser": 1, "runAsGroup": 3}), json!({"runAsUser": 2}), "", Some("2:3")),
            (non_root(), json!({}), "7", Some("7:")),
            (non_root(), json!({}), "", None),
            (non_root(), json!({}), "web", None),
            (non_root(), json!({"runAsUser": 0}), "7", None),
        ] {
            let pod = pod_with(json!({"securityContext": shared, "containers": [{"securityContext": own}]}));
            let user = user(&pod, pod.container(0), image).ok();
            let found = user.map(|user| format!("{}:{}", user.user.unwrap(), user.group.unwrap_or_default()));
            assert_eq!(found.as_deref(), expected);
        }
    }
}
