//! Waiting on conditions.

use std::thread;
use std::time::{Duration, Instant};

/// How long anything may take. Generous, since only a failing test waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

/// Repeats `check` until it succeeds. Panics with its last error after a minute.
#[track_caller]
pub fn eventually<T>(mut check: impl FnMut() -> anyhow::Result<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    let mut pause = Duration::from_millis(10);
    loop {
        match check() {
            Ok(value) => return value,
            Err(error) if Instant::now() > deadline => panic!("gave up after {PATIENCE:?}: {error:#}"),
            Err(_) => thread::sleep(pause),
        }
        pause = (pause * 2).min(Duration::from_millis(400));
    }
}
