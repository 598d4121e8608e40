//! Who is at a guest's console or screen, which serve one client at a time.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use skerry_runtime::TaskId;
use tokio::sync::Notify;

pub struct Seats<Guest = TaskId>(Mutex<HashMap<Guest, Weak<Notify>>>);

/// Free again once it is dropped.
pub struct Seat(Arc<Notify>);

impl<Guest> Default for Seats<Guest> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Guest: Eq + Hash> Seats<Guest> {
    /// Takes the seat from whoever has it, or gives up if `only_if_free`.
    pub fn take(&self, guest: Guest, only_if_free: bool) -> Option<Seat> {
        let mut seats = self.0.lock();
        seats.retain(|_, holder| holder.strong_count() > 0);
        if let Some(holder) = seats.get(&guest).and_then(Weak::upgrade) {
            if only_if_free {
                return None;
            }
            holder.notify_one();
        }
        let seat = Seat(Arc::default());
        seats.insert(guest, Arc::downgrade(&seat.0));
        Some(seat)
    }
}

impl Seat {
    /// Runs a session until it ends, or another client takes the seat.
    pub async fn hold_during(self, session: impl Future<Output = ()>) {
        tokio::select! {
            () = self.0.notified() => {}
            () = session => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_seat_goes_to_the_latest_client_unless_that_one_defers() {
        let seats = Seats::default();
        let is_evicted = |seat: Seat| seat.hold_during(pending()).now_or_never().is_some();
        let (first, elsewhere) = (seats.take("a", true).unwrap(), seats.take("b", true).unwrap());
        let second = seats.take("a", false).unwrap();
        assert!(is_evicted(first));
        assert!(seats.take("a", true).is_none());
        assert!(!is_evicted(second) && !is_evicted(elsewhere));
        assert!(seats.take("a", true).is_some());
        assert_eq!(seats.0.lock().len(), 1);
    }
}
