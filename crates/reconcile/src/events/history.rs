//! Decides whether a report is a new Event, a repeat, or one too many.

use std::hash::BuildHasher;

use foldhash::{HashMap, quality::RandomState};
use jiff::{SignedDuration, Timestamp};

use super::{Event, ObjectRef};

/// Reasons remembered in each of two generations.
const GENERATION: usize = 1024;
/// An object may report one reason this often at once, and then once every `REFILL`.
const BURST: i32 = 25;
const REFILL: SignedDuration = SignedDuration::from_mins(5);
/// From this many messages with one reason on, each within `SIMILAR_WITHIN` of the last, they share an Event.
const SIMILAR: usize = 10;
const SIMILAR_WITHIN: SignedDuration = SignedDuration::from_mins(10);

/// What to write.
#[derive(Debug)]
pub(super) struct Occurrence {
    pub name: String,
    pub event: Event,
    pub count: u32,
    pub first: Timestamp,
    pub last: Timestamp,
}

#[derive(Default)]
pub(super) struct History {
    recent: HashMap<u64, Reason>,
    older: HashMap<u64, Reason>,
    hasher: RandomState,
    last_id: i128,
}

/// The reports of one object with one reason.
#[derive(Default)]
struct Reason {
    /// When the allowance will be whole again.
    refilled: Timestamp,
    last: Timestamp,
    series: Vec<Series>,
}

struct Series {
    /// The hash of the message; `None` for combined messages.
    message: Option<u64>,
    id: i128,
    count: u32,
    first: Timestamp,
}

impl History {
    pub fn observe(&mut self, object: &ObjectRef, mut event: Event, now: Timestamp) -> Option<Occurrence> {
        self.last_id = now.as_nanosecond().max(self.last_id + 1);
        let (id, message) = (self.last_id, self.hasher.hash_one(&event.message));
        let reason = self.reason(self.hasher.hash_one((object, event.r#type, event.reason)));
        let allowed = reason.spend(now);
        let series = reason.series(message, id, now);
        series.count = series.count.saturating_add(1);
        if series.message.is_none() {
            event.message.insert_str(0, "(combined from similar events): ");
        }
        let name = event_name(&object.key.name, series.id);
        allowed.then_some(Occurrence { name, event, count: series.count, first: series.first, last: now })
    }

    fn reason(&mut self, hash: u64) -> &mut Reason {
        if self.recent.len() >= GENERATION {
            self.older = std::mem::take(&mut self.recent);
        }
        self.recent.entry(hash).or_insert_with(|| self.older.remove(&hash).unwrap_or_default())
    }
}

impl Reason {
    fn spend(&mut self, now: Timestamp) -> bool {
        let refilled = self.refilled.max(now) + REFILL;
        let allowed = refilled.duration_since(now) <= REFILL * BURST;
        if allowed {
            self.refilled = refilled;
        }
        allowed
    }

    fn series(&mut self, message: u64, id: i128, now: Timestamp) -> &mut Series {
        let paused = now.duration_since(std::mem::replace(&mut self.last, now)) > SIMILAR_WITHIN;
        let position = |series: &[Series], message| series.iter().position(|series| series.message == message);
        if let Some(known) = position(&self.series, Some(message)) {
            return &mut self.series[known];
        }
        if paused {
            self.series.clear();
        }
        let message = (self.series.len() + 1 < SIMILAR).then_some(message);
        let at = position(&self.series, message).unwrap_or_else(|| {
            self.series.reserve_exact(1);
            self.series.push(Series { message, id, count: 0, first: now });
            self.series.len() - 1
        });
        &mut self.series[at]
    }
}

/// Leaves room for the suffix in a name of at most 253 bytes.
fn event_name(object: &str, id: i128) -> String {
    let prefix = object[..object.floor_char_boundary(230)].trim_end_matches(['-', '.']);
    format!("{prefix}.{id:x}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Meta, Resource};

    fn report(history: &mut History, pod: &str, message: &str, second: i64) -> Option<Occurrence> {
        let object = ObjectRef::new(Resource::new("v1", "Pod", "pods"), &Meta { name: pod.into(), ..Meta::default() });
        history.observe(&object, Event::warning("BackOff", message), Timestamp::from_second(second).unwrap())
    }

    #[test]
    fn a_repeat_raises_the_count_of_one_event() {
        let history = &mut History::default();
        let [first, other, again] = ["x", "y", "x"].map(|message| report(history, "a", message, 1).unwrap());
        assert_eq!((&again.name, again.count), (&first.name, 2));
        assert_ne!(other.name, first.name);
    }

    #[test]
    fn a_flood_is_combined_and_then_limited_but_still_counted() {
        let history = &mut History::default();
        let written: Vec<_> = (0..100).filter_map(|number| report(history, "a", &number.to_string(), 1)).collect();
        assert_eq!((written.len(), written[8].count, written[24].count), (25, 1, 16));
        assert_eq!(written[9].event.message, "(combined from similar events): 9");
        assert!(report(history, "b", "another object", 1).is_some());
        assert_eq!(report(history, "a", "later", 301).unwrap().count, 92);
    }

    #[test]
    fn memory_and_names_are_bounded() {
        let history = &mut History::default();
        (0..5 * GENERATION).for_each(|number| drop(report(history, &number.to_string(), "x", 1)));
        assert!(history.recent.len() + history.older.len() <= 2 * GENERATION);
        assert!(report(history, &"a".repeat(253), "x", 1 << 31).unwrap().name.len() <= 253);
    }
}
