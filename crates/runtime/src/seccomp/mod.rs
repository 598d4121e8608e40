//! Filters of system calls. The OCI runtime compiles them, and applies them to every process that it starts in a
//! container.

mod calls;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rustix::thread::CapabilitySet;
use serde_json::{Value, json};

use crate::{Context, Error};

const PROFILE_LIMIT: u64 = 1 << 20;
const NAMESPACE_FLAGS: [i32; 7] = [
    libc::CLONE_NEWNS,
    libc::CLONE_NEWCGROUP,
    libc::CLONE_NEWUTS,
    libc::CLONE_NEWIPC,
    libc::CLONE_NEWUSER,
    libc::CLONE_NEWPID,
    libc::CLONE_NEWNET,
];
/// Linux and 32-bit Linux, each with or without the version number of 2.6, and the value that only asks.
const PERSONALITIES: [u32; 5] = [0, 0x8, 0x2_0000, 0x2_0008, u32::MAX];

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Seccomp {
    #[default]
    Unconfined,
    /// Allows what ordinary programs need, and what the container's capabilities are for.
    Standard,
    /// A profile in the format of the OCI runtime specification.
    Custom(Value),
}

impl Seccomp {
    pub fn load(path: &Path) -> Result<Self, Error> {
        let read = || {
            let metadata = path.metadata()?;
            if !metadata.is_file() || metadata.len() > PROFILE_LIMIT {
                return Err(io::Error::other("it is not a file of at most 1 MiB"));
            }
            let profile: Value = serde_json::from_reader(io::BufReader::new(File::open(path)?.take(PROFILE_LIMIT)))?;
            // Runtimes take a profile without one for no profile at all.
            match profile["defaultAction"].as_str() {
                None | Some("") => Err(io::Error::other("it has no defaultAction")),
                Some(_) => Ok(Self::Custom(profile)),
            }
        };
        read().context("load seccomp profile", path)
    }

    pub(crate) fn profile(&self, capabilities: CapabilitySet) -> Option<Value> {
        match self {
            Self::Unconfined => None,
            Self::Standard => Some(standard(capabilities)),
            Self::Custom(profile) => Some(profile.clone()),
        }
    }
}

/// A call that is named nowhere, such as one newer than this list, seems not to exist. Libraries then fall back to its
/// predecessor, which they would not do after EPERM.
fn standard(capabilities: CapabilitySet) -> Value {
    let mut rules = vec![rule(true, &calls::ORDINARY.join(" "), None), rule(false, calls::FORBIDDEN, None)];
    rules.extend(calls::BY_CAPABILITY.map(|(needed, names)| rule(capabilities.intersects(needed), names, None)));

    if capabilities.contains(CapabilitySet::SYS_ADMIN) {
        rules.push(rule(true, "clone clone3", None));
    } else {
        // `clone3` stays unnamed, since it takes its flags in memory, where no filter can see them.
        let masked = |mask: i32, value: i32| json!({"op": "SCMP_CMP_MASKED_EQ", "value": mask, "valueTwo": value});
        rules.push(rule(true, "clone", Some(masked(NAMESPACE_FLAGS.iter().sum(), 0))));
        rules.extend(NAMESPACE_FLAGS.map(|flag| rule(false, "clone", Some(masked(flag, flag)))));
    }
    // No namespace confines vsock, which leads to the hypervisor. Bounds on both sides also keep out a number whose
    // upper half, which the kernel ignores, is set.
    let family = |op, value: i32| Some(json!({"op": op, "value": value}));
    rules.push(rule(true, "socket", family("SCMP_CMP_LT", libc::AF_VSOCK)));
    rules.push(rule(false, "socket", family("SCMP_CMP_EQ", libc::AF_VSOCK)));
    rules.extend(calls::FAMILIES_AFTER_VSOCK.map(|number| rule(true, "socket", family("SCMP_CMP_EQ", number))));
    let personality = |value| rule(true, "personality", Some(json!({"op": "SCMP_CMP_EQ", "value": value})));
    rules.extend(PERSONALITIES.map(personality));

    let architectures: &[&str] = match std::env::consts::ARCH {
        "x86_64" => &["SCMP_ARCH_X86_64", "SCMP_ARCH_X86"],
        "aarch64" => &["SCMP_ARCH_AARCH64", "SCMP_ARCH_ARM"],
        _ => &[],
    };
    json!({
        "defaultAction": "SCMP_ACT_ERRNO",
        "defaultErrnoRet": libc::ENOSYS,
        "architectures": architectures,
        "syscalls": rules,
    })
}

fn rule(allowed: bool, names: &str, first_argument: Option<Value>) -> Value {
    let mut rule = match allowed {
        true => json!({"action": "SCMP_ACT_ALLOW"}),
        false => json!({"action": "SCMP_ACT_ERRNO", "errnoRet": libc::EPERM}),
    };
    rule["names"] = names.split_whitespace().collect();
    if let Some(mut test) = first_argument {
        test["index"] = 0.into();
        rule["args"] = json!([test]);
    }
    rule
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    /// The actions of the rules that apply to a call whatever its arguments.
    fn verdicts(capabilities: CapabilitySet) -> Vec<(String, bool)> {
        let profile = standard(capabilities);
        let rules = profile["syscalls"].as_array().unwrap().iter().filter(|rule| rule["args"].is_null());
        let names = |rule: &Value| serde_json::from_value::<Vec<String>>(rule["names"].clone()).unwrap();
        rules.flat_map(|rule| names(rule).into_iter().map(|name| (name, rule["action"] == "SCMP_ACT_ALLOW"))).collect()
    }

    #[test]
    fn a_capability_unlocks_its_calls_and_no_others() {
        let (none, admin) = (CapabilitySet::empty(), CapabilitySet::SYS_ADMIN);
        for (capabilities, call, allowed) in [
            (none, "read", Some(true)),
            (none, "mount", Some(false)),
            (none, "clone3", None),
            (admin, "mount", Some(true)),
            (admin, "clone3", Some(true)),
            (admin, "reboot", Some(false)),
            (CapabilitySet::all(), "keyctl", Some(false)),
        ] {
            let verdicts = verdicts(capabilities);
            assert_eq!(verdicts.iter().find(|(name, _)| name == call).map(|(_, allowed)| *allowed), allowed, "{call}");
            assert_eq!(verdicts.iter().map(|(name, _)| name).duplicates().next(), None);
        }
    }

    #[test]
    fn a_file_that_would_confine_nothing_is_refused() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("profile.json");
        for (text, cause) in [("{}", "no defaultAction"), ("[]", "no defaultAction"), ("{", "EOF")] {
            std::fs::write(&path, text).unwrap();
            assert!(Seccomp::load(&path).unwrap_err().to_string().contains(cause), "{text}");
        }
        assert!(Seccomp::load(dir.path()).unwrap_err().to_string().contains("not a file"));
    }
}
