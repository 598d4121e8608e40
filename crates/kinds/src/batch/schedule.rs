//! A CronJob's schedule, in upstream's dialect of cron.
//!
//! That is five fields or a descriptor such as `@daily` or `@every 90m`, after an optional `TZ=ZONE`. Cron libraries
//! differ from it in what they accept (`L`, `#`, Sunday as 7) and in how they join the two fields of days.

use std::str::FromStr;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

/// The longest wait for a date that exists: from one 29 February to the next, across a century.
const HORIZON_YEARS: i16 = 8;

#[derive(Debug, thiserror::Error)]
pub enum ScheduleError {
    #[error("expected exactly 5 fields, found {0}")]
    FieldCount(usize),
    #[error("unrecognized descriptor: {0}")]
    Descriptor(String),
    #[error("failed to parse duration {0:?}")]
    Duration(String),
    #[error("{range:?} is not a value, range or step of {name} within {min}-{max}")]
    Range { range: String, name: &'static str, min: usize, max: usize },
    #[error("unknown time zone {0:?}")]
    TimeZone(String),
}

#[derive(Clone, Debug)]
pub struct Schedule {
    zone: Option<TimeZone>,
    rule: Rule,
}

#[derive(Clone, Debug)]
enum Rule {
    Every(SignedDuration),
    Calendar(Calendar),
}

impl Schedule {
    /// The first time due later than `after`. `zone` applies unless the schedule names its own.
    ///
    /// A time of day that a change of clocks skips is not due, and one that it repeats is due twice.
    /// `None` for a date that never comes, such as 30 February.
    pub fn next(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let after = Timestamp::from_second(after.as_second()).ok()?;
        match &self.rule {
            Rule::Every(period) => after.checked_add(*period).ok(),
            Rule::Calendar(calendar) => calendar.next(after, self.zone.as_ref().unwrap_or(zone)),
        }
    }

    /// The last time due that is later than `after` and not later than `until`, however many lie between.
    pub fn latest(&self, after: Timestamp, until: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let due_after = |second| self.next(Timestamp::from_second(second).ok()?, zone).filter(|due| *due <= until);
        let (mut latest, mut end) = (due_after(after.as_second())?.as_second(), until.as_second());
        if let Rule::Every(period) = self.rule {
            return Timestamp::from_second(end - (end - latest) % period.as_secs()).ok();
        }
        // Nothing is due after `end`.
        while latest < end {
            let middle = latest + (end - latest) / 2;
            match due_after(middle) {
                Some(due) => latest = due.as_second(),
                None => end = middle,
            }
        }
        Timestamp::from_second(latest).ok()
    }
}

impl FromStr for Schedule {
    type Err = ScheduleError;

