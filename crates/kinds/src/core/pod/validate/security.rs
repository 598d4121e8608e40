//! Security contexts, host namespaces, and what each operating system rules out.

use serde_json::Value;

use super::MAX_INT32;
use crate::core::pod::prepare::APP_ARMOR_ANNOTATION;
use crate::core::pod::{CONTAINER_LISTS, containers};
use crate::formats::{self, ensure};
use crate::toolkit::{Field, Json, Seen};

const LINUX_ONLY: &[&str] = &[
    "allowPrivilegeEscalation",
    "appArmorProfile",
    "capabilities",
    "fsGroup",
    "fsGroupChangePolicy",
    "privileged",
    "procMount",
    "readOnlyRootFilesystem",
    "runAsGroup",
    "runAsUser",
    "seLinuxChangePolicy",
    "seLinuxOptions",
    "seccompProfile",
    "supplementalGroups",
    "supplementalGroupsPolicy",
    "sysctls",
];

pub fn check_pod(spec: Field) {
    let context = spec.field("securityContext");
    check_common(context, spec.value);
    context.field("fsGroup").between(0, MAX_INT32);
    context.each("supplementalGroups", |group| _ = group.between(0, MAX_INT32));
    context.field("fsGroupChangePolicy").one_of(&["Always", "OnRootMismatch"]);
    context.field("supplementalGroupsPolicy").one_of(&["Merge", "Strict"]);
    context.field("seLinuxChangePolicy").one_of(&["Recursive"]);
    check_sysctls(context.field("sysctls"), spec.value);
    check_host_namespaces(spec);
    spec.with("os", |os| {
        os.field("name").required();
        os.holding(&os.value["name"]).unless_empty().one_of(&["linux", "windows"]);
    });
}

pub fn check_container(context: Field, spec: &Value) {
    check_common(context, spec);
    let proc_mount = context.field("procMount").one_of(&["Default", "Unmasked"]);
    if proc_mount.str() == "Unmasked" && spec["hostUsers"] != false {
        proc_mount.invalid("`hostUsers` must be false to use `Unmasked`");
    }
    if context.value["allowPrivilegeEscalation"] == false {
        if context.value.flag("privileged") {
            context.invalid("cannot set `allowPrivilegeEscalation` to false and `privileged` to true");
        }
        if context.value.texts("capabilities.add").any(|name| name == "CAP_SYS_ADMIN") {
            context.invalid("cannot set `allowPrivilegeEscalation` to false and `capabilities.Add` CAP_SYS_ADMIN");
        }
    }
}

fn check_common(context: Field, spec: &Value) {
    context.field("runAsUser").between(0, MAX_INT32);
    context.field("runAsGroup").between(0, MAX_INT32);
    context.with("seccompProfile", check_profile);
    context.field("seccompProfile.localhostProfile").format(formats::relative_path);
    context.with("appArmorProfile", check_profile);
    context.with("appArmorProfile.localhostProfile", |name| _ = name.required().format(super::trimmed).max_bytes(4095));
    context.with("windowsOptions", |options| check_windows_options(options, spec));
    match spec.text("os.name") {
        "linux" => _ = context.field("windowsOptions").forbid("windows options cannot be set for a linux pod"),
        "windows" => {
            LINUX_ONLY.iter().for_each(|name| _ = context.field(name).forbid("cannot be set for a windows pod"))
        }
        _ => {}
    }
}

fn check_windows_options(options: Field, spec: &Value) {
    options.field("gmsaCredentialSpecName").format(skerry_schema::names::dns_subdomain);
    for name in ["gmsaCredentialSpec", "runAsUserName"] {
        options.field(name).format(|text| ensure(!text.is_empty(), "cannot be an empty string"));
    }
    options.field("runAsUserName").format(|name| {
        let user = name.split_once('\\').map_or(name, |(_domain, user)| user);
        let is_reserved = |c: char| c.is_control() || r#""/\:;|=,+*?<>@[]"#.contains(c);
        ensure(user.len() <= 104 && !user.contains(is_reserved), "must be a valid Windows user name")
    });
    if options.value.flag("hostProcess") && !spec.flag("hostNetwork") {
        options.field("hostProcess").invalid("hostNetwork must be true if pod contains any hostProcess containers");
    }
}

