//! Facts about this machine.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use skerry_reconcile::kinds::Resources;
use skerry_runtime::{Context, Error, Usage};

/// The name under which a node registers unless it is given one.
pub fn default_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().to_lowercase()
}

pub struct Machine {
    pub cpus: usize,
    pub memory_bytes: u64,
    pub swap_bytes: u64,
    pub disk_bytes: u64,
    pub architecture: &'static str,
    pub kernel: String,
    pub os_image: String,
    pub boot_id: String,
    pub machine_id: String,
    pub system_uuid: String,
    pub is_in_user_namespace: bool,
}

impl Machine {
    /// The disk is the one that holds `dir`.
    pub fn inspect(dir: &Path) -> Result<Self, Error> {
        Ok(Self {
            cpus: std::thread::available_parallelism().map_or(1, usize::from),
            memory_bytes: memory()?.capacity,
            swap_bytes: read("/proc/meminfo", |text| Some(numbers(text, "SwapTotal:")?.first()? * 1024))?,
            disk_bytes: disk(dir)?.space.capacity,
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
            is_in_user_namespace: is_in_user_namespace(),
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

/// Only the first user namespace maps every id to itself. A kernel without them has no map.
fn is_in_user_namespace() -> bool {
    let map = fact("/proc/self/uid_map");
    !map.is_empty() && !map.split_whitespace().eq(["0", "0", "4294967295"])
}

fn os_image() -> String {
    let release = fact("/etc/os-release");
    release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME=")).unwrap_or("Linux").trim_matches('"').to_owned()
}

/// How much of something is left.
#[derive(Clone, Copy, Debug)]
pub struct Supply {
    pub available: u64,
    pub capacity: u64,
}

impl Supply {
    pub fn used_percent(self) -> u64 {
        (self.available.min(self.capacity) * 100).checked_div(self.capacity).map_or(0, |free| 100 - free)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Disk {
    pub device: u64,
    pub space: Supply,
    pub inodes: Supply,
}

/// The disk that holds `dir`.
pub fn disk(dir: &Path) -> Result<Disk, Error> {
    let disk = rustix::fs::statvfs(dir).context("measure", dir)?;
    Ok(Disk {
        device: dir.metadata().context("inspect", dir)?.dev(),
        space: Supply { available: disk.f_bavail * disk.f_frsize, capacity: disk.f_blocks * disk.f_frsize },
        inodes: Supply { available: disk.f_ffree, capacity: disk.f_files },
    })
}

/// What the kernel could hand out without swapping.
pub fn memory() -> Result<Supply, Error> {
    read("/proc/meminfo", |text| {
        let bytes = |name| Some(numbers(text, name)?.first()? * 1024);
        Some(Supply { available: bytes("MemAvailable:")?, capacity: bytes("MemTotal:")? })
    })
}

/// Of the whole machine. The root cgroup has no such figures on v2.
pub fn usage() -> Result<Usage, Error> {
    const NANOSECONDS_A_TICK: u64 = 10_000_000;
    let busy_ticks = read("/proc/stat", |text| match numbers(text, "cpu ")?[..] {
        [user, nice, system, _idle, _iowait, irq, softirq, ..] => Some(user + nice + system + irq + softirq),
        _ => None,
    })?;
    let Supply { available, capacity } = memory()?;
    Ok(Usage {
        cpu_nanoseconds: busy_ticks * NANOSECONDS_A_TICK,
        working_set_bytes: capacity.saturating_sub(available),
    })
}

fn read<T>(path: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<T, Error> {
    fs::read_to_string(path).and_then(|text| parse(&text).ok_or(ErrorKind::InvalidData.into())).context("read", path)
}

/// Those on the line that starts with `name`.
fn numbers(text: &str, name: &str) -> Option<Vec<u64>> {
    let line = text.lines().find_map(|line| line.strip_prefix(name))?;
    Some(line.split_whitespace().map_while(|word| word.parse().ok()).collect())
}