    fn from_str(text: &str) -> Result<Self, ScheduleError> {
        let Some(zoned) = text.strip_prefix("TZ=").or_else(|| text.strip_prefix("CRON_TZ=")) else {
            return Ok(Self { zone: None, rule: parse_rule(text)? });
        };
        let (name, rule) = zoned.split_once(' ').unwrap_or((zoned, ""));
        Ok(Self { zone: Some(time_zone(name)?), rule: parse_rule(rule.trim())? })
    }
}

/// Finds a zone by its exact name in the IANA database.
pub fn time_zone(name: &str) -> Result<TimeZone, ScheduleError> {
    let zone = TimeZone::get(name).ok().filter(|zone| zone.iana_name() == Some(name));
    zone.ok_or_else(|| ScheduleError::TimeZone(name.into()))
}

fn parse_rule(text: &str) -> Result<Rule, ScheduleError> {
    if let Some(period) = text.strip_prefix("@every ") {
        let seconds = parse_seconds(period).ok_or_else(|| ScheduleError::Duration(period.into()))?;
        return Ok(Rule::Every(SignedDuration::from_secs(seconds.max(1))));
    }
    let fields = match text {
        "@yearly" | "@annually" => "0 0 1 1 *",
        "@monthly" => "0 0 1 * *",
        "@weekly" => "0 0 * * 0",
        "@daily" | "@midnight" => "0 0 * * *",
        "@hourly" => "0 * * * *",
        _ if text.starts_with('@') => return Err(ScheduleError::Descriptor(text.into())),
        _ => text,
    };
    Calendar::parse(fields).map(Rule::Calendar)
}

/// Reads a duration as Go writes it, such as `1h30m` or `1.5h`.
fn parse_seconds(text: &str) -> Option<i64> {
    let is_digit = |next: char| next.is_ascii_digit() || next == '.';
    let (mut rest, mut total) = (text.strip_prefix(['+', '-']).unwrap_or(text), 0.0);
    if rest == "0" {
        return Some(0);
    }
    loop {
        let (number, tail) = rest.split_at(rest.find(|next| !is_digit(next))?);
        let (unit, tail) = tail.split_at(tail.find(is_digit).unwrap_or(tail.len()));
        let nanoseconds = match unit {
            "h" => 3600e9,
            "m" => 60e9,
            "s" => 1e9,
            "ms" => 1e6,
            "us" | "µs" | "μs" => 1e3,
            "ns" => 1.0,
            _ => return None,
        };
        total += number.parse::<f64>().ok()? * nanoseconds;
        rest = tail;
        if rest.is_empty() {
            let sign = if text.starts_with('-') { -1 } else { 1 };
            return (total < i64::MAX as f64).then(|| sign * (total / 1e9) as i64);
        }
    }
}

#[derive(Clone, Debug)]
struct Calendar {
    minutes: Values,
    hours: Values,
    days: Values,
    months: Values,
    weekdays: Values,
}

impl Calendar {
    fn parse(text: &str) -> Result<Self, ScheduleError> {
        let fields: Vec<_> = text.split_whitespace().collect();
        let [minutes, hours, days, months, weekdays] = fields[..] else {
            return Err(ScheduleError::FieldCount(fields.len()));
        };
        Ok(Self {
            minutes: MINUTES.parse(minutes)?,
            hours: HOURS.parse(hours)?,
            days: DAYS.parse(days)?,
            months: MONTHS.parse(months)?,
            weekdays: WEEKDAYS.parse(weekdays)?,
        })
    }

    fn next(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let start = zone.to_datetime(after);
        let mut time = after.checked_add(SignedDuration::from_secs(60 - i64::from(start.second()))).ok()?;
        loop {
            let local = zone.to_datetime(time);
            if local.year() > start.year() + HORIZON_YEARS || self.minutes.bits == 0 {
                return None;
            }
            let to_next_hour = 60 - i64::from(local.minute());
            let minutes = if !self.includes(local.date()) {
                // Stops short of midnight, since the clocks may change on the way.
                to_next_hour + 60 * i64::from(21 - local.hour()).max(0)
            } else if !self.hours.has(local.hour()) {
                to_next_hour
            } else if !self.minutes.has(local.minute()) {
                1
            } else {
                return Some(time);
            };
            time = time.checked_add(SignedDuration::from_mins(minutes)).ok()?;
        }
    }

    /// Where both fields of days are restricted, either may match.
    fn includes(&self, date: Date) -> bool {
        let (day, weekday) = (self.days.has(date.day()), self.weekdays.has(date.weekday().to_sunday_zero_offset()));
        let needs_both = self.days.has_star || self.weekdays.has_star;
        self.months.has(date.month()) && if needs_both { day && weekday } else { day || weekday }
    }
}

/// What one field matches.
#[derive(Clone, Copy, Debug, Default)]
struct Values {
    bits: u64,
    has_star: bool,
}

impl Values {
    fn has(self, value: i8) -> bool {
        self.bits >> value & 1 == 1
    }
}

struct Unit {
    name: &'static str,
    min: usize,
    max: usize,
    /// Stand for the values from `min` on.
    words: &'static [&'static str],
}

const MINUTES: Unit = Unit { name: "minutes", min: 0, max: 59, words: &[] };
const HOURS: Unit = Unit { name: "hours", min: 0, max: 23, words: &[] };
const DAYS: Unit = Unit { name: "days", min: 1, max: 31, words: &[] };
const MONTHS: Unit = Unit {
    name: "months",
    min: 1,
    max: 12,
    words: &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"],
};
const WEEKDAYS: Unit =
    Unit { name: "weekdays", min: 0, max: 6, words: &["sun", "mon", "tue", "wed", "thu", "fri", "sat"] };