fn check_host_namespaces(spec: Field) {
    if spec.value.flag("shareProcessNamespace") && spec.value.flag("hostPID") {
        spec.field("securityContext.shareProcessNamespace")
            .holding(&spec.value["shareProcessNamespace"])
            .invalid("ShareProcessNamespace and HostPID cannot both be enabled");
    }
    if spec.value["hostUsers"] == false {
        // Upstream's paths spell two of these with a capital.
        for (name, path) in [("hostNetwork", "hostNetwork"), ("hostPID", "HostPID"), ("hostIPC", "HostIPC")] {
            spec.field(path).holding(&spec.value[name]).forbid("when `hostUsers` is false");
        }
        for list in CONTAINER_LISTS {
            spec.each(list, |container| _ = container.field("volumeDevices").forbid("when `hostUsers` is false"));
        }
    }
    if spec.value.text("os.name") == "windows" {
        for name in ["hostUsers", "hostPID", "hostIPC", "shareProcessNamespace", "resources"] {
            spec.field(name).forbid("cannot be set for a windows pod");
        }
    }
}

fn check_sysctls(sysctls: Field, spec: &Value) {
    const IPC_PREFIXES: [&str; 5] = ["kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue.", "fs/mqueue/"];
    let mut seen = Seen::new();
    for sysctl in sysctls.items() {
        let name = sysctl.field("name");
        let text = name.required().format(sysctl_name).unique(&mut seen).str();
        if spec.flag("hostNetwork") && (text.starts_with("net.") || text.starts_with("net/")) {
            name.invalid("may not be specified when 'hostNetwork' is true");
        }
        if spec.flag("hostIPC") && IPC_PREFIXES.iter().any(|prefix| text.replacen('/', ".", 1).starts_with(prefix)) {
            name.invalid("may not be specified when 'hostIPC' is true");
        }
    }
}

fn sysctl_name(name: &str) -> Result<(), String> {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let well_formed = |part: &str| {
        part.starts_with(plain) && part.ends_with(plain) && part.chars().all(|c| plain(c) || "-_".contains(c))
    };
    ensure(
        name.len() <= 253 && name.split(['.', '/']).all(well_formed),
        "must be at most 253 characters, in lower-case words that are separated by '.' or '/'",
    )
}

/// The annotations that came before the `seccompProfile` and `appArmorProfile` fields.
pub fn check_annotations(annotations: Field, spec: &Value) {
    let names: Seen<_> = containers(spec).map(|container| container.text("name")).collect();
    for (key, profile) in annotations.entries() {
        if let Some(container) = key.strip_prefix(APP_ARMOR_ANNOTATION) {
            if !names.contains(container) {
                profile.invalid_value(&container.into(), "container not found");
            }
            if !matches!(profile.str(), "" | "runtime/default" | "unconfined")
                && !profile.str().starts_with("localhost/")
            {
                profile.invalid("invalid AppArmor profile name");
            }
        } else if key == "seccomp.security.alpha.kubernetes.io/pod"
            || key.starts_with("container.seccomp.security.alpha.kubernetes.io/")
        {
            annotations.field(key).holding(profile.value).format(seccomp_annotation);
        }
    }
}

fn seccomp_annotation(profile: &str) -> Result<(), String> {
    match profile.strip_prefix("localhost/") {
        Some(path) => formats::relative_path(path),
        None => ensure(
            matches!(profile, "runtime/default" | "docker/default" | "unconfined"),
            "must be a valid seccomp profile",
        ),
    }
}

/// What seccomp and AppArmor profiles share.
fn check_profile(profile: Field) {
    let kind = profile.field("type").required().one_of(&["Localhost", "RuntimeDefault", "Unconfined"]);
    let local = profile.field("localhostProfile");
    match (kind.str() == "Localhost", local.is_set()) {
        (true, false) => local.missing("must be set when type is Localhost"),
        (false, true) => local.invalid("can only be set when type is Localhost"),
        _ => {}
    }
}
