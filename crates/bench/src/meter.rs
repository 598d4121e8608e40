//! What processes cost. Unless some are named, that is all in the sandbox but its init and this program.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::time::sleep;

/// The unit of CPU time in `/proc`.
const TICK: Duration = Duration::from_millis(10);

fn processes() -> Vec<u32> {
    let names = fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.file_name());
    names.filter_map(|name| name.to_str()?.parse().ok()).filter(|pid| ![1, std::process::id()].contains(pid)).collect()
}

/// With that of the children that they have waited for.
pub fn cpu_of(processes: &[u32]) -> Duration {
    let ticks = |pid| {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(4).map(|ticks| ticks.parse::<u32>().ok()).sum()
    };
    TICK * processes.iter().filter_map::<u32, _>(ticks).sum()
}

pub fn cpu() -> Duration {
    cpu_of(&processes())
}

pub fn pss_mib() -> f64 {
    mib("smaps_rollup", "Pss:")
}

/// Quick enough to be sampled, which PSS is not.
pub fn rss_mib() -> f64 {
    mib("status", "VmRSS:")
}

fn mib(file: &str, label: &str) -> f64 {
    let kib = |pid| {
        let text = fs::read_to_string(format!("/proc/{pid}/{file}")).ok()?;
        text.lines().find_map(|line| line.strip_prefix(label))?.trim_end_matches("kB").trim().parse::<f64>().ok()
    };
    processes().into_iter().filter_map(kib).sum::<f64>() / 1024.0
}

/// Waits, for a minute at most, until a tenth of a core is no longer in use.
pub async fn settle() {
    const WINDOW: Duration = Duration::from_millis(300);
    for _ in 0..200 {
        let before = cpu();
        sleep(WINDOW).await;
        if cpu().saturating_sub(before) < WINDOW / 10 {
            return;
        }
    }
}

pub struct Cost {
    pub seconds: f64,
    /// For each operation.
    pub cpu_ms: f64,
}

/// CPU counts until all is quiet again, so that work which is put off is not free.
pub async fn cost<T>(operations: usize, work: impl Future<Output = Result<T>>) -> Result<Cost> {
    settle().await;
    let (before, began) = (cpu(), Instant::now());
    work.await?;
    let seconds = began.elapsed().as_secs_f64();
    settle().await;
    Ok(Cost { seconds, cpu_ms: millis(cpu().saturating_sub(before)) / operations as f64 })
}

pub fn millis(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}
