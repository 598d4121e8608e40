//! The host's devices, all of which a privileged container gets.

use std::fs::{self, Metadata};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{major, minor};
use serde_json::{Value, json};

use crate::user::User;

/// Each container has its own of these.
const PRIVATE: [&str; 5] = ["/dev/console", "/dev/mqueue", "/dev/ptmx", "/dev/pts", "/dev/shm"];

/// The device nodes below `dir`, as an OCI configuration lists them. Links are not followed.
pub(crate) fn below(dir: &Path) -> Vec<Value> {
    let mut devices = Vec::new();
    // A device may be unplugged meanwhile.
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        let path = entry.path();
        let name = path.to_str().filter(|name| !PRIVATE.contains(name));
        let (Some(name), Ok(node)) = (name, entry.metadata()) else { continue };
        if node.is_dir() {
            devices.extend(below(&path));
        }
        devices.extend(describe(name, &node));
    }
    devices
}

/// Adds the devices at `paths` to the `linux` part of a configuration. One that the host lacks is left out.
pub(crate) fn grant(linux: &mut Value, paths: &[PathBuf], user: &User) {
    let mut nodes = Vec::new();
    for mut node in paths.iter().filter_map(|path| describe(path.to_str()?, &fs::metadata(path).ok()?)) {
        let rule = json!({"allow": true, "type": node["type"], "major": node["major"], "minor": node["minor"], "access": "rwm"});
        linux["resources"]["devices"].as_array_mut().into_iter().for_each(|rules| rules.push(rule.clone()));
        (node["uid"], node["gid"], node["fileMode"]) = (user.uid.into(), user.gid.into(), 0o600.into());
        nodes.push(node);
    }
    linux["devices"] = nodes.into();
}

fn describe(path: &str, node: &Metadata) -> Option<Value> {
    let kind = node.file_type();
    (kind.is_char_device() || kind.is_block_device()).then(|| {
        json!({
            "path": path,
            "type": if kind.is_char_device() { "c" } else { "b" },
            "major": major(node.rdev()),
            "minor": minor(node.rdev()),
            "fileMode": node.mode() & 0o777,
            "uid": node.uid(),
            "gid": node.gid(),
        })
    })
}
