//! How long to wait after starts that failed.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

const LONGEST_SECONDS: i64 = 300;

/// Ten times the square of `failures` in seconds, plus up to half as much, which the failed instance's uid decides.
pub fn delay(failures: u32, uid: &str) -> SignedDuration {
    let base = 10 * i64::from(failures.min(6)).pow(2);
    let percent = uid.bytes().map(i64::from).sum::<i64>() % 51;
    SignedDuration::from_secs((base + base * percent / 100).min(LONGEST_SECONDS))
}

/// The time until `moment`, unless it has come.
pub fn until(moment: Timestamp, now: Timestamp) -> Option<Duration> {
    (moment > now).then(|| moment.duration_since(now).unsigned_abs())
}
