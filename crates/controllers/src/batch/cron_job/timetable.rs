//! When a CronJob is due.

use std::iter::successors;

use jiff::{Timestamp, tz::TimeZone};
use skerry_kinds::schedule::{self, Schedule};
use skerry_reconcile::Event;

use super::object::Spec;

/// More missed starts than this suggest a wrong clock.
const MANY: usize = 100;

pub struct Timetable {
    schedule: Schedule,
    zone: TimeZone,
}

impl Timetable {
    /// `local` applies where the CronJob names no zone. The error is the warning to record.
    pub fn of(spec: &Spec, local: &TimeZone) -> Result<Self, Event> {
        let zone = match &spec.time_zone {
            Some(name) => schedule::time_zone(name)
                .map_err(|error| Event::warning("UnknownTimeZone", format!("invalid timeZone: {name:?}: {error}")))?,
            None => local.clone(),
        };
        let schedule = spec.schedule.parse().map_err(|error| {
            Event::warning("UnparseableSchedule", format!("unparseable schedule: {:?} : {error}", spec.schedule))
        })?;
        Ok(Self { schedule, zone })
    }

    pub fn next(&self, after: Timestamp) -> Option<Timestamp> {
        self.schedule.next(after, &self.zone)
    }

    pub fn latest(&self, after: Timestamp, now: Timestamp) -> Option<Timestamp> {
        self.schedule.latest(after, now, &self.zone)
    }

    pub fn missed_many(&self, after: Timestamp, now: Timestamp) -> bool {
        successors(self.next(after), |due| self.next(*due)).take_while(|due| *due <= now).nth(MANY).is_some()
    }

    /// RFC 3339, on the clock of the CronJob's zone.
    pub fn print(&self, time: Timestamp) -> String {
        match self.zone.to_offset(time) {
            offset if offset.is_zero() => time.to_string(),
            offset => time.display_with_offset(offset).to_string(),
        }
    }
}
