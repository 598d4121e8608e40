//! What a task uses, read when somebody asks.

use crate::Task;
use crate::tree::{self, DiskUsage};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    /// Since it started, over all cores.
    pub cpu_nanoseconds: u64,
    /// Its memory, without the cached files that the kernel would drop first.
    pub working_set_bytes: u64,
}

impl Task {
    /// Nothing once its cgroup has gone. Blocks.
    pub fn usage(&self) -> Option<Usage> {
        let cgroups = &self.shared.cgroups;
        parse(cgroups.is_v2(), |file| cgroups.read(&self.manifest.cgroup, file))
    }

    /// What it has written to its root, and its logs. Blocks.
    pub fn disk_usage(&self) -> DiskUsage {
        tree::disk_usage(&self.shared.task_dir(&self.id))
    }
}

fn parse(is_v2: bool, read: impl Fn(&str) -> Option<String>) -> Option<Usage> {
    let number = |file| read(file)?.trim().parse::<u64>().ok();
    let field = |file, name: &str| {
        read(file)?.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
    };
    let (cpu_nanoseconds, memory, inactive): (u64, u64, u64) = match is_v2 {
        true => {
            (field("cpu.stat", "usage_usec")? * 1000, number("memory.current")?, field("memory.stat", "inactive_file")?)
        }
        false => {
            (number("cpuacct.usage")?, number("memory.usage_in_bytes")?, field("memory.stat", "total_inactive_file")?)
        }
    };
    Some(Usage { cpu_nanoseconds, working_set_bytes: memory.saturating_sub(inactive) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_versions_of_cgroups_are_read() {
        let v1 = [
            ("cpuacct.usage", "7000\n"),
            ("memory.usage_in_bytes", "500\n"),
            ("memory.stat", "inactive_file 1\ntotal_inactive_file 200\n"),
        ];
        let v2 = [
            ("cpu.stat", "usage_usec 7\nuser_usec 5\n"),
            ("memory.current", "500\n"),
            ("memory.stat", "active_file 9\ninactive_file 200\n"),
        ];
        for (is_v2, files) in [(false, v1), (true, v2)] {
            let read = |name: &str| files.iter().find(|(file, _)| *file == name).map(|(_, text)| (*text).to_owned());
            assert_eq!(parse(is_v2, read), Some(Usage { cpu_nanoseconds: 7000, working_set_bytes: 300 }));
            assert_eq!(parse(!is_v2, read), None);
        }
    }
}
