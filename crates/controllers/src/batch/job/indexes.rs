//! Sets of completion indexes, written as `1,3-5,7`.

use std::{fmt, ops::Range};

/// Rising intervals that do not touch, so that cost follows the gaps in a Job's progress and not its size.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Indexes(Vec<Range<i64>>);

impl Indexes {
    /// Leaves out what is unreadable, and what lies beyond a Job that has been scaled down.
    pub fn parse(text: &str, completions: i64) -> Self {
        let read = |interval: &str| {
            let (first, last) = interval.split_once('-').unwrap_or((interval, interval));
            Some(first.parse().ok()?..last.parse::<i64>().ok()?.saturating_add(1).min(completions))
        };
        Self::of(text.split(',').filter_map(read))
    }

    fn of(intervals: impl Iterator<Item = Range<i64>>) -> Self {
        let mut intervals: Vec<_> = intervals.filter(|interval| !interval.is_empty()).collect();
        intervals.sort_by_key(|interval| interval.start);
        intervals.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        Self(intervals)
    }

    pub fn with(&self, more: impl Iterator<Item = i64>) -> Self {
        Self::of(self.0.iter().cloned().chain(more.map(|index| index..index + 1)))
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::of(self.0.iter().chain(&other.0).cloned())
    }

    pub fn count(&self) -> i64 {
        self.0.iter().map(|interval| interval.end - interval.start).sum()
    }

    pub fn count_shared(&self, other: &Self) -> i64 {
        self.count() + other.count() - self.union(other).count()
    }

    pub fn contains(&self, index: i64) -> bool {
        let candidate = self.0.get(self.0.partition_point(|interval| interval.end <= index));
        candidate.is_some_and(|interval| interval.contains(&index))
    }

    /// The indexes below `completions` that are not in the set, in order.
    pub fn missing(&self, completions: i64) -> impl Iterator<Item = i64> {
        let starts = [0].into_iter().chain(self.0.iter().map(|interval| interval.end));
        let ends = self.0.iter().map(|interval| interval.start).chain([completions]);
        starts.zip(ends).flat_map(move |(start, end)| start..end.min(completions))
    }
}

impl fmt::Display for Indexes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, Range { start, end }) in self.0.iter().enumerate() {
            let separator = if position == 0 { "" } else { "," };
            match end - start {
                1 => write!(f, "{separator}{start}")?,
                2 => write!(f, "{separator}{start},{}", end - 1)?,
                _ => write!(f, "{separator}{start}-{}", end - 1)?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_normalised_and_clipped() {
        for (text, want) in [("", ""), ("0,1,2,4-5", "0-2,4,5"), ("7,1-3,2-4", "1-4,7"), ("x,3,8-20,30", "3,8,9")] {
            assert_eq!(Indexes::parse(text, 10).to_string(), want);
        }
    }

    #[test]
    fn every_small_set_behaves_like_its_bits() {
        let members = |bits: u32| (0..10).filter(move |index| bits >> index & 1 == 1);
        let other = 0b01_1100_1101;
        for bits in 0..1 << 10 {
            let set = Indexes::default().with(members(bits).rev());
            assert_eq!(Indexes::parse(&set.to_string(), 10), set);
            assert!((0..10).filter(|index| set.contains(*index)).eq(members(bits)));
            assert!(set.missing(10).eq(members(!bits)));
            let shared = set.count_shared(&Indexes::default().with(members(other)));
            assert_eq!(shared, i64::from((bits & other).count_ones()));
        }
    }
}
