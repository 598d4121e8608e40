//! Which pod has which address.

use std::collections::{HashMap, HashSet, VecDeque};
use std::net::Ipv4Addr;

/// Hands out the address that has been free the longest, so that traffic for a deleted pod does not
/// reach a new one.
pub(super) struct Addresses {
    held: HashMap<String, Ipv4Addr>,
    free: VecDeque<Ipv4Addr>,
}

impl Addresses {
    /// `held` are in use already, and allocation goes on after `latest`.
    pub fn new(
        range: impl Iterator<Item = Ipv4Addr>,
        held: HashMap<String, Ipv4Addr>,
        latest: Option<Ipv4Addr>,
    ) -> Self {
        let taken: HashSet<_> = held.values().collect();
        let mut free: VecDeque<_> = range.filter(|address| !taken.contains(address)).collect();
        free.rotate_left(free.partition_point(|&address| Some(address) <= latest));
        Self { held, free }
    }

    pub fn get(&self, pod: &str) -> Option<Ipv4Addr> {
        self.held.get(pod).copied()
    }

    /// The pod's address, which is a new one if it has none. `None` when the range is full.
    pub fn allocate(&mut self, pod: &str) -> Option<Ipv4Addr> {
        self.get(pod).or_else(|| {
            let address = self.free.pop_front()?;
            self.held.insert(pod.to_owned(), address);
            Some(address)
        })
    }

    pub fn release(&mut self, pod: &str) {
        self.free.extend(self.held.remove(pod));
    }

    pub fn pods(&self) -> impl Iterator<Item = &String> {
        self.held.keys()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(last: u8) -> Ipv4Addr {
        Ipv4Addr::new(10, 42, 0, last)
    }

    #[test]
    fn freed_addresses_come_back_last_and_in_order() {
        let mut addresses = Addresses::new((2..=4).map(address), HashMap::new(), None);
        assert_eq!(["a", "b", "a"].map(|pod| addresses.allocate(pod)), [2, 3, 2].map(|last| Some(address(last))));
        for pod in ["b", "a", "a", "unknown"] {
            addresses.release(pod);
        }
        assert_eq!(["c", "d", "e"].map(|pod| addresses.allocate(pod)), [4, 3, 2].map(|last| Some(address(last))));
        assert_eq!(addresses.allocate("f"), None);
    }

    #[test]
    fn a_restart_keeps_held_addresses_and_goes_on_after_the_latest() {
        let held = HashMap::from([("old".to_owned(), address(4))]);
        let mut addresses = Addresses::new((2..=5).map(address), held, Some(address(3)));
        let allocated = ["old", "a", "b", "c"].map(|pod| addresses.allocate(pod));
        assert_eq!(allocated, [4, 5, 2, 3].map(|last| Some(address(last))));
    }
}
