//! Sets of completion indexes, written as `1,3-5,7`.

use std::ops::RangeInclusive;

/// Reads intervals that rise, and stay below `completions`.
pub fn parse(text: &str, completions: i64) -> Result<Vec<RangeInclusive<i64>>, String> {
    let mut next = 0;
    let mut read = |digits: &str| match digits.parse::<i64>() {
        Err(_) => Err(format!("cannot read the index {digits:?}")),
        Ok(index) if index >= completions => Err(format!("too large index: {index}")),
        Ok(index) if index < next => Err(format!("non-increasing order at index {index}")),
        Ok(index) => {
            next = index + 1;
            Ok(index)
        }
    };
    let intervals = text.split(',').filter(|_| !text.is_empty());
    intervals
        .map(|interval| match interval.split_once('-') {
            Some((first, last)) => Ok(read(first)?..=read(last)?),
            None => read(interval).map(|index| index..=index),
        })
        .collect()
}

pub fn count(intervals: &[RangeInclusive<i64>]) -> i64 {
    intervals.iter().map(|interval| interval.end() - interval.start() + 1).sum()
}

pub fn overlap(left: &[RangeInclusive<i64>], right: &[RangeInclusive<i64>]) -> bool {
    left.iter().any(|interval| {
        let candidate = right.get(right.partition_point(|other| other.end() < interval.start()));
        candidate.is_some_and(|other| other.start() <= interval.end())
    })
}