impl Unit {
    fn parse(&self, field: &str) -> Result<Values, ScheduleError> {
        let Self { name, min, max, .. } = *self;
        field.split(',').filter(|range| !range.is_empty()).try_fold(Values::default(), |all, range| {
            let one = self.range(range).ok_or_else(|| ScheduleError::Range { range: range.into(), name, min, max })?;
            Ok(Values { bits: all.bits | one.bits, has_star: all.has_star || one.has_star })
        })
    }

    fn range(&self, text: &str) -> Option<Values> {
        let (bounds, step) = match text.split_once('/') {
            Some((bounds, step)) => (bounds, Some(step.parse::<usize>().ok().filter(|step| *step > 0)?)),
            None => (text, None),
        };
        let is_star = matches!(bounds.split('-').next(), Some("*" | "?"));
        let (first, last) = match bounds.split_once('-') {
            _ if is_star => (self.min, self.max),
            Some((first, last)) => (self.value(first)?, self.value(last)?),
            None if step.is_some() => (self.value(bounds)?, self.max),
            None => (self.value(bounds)?, self.value(bounds)?),
        };
        let step = step.unwrap_or(1);
        let bits = (first..=last).step_by(step).fold(0, |bits, value| bits | 1 << value);
        (first <= last).then_some(Values { bits, has_star: is_star && step == 1 })
    }

    fn value(&self, text: &str) -> Option<usize> {
        let named = self.words.iter().position(|word| word.eq_ignore_ascii_case(text)).map(|index| self.min + index);
        named.or_else(|| text.parse().ok()).filter(|value| (self.min..=self.max).contains(value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_next_time() {
        for (schedule, after, want) in [
            ("* * * * *", "2024-01-01T00:00:00Z", Some("2024-01-01T00:01:00Z")),
            ("5/20 3-4 * * ?", "2024-01-01T04:25:30.5Z", Some("2024-01-01T04:45:00Z")),
            ("@weekly", "2024-01-01T00:00:00Z", Some("2024-01-07T00:00:00Z")),
            ("@every 1.5h30s", "2024-01-01T00:00:00.9Z", Some("2024-01-01T01:30:30Z")),
            ("0 0 13 * FRI", "2024-01-01T00:00:00Z", Some("2024-01-05T00:00:00Z")),
            ("0 0 */10 * fri", "2024-01-06T00:00:00Z", Some("2024-01-11T00:00:00Z")),
            ("0 0 29 feb *", "2024-03-01T00:00:00Z", Some("2028-02-29T00:00:00Z")),
            ("0 0 30 2 *", "2024-01-01T00:00:00Z", None),
            ("TZ=Asia/Kolkata @daily", "2024-01-01T00:00:00Z", Some("2024-01-01T18:30:00Z")),
            ("TZ=Europe/Berlin 30 2 * * *", "2024-03-30T12:00:00Z", Some("2024-04-01T00:30:00Z")),
            ("TZ=Europe/Berlin 0 0 * * mon", "2024-03-30T12:00:00Z", Some("2024-03-31T22:00:00Z")),
            ("TZ=Europe/Berlin 30 2 * * *", "2024-10-27T00:30:00Z", Some("2024-10-27T01:30:00Z")),
        ] {
            let next = schedule.parse::<Schedule>().unwrap().next(after.parse().unwrap(), &TimeZone::UTC);
            assert_eq!(next.map(|time| time.to_string()).as_deref(), want, "{schedule}");
        }
    }

    #[test]
    fn refuses_other_dialects() {
        let fields = ["", "* * * * * *", "60 * * * *", "* * 0 * *", "* * L * *", "* * * * 7", "2-1 * * * *"];
        let others = ["*/0 * * * *", "1-2-3 * * * *", "@reboot", "@every 1d", "@every 5", "TZ=UTC", "TZ=utc @daily"];
        for schedule in fields.into_iter().chain(others) {
            assert!(schedule.parse::<Schedule>().is_err(), "{schedule}");
        }
    }
}
