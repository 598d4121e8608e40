//! The API's two kinds of time.

use std::fmt;

use jiff::SignedDuration;
use jiff::civil::{DateTime, datetime};

const EPOCH: DateTime = datetime(1970, 1, 1, 0, 0, 0, 0);
/// Go's zero time, which JSON shows as `null`.
const ZERO: DateTime = datetime(1, 1, 1, 0, 0, 0, 0);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precision {
    Seconds,
    Micros,
}

impl Precision {
    pub fn example(self) -> &'static str {
        match self {
            Precision::Seconds => "2006-01-02T15:04:05Z",
            Precision::Micros => "2006-01-02T15:04:05.000000Z",
        }
    }
}

/// A time in UTC. It is a civil time because `jiff::Timestamp` ends before the much-used 9999-12-31.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Time {
    utc: DateTime,
    precision: Precision,
}

impl Time {
    /// Reads RFC 3339 as strictly as Go does.
    pub fn parse(text: &str, precision: Precision) -> Option<Self> {
        let (local, offset) = split_offset(text)?;
        let (whole, fraction) = local.split_at_checked("2006-01-02T15:04:05".len())?;
        let digits =
            if fraction.is_empty() { "" } else { fraction.strip_prefix('.').filter(|rest| !rest.is_empty())? };
        if !has_shape(whole, "0000-00-00T00:00:00")
            || whole.ends_with("60")
            || !digits.bytes().all(|b| b.is_ascii_digit())
        {
            return None;
        }
        let micros = match precision {
            Precision::Seconds => 0,
            Precision::Micros if digits.len() == 6 => digits.parse().ok()?,
            Precision::Micros => return None,
        };
        let shift = SignedDuration::from_micros(micros) - offset;
        Self::new(whole.parse::<DateTime>().ok()?.checked_add(shift).ok()?, precision)
    }

    pub fn from_unix(seconds: i64, nanos: i32, precision: Precision) -> Option<Self> {
        let micros = if precision == Precision::Micros { nanos / 1000 } else { 0 };
        let since = SignedDuration::from_secs(seconds).checked_add(SignedDuration::from_micros(micros.into()))?;
        Self::new(EPOCH.checked_add(since).ok()?, precision)
    }

    fn new(utc: DateTime, precision: Precision) -> Option<Self> {
        (utc.year() >= 0).then_some(Self { utc, precision })
    }

    /// Whole seconds since 1970, and the nanoseconds after them.
    pub fn to_unix(self) -> (i64, i32) {
        let nanos = self.utc.subsec_nanosecond();
        ((self.utc.duration_since(EPOCH) - SignedDuration::from_nanos(nanos.into())).as_secs(), nanos)
    }

    pub fn is_zero(self) -> bool {
        self.utc == ZERO
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.precision {
            Precision::Seconds => write!(f, "{:.0}Z", self.utc),
            Precision::Micros => write!(f, "{:.6}Z", self.utc),
        }
    }
}

fn split_offset(text: &str) -> Option<(&str, SignedDuration)> {
    if let Some(local) = text.strip_suffix('Z') {
        return Some((local, SignedDuration::ZERO));
    }
    let (local, zone) = text.split_at_checked(text.len().checked_sub("+00:00".len())?)?;
    let sign = [("+00:00", 1), ("-00:00", -1)].into_iter().find(|(shape, _)| has_shape(zone, shape))?.1;
    let (hours, minutes): (i64, i64) = (zone[1..3].parse().ok()?, zone[4..].parse().ok()?);
    (hours < 24 && minutes < 60).then(|| (local, SignedDuration::from_mins(sign * (hours * 60 + minutes))))
}

/// Whether `text` is `shape` with any digit in place of each `0`.
fn has_shape(text: &str, shape: &str) -> bool {
    text.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte }).eq(shape.bytes())
}
