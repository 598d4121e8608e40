//! The host's devices, which a privileged container gets.

use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use rustix::fs::{major, minor};
use serde_json::{Value, json};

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
        let kind = node.file_type();
        if kind.is_dir() {
            devices.extend(below(&path));
        } else if kind.is_char_device() || kind.is_block_device() {
            devices.push(json!({
                "path": name,
                "type": if kind.is_char_device() { "c" } else { "b" },
                "major": major(node.rdev()),
                "minor": minor(node.rdev()),
                "fileMode": node.mode() & 0o777,
                "uid": node.uid(),
                "gid": node.gid(),
            }));
        }
    }
    devices
}
