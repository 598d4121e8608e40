//! The volumes that are only a place on this machine: emptyDir and hostPath.

use std::fs::{self, File, FileType};
use std::os::unix::fs::{FileTypeExt, chown};
use std::path::Path;

use skerry_runtime::{Context, files, mounts};

use super::super::Pod;
use super::Error;
use super::spec::EmptyDir;

pub const SET_GROUP: u32 = 0o2000;

/// Leaves one that exists as it is, with whatever mode its containers have given it.
pub fn empty_dir(root: &Path, spec: &EmptyDir, pod: &Pod, node_memory: i64) -> Result<(), Error> {
    let group = pod.spec.security_context.fs_group;
    match spec.medium.as_str() {
        "Memory" => in_memory(root, group, memory_size(spec, pod, node_memory)),
        "" if root.exists() => Ok(()),
        "" => {
            // No volume has a dot in its name.
            let draft = root.with_extension("draft");
            fs::create_dir_all(&draft).and_then(|()| chown(&draft, None, group)).context("create", &draft)?;
            files::set_mode(&draft, 0o777 | group.map_or(0, |_| SET_GROUP))?;
            Ok(fs::rename(&draft, root).context("create", root)?)
        }
        medium => Err(Error::Unsupported(format!("the medium {medium:?}"))),
    }
}

pub fn in_memory(root: &Path, group: Option<u32>, bytes: i64) -> Result<(), Error> {
    let mode = 0o1777 | group.map_or(0, |_| SET_GROUP);
    Ok(mounts::tmpfs(root, mode, group.unwrap_or(0), bytes.unsigned_abs())?)
}

/// The least of the volume's limit, the pod's and the node's.
fn memory_size(spec: &EmptyDir, pod: &Pod, node_memory: i64) -> i64 {
    let is_limited = pod.containers().take(pod.mains().end).all(|container| container.resources.limits.memory > 0);
    let all = is_limited.then(|| pod.peak(|resources| resources.limits.memory));
    [spec.limit(), all].into_iter().flatten().filter(|bytes| *bytes > 0).fold(node_memory, i64::min)
}

pub fn host_path(path: &Path, kind: &str) -> Result<(), Error> {
    match kind {
        _ if path.exists() => {}
        "" | "DirectoryOrCreate" => mounts::create_mount_point(path, true)?,
        "FileOrCreate" => {
            File::create_new(path).context("create", path)?;
            files::set_mode(path, 0o644)?;
        }
        _ => {}
    }
    let (fits, expected): (fn(&FileType) -> bool, _) = match kind {
        "Directory" | "DirectoryOrCreate" => (FileType::is_dir, "directory"),
        "File" | "FileOrCreate" => (FileType::is_file, "file"),
        "Socket" => (FileType::is_socket, "socket file"),
        "CharDevice" => (FileType::is_char_device, "character device"),
        "BlockDevice" => (FileType::is_block_device, "block device"),
        _ => return Ok(()),
    };
    match fs::metadata(path) {
        Ok(metadata) if fits(&metadata.file_type()) => Ok(()),
        _ => Err(Error::WrongType { path: path.display().to_string(), expected }),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::super::fixture::pod_with;
    use super::*;

    #[test]
    fn a_host_path_is_checked_or_created_by_its_type() {
        let dir = tempfile::tempdir().unwrap();
        for (name, kind, works) in [
            ("a/b", "Directory", false),
            ("a/file", "FileOrCreate", false),
            ("a/b", "DirectoryOrCreate", true),
            ("a/b", "Directory", true),
            ("a/b", "FileOrCreate", false),
            ("a/file", "FileOrCreate", true),
            ("a/file", "File", true),
            ("a/file", "", true),
            ("a/file", "Socket", false),
            ("/dev/null", "CharDevice", true),
            ("/dev/null", "BlockDevice", false),
        ] {
            assert_eq!(host_path(&dir.path().join(name), kind).is_ok(), works, "{name} as {kind}");
        }
    }

    #[test]
    fn the_tightest_limit_sizes_a_volume_in_memory() {
        let limited = |bytes: &str| json!({"resources": {"limits": {"memory": bytes}}});
        let sidecar = json!({"restartPolicy": "Always", "resources": {"limits": {"memory": "50"}}});
        for (size_limit, spec, expected) in [
            ("", json!({"containers": [limited("10")], "initContainers": [sidecar]}), 60),
            ("", json!({"containers": [limited("10"), {}]}), 1000),
            ("0", json!({"containers": [limited("10"), limited("20")]}), 30),
            ("", json!({"containers": [limited("10")], "initContainers": [limited("50")]}), 50),
            ("5", json!({"containers": [limited("10")]}), 5),
            ("1Gi", json!({"containers": [{}]}), 1000),
        ] {
            let dir = EmptyDir { medium: "Memory".into(), size_limit: size_limit.into() };
            assert_eq!(memory_size(&dir, &pod_with(spec), 1000), expected);
        }
    }
}
