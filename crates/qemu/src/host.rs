//! What QEMU needs from the machine that it runs on.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::Value;

use crate::error::{Error, failed};
use crate::files::Bind;

/// Where distributions describe the firmware that they install, in the order of their preference.
const DESCRIPTORS: &str = "/usr/share/qemu/firmware";

/// QEMU's libraries, modules and ROMs are below these.
const SYSTEM: [&str; 4] = ["/usr", "/lib", "/lib64", "/etc/ld.so.cache"];

/// An installation of QEMU.
#[derive(Clone, Debug)]
pub struct Host {
    pub(crate) emulator: PathBuf,
    pub(crate) image_tool: PathBuf,
}

/// A build of OVMF, and the variables that it starts with.
#[derive(Debug, PartialEq)]
pub(crate) struct Ovmf {
    pub code: PathBuf,
    pub variables: PathBuf,
}

impl Host {
    /// Looks on `PATH`.
    pub fn find() -> Result<Self, Error> {
        Ok(Self {
            emulator: program("qemu-system-x86_64", "qemu-system-x86")?,
            image_tool: program("qemu-img", "qemu-utils")?,
        })
    }

    pub(crate) fn binds(&self) -> Vec<Bind> {
        // A build that is installed elsewhere, as in /opt/qemu/bin, has its data beside its programs.
        let beside = self.emulator.parent().filter(|folder| !folder.starts_with("/usr"));
        let prefix = beside.and_then(Path::parent).filter(|prefix| prefix.parent().is_some());
        let data = prefix.into_iter().flat_map(|prefix| ["lib", "share/qemu"].map(|name| prefix.join(name)));
        let paths = SYSTEM.iter().map(PathBuf::from).chain(beside.map(Path::to_owned)).chain(data);
        paths
            .filter(|path| path.exists())
            .map(|path| Bind { source: path.clone(), target: path, writable: false })
            .collect()
    }
}

fn program(what: &'static str, package: &'static str) -> Result<PathBuf, Error> {
    let path = which::which(what).map_err(|_| Error::NotInstalled { what, package })?;
    path.canonicalize().map_err(failed("resolve", &path))
}

impl Ovmf {
    pub fn find(secure_boot: bool) -> Result<Self, Error> {
        let paths = fs::read_dir(DESCRIPTORS).into_iter().flatten().flatten().map(|entry| entry.path()).sorted();
        paths
            .filter_map(|path| serde_json::from_slice(&fs::read(path).ok()?).ok())
            .filter_map(|descriptor| Self::described_by(&descriptor, secure_boot))
            .find(|ovmf| ovmf.code.exists() && ovmf.variables.exists())
            .ok_or(Error::NotInstalled { what: "OVMF to boot with EFI", package: "ovmf" })
    }

    fn described_by(descriptor: &Value, secure_boot: bool) -> Option<Self> {
        let has = |feature| descriptor["features"].as_array().is_some_and(|all| all.iter().any(|one| one == feature));
        let for_x86 = descriptor["targets"].as_array()?.iter().any(|target| target["architecture"] == "x86_64");
        let fits = if secure_boot { has("secure-boot") && has("enrolled-keys") } else { !has("secure-boot") };
        let raw = |part: &str| {
            let file = &descriptor["mapping"][part];
            file["filename"].as_str().filter(|_| file["format"] == "raw").map(PathBuf::from)
        };
        (for_x86 && fits).then_some(Self { code: raw("executable")?, variables: raw("nvram-template")? })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn firmware_is_chosen_by_what_it_enforces() {
        for (architecture, features, plain, secure) in [
            ("x86_64", json!([]), true, false),
            ("x86_64", json!(["secure-boot"]), false, false),
            ("x86_64", json!(["secure-boot", "enrolled-keys"]), false, true),
            ("aarch64", json!([]), false, false),
        ] {
            let file = json!({"filename": "/f", "format": "raw"});
            let descriptor = json!({
                "features": features,
                "targets": [{"architecture": architecture}],
                "mapping": {"executable": file, "nvram-template": file},
            });
            let fits = |secure_boot| Ovmf::described_by(&descriptor, secure_boot).is_some();
            assert_eq!((fits(false), fits(true)), (plain, secure), "{descriptor}");
        }
    }

    #[test]
    fn a_missing_program_names_its_package() {
        let error = program("qemu-system-none", "qemu-system-x86").unwrap_err();
        assert!(error.to_string().contains("`apt install qemu-system-x86`"), "{error}");
    }
}
