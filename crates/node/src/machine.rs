//! Facts about this machine.

use std::fs;
use std::path::Path;

use skerry_reconcile::kinds::Resources;
use skerry_runtime::{Context, Error};

/// The name under which a node registers unless it is given one.
pub fn default_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().to_lowercase()
}

pub struct Machine {
    pub cpus: usize,
    pub memory_bytes: u64,
    pub disk_bytes: u64,
    pub architecture: &'static str,
    pub kernel: String,
    pub os_image: String,
    pub boot_id: String,
    pub machine_id: String,
    pub system_uuid: String,
}

impl Machine {
    /// The disk is the one that holds `dir`.
    pub fn inspect(dir: &Path) -> Result<Self, Error> {
        let (memory, disk) = (rustix::system::sysinfo(), rustix::fs::statvfs(dir).context("measure", dir)?);
        Ok(Self {
            cpus: std::thread::available_parallelism().map_or(1, usize::from),
            memory_bytes: memory.totalram * u64::from(memory.mem_unit),
            disk_bytes: disk.f_blocks * disk.f_frsize,
            architecture: match std::env::consts::ARCH {
                "x86_64" => "amd64",
                "aarch64" => "arm64",
                other => other,
            },
            kernel: rustix::system::uname().release().to_string_lossy().into_owned(),
            os_image: os_image(),
            boot_id: fact("/proc/sys/kernel/random/boot_id"),
            machine_id: fact("/etc/machine-id"),
            system_uuid: fact("/sys/class/dmi/id/product_uuid"),
        })
    }

    pub fn capacity(&self) -> Resources {
        let signed = |amount: u64| i64::try_from(amount).unwrap_or(i64::MAX);
        Resources {
            milli_cpu: signed(self.cpus as u64 * 1000),
            memory: signed(self.memory_bytes),
            other: [("ephemeral-storage".into(), signed(self.disk_bytes))].into(),
        }
    }
}

/// Empty where the machine does not say.
fn fact(path: &str) -> String {
    fs::read_to_string(path).unwrap_or_default().trim().to_owned()
}

fn os_image() -> String {
    let release = fact("/etc/os-release");
    release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME=")).unwrap_or("Linux").trim_matches('"').to_owned()
}
