//! Work that many callers ask for and one does.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::error::Result;

/// An outcome is forgotten once it is neither among the last used nor was used lately.
const ALWAYS_KEPT: usize = 8;
pub const LATELY: Duration = Duration::from_secs(600);

/// The latest outcome, with the time at which its work started.
type Slot<T> = Arc<tokio::sync::Mutex<Option<(Instant, Result<T>)>>>;

pub struct Shared<T> {
    /// Each with the time of its last use.
    slots: Mutex<HashMap<String, (Instant, Slot<T>)>>,
}

impl<T> Default for Shared<T> {
    fn default() -> Self {
        Self { slots: Mutex::default() }
    }
}

impl<T: Clone> Shared<T> {
    /// For answers that change: reuses an outcome whose work started at or after `not_before`.
    pub async fn since(&self, key: &str, not_before: Instant, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.get(key, |started, _| started >= not_before, work).await
    }

    /// For answers that never change: reuses any success, and shares a failure only among those who wait for it.
    pub async fn once(&self, key: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
        let asked = Instant::now();
        self.get(key, |started, succeeded| succeeded || started >= asked, work).await
    }

    async fn get(
        &self,
        key: &str,
        is_reusable: impl Fn(Instant, bool) -> bool,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let slot = self.slot(key);
        let mut latest = slot.lock().await;
        if let Some((started, outcome)) = &*latest
            && is_reusable(*started, outcome.is_ok())
        {
            return outcome.clone();
        }
        latest.insert((Instant::now(), work.await)).1.clone()
    }

    fn slot(&self, key: &str) -> Slot<T> {
        let mut slots = self.slots.lock();
        if !slots.contains_key(key) {
            let mut uses: Vec<_> = slots.values().map(|(used, _)| *used).collect();
            uses.sort_by_key(|used| Reverse(*used));
            if let Some(too_old) = uses.get(ALWAYS_KEPT) {
                slots.retain(|_, (used, _)| *used > *too_old || used.elapsed() < LATELY);
            }
        }
        let (used, slot) = slots.entry(key.to_owned()).or_insert_with(|| (Instant::now(), Slot::default()));
        *used = Instant::now();
        slot.clone()
    }
}
