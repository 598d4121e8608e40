//! When Events expire, without a record of each: resourceVersions grow with time, so a few marks cover them all.

use std::{collections::VecDeque, time::Duration};

use tokio::time::Instant;

/// Writes within this fraction of the lifetime share a mark, and so a sweep.
const STEPS: u32 = 60;

/// From `due` on, the Events up to `version` have expired.
struct Mark {
    due: Instant,
    version: u64,
}

pub struct Schedule {
    lifetime: Duration,
    /// Earliest first.
    marks: VecDeque<Mark>,
    expired: u64,
}

impl Schedule {
    pub fn new(lifetime: Duration) -> Self {
        Self { lifetime, marks: VecDeque::new(), expired: 0 }
    }

    /// Notes that the writes up to `version` have happened by now.
    pub fn note(&mut self, version: u64, now: Instant) {
        let earliest = now + self.lifetime;
        match self.marks.back_mut() {
            Some(last) if last.due >= earliest => last.version = last.version.max(version),
            _ => self.marks.push_back(Mark { due: earliest + self.lifetime / STEPS, version }),
        }
    }

    /// The highest resourceVersion that has expired.
    pub fn expired(&mut self, now: Instant) -> u64 {
        while let Some(mark) = self.marks.front().filter(|mark| mark.due <= now) {
            self.expired = self.expired.max(mark.version);
            self.marks.pop_front();
        }
        self.expired
    }

    pub fn until_next(&self, now: Instant) -> Option<Duration> {
        self.marks.front().map(|mark| mark.due.saturating_duration_since(now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_expires_after_its_lifetime_and_at_most_a_step_later() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut schedule = Schedule::new(Duration::from_secs(3600));
        // One write a second, whose version is its time.
        for second in 1..10_000 {
            schedule.note(second, at(second));
            let expired = schedule.expired(at(second));
            assert!((second.saturating_sub(3661)..=second.saturating_sub(3600)).contains(&expired), "at {second}");
            assert!(schedule.marks.len() <= 61);
        }
        assert_eq!(schedule.expired(at(13_660)), 9999);
        assert_eq!(schedule.until_next(at(13_660)), None);
    }
}
