//! The order of a list after a strategic merge.

use foldhash::HashMap;
use serde_json::Value;

/// What tells an item from the others: one of its fields, or the item itself in a list of scalars.
#[derive(Clone, Copy)]
pub struct MergeKey<'a>(pub Option<&'a str>);

impl MergeKey<'_> {
    /// Null where the item lacks the key.
    pub fn of(self, item: &Value) -> &Value {
        self.0.map_or(item, |key| &item[key])
    }

    /// Where each key first occurs.
    pub fn positions<'v>(self, items: impl IntoIterator<Item = &'v Value>) -> HashMap<&'v Value, usize> {
        let mut positions = HashMap::default();
        for (index, item) in items.into_iter().enumerate() {
            positions.entry(self.of(item)).or_insert(index);
        }
        positions
    }
}

/// Puts the items named in `wanted` in that order, and weaves the others in where they stood.
///
/// The first `settled` items have a place already. A later one is new, and goes as early as `wanted` allows.
pub fn arrange(items: &mut Vec<Value>, settled: usize, wanted: &[&Value], key: MergeKey<'_>) {
    let (ranks, places) = (key.positions(wanted.iter().copied()), key.positions(items.iter()));
    let (mut named, mut others) = (Vec::new(), Vec::new());
    for (index, item) in items.iter().enumerate() {
        let place = places[key.of(item)];
        match ranks.get(key.of(item)) {
            Some(&rank) => named.push((rank, place, index)),
            None => others.push((place, index)),
        }
    }
    named.sort_unstable();
    others.sort_unstable();

    let mut others = others.into_iter().peekable();
    let mut order = Vec::with_capacity(items.len());
    for (_, place, index) in named {
        while let Some((_, earlier)) = others.next_if(|(other, _)| *other < place && place < settled) {
            order.push(earlier);
        }
        order.push(index);
    }
    order.extend(others.map(|(_, index)| index));
    *items = order.into_iter().map(|index| items[index].take()).collect();
}
