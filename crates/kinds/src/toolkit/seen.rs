//! A set for finding duplicates and references during validation.

use std::collections::HashSet;
use std::hash::Hash;

const INLINE: usize = 16;

/// Allocates nothing for the few items that lists usually have, and stays linear for long ones.
pub struct Seen<T> {
    first: [Option<T>; INLINE],
    rest: HashSet<T>,
}

impl<T: Copy + Eq + Hash> Seen<T> {
    pub fn new() -> Self {
        Self { first: [None; INLINE], rest: HashSet::new() }
    }

    /// Remembers `item`, and tells whether it was known already.
    pub fn repeats(&mut self, item: T) -> bool {
        for slot in &mut self.first {
            match slot {
                Some(known) if *known == item => return true,
                Some(_) => {}
                None => {
                    *slot = Some(item);
                    return false;
                }
            }
        }
        !self.rest.insert(item)
    }

    pub fn contains(&self, item: T) -> bool {
        self.first.contains(&Some(item)) || self.rest.contains(&item)
    }
}

impl<T: Copy + Eq + Hash> Default for Seen<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Copy + Eq + Hash> FromIterator<T> for Seen<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut seen = Self::new();
        for item in items {
            seen.repeats(item);
        }
        seen
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_repeats_on_both_sides_of_the_inline_limit() {
        let mut seen = Seen::new();
        assert!((0..100).all(|item| !seen.repeats(item)));
        assert!((0..100).all(|item| seen.contains(item) && seen.repeats(item)));
        assert!(!seen.contains(100));
    }
}
