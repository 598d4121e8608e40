//! The pause before a failed pod is replaced.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use skerry_reconcile::kinds::{Phase, PodSummary};

use super::pod;
use crate::batch::time_left;

/// In seconds, after the first failure in a row, the second, and so on.
const PAUSES: [i64; 7] = [10, 20, 40, 80, 160, 320, 600];

/// A Job's failures since its last success. Pods may be noted in any order, and repeatedly.
#[derive(Clone, Debug, Default)]
pub struct Streak {
    last_success: Option<Timestamp>,
    /// In order, and only as many of the latest as lengthen the pause.
    failures: Vec<(Timestamp, Arc<str>)>,
}

impl Streak {
    /// Takes a pod that has not succeeded for a failure.
    pub fn note(&mut self, pod: &PodSummary) {
        let (end, uid) = (pod::end_time(pod), &pod.metadata.uid);
        if pod.phase == Phase::Succeeded {
            self.last_success = self.last_success.max(Some(end));
        } else if self.failures.iter().all(|(_, known)| known != uid) {
            self.failures.push((end, uid.clone()));
            self.failures.sort();
            self.failures.drain(..self.failures.len().saturating_sub(PAUSES.len()));
        }
        self.failures.retain(|(end, _)| Some(*end) >= self.last_success);
    }

    pub fn pause(&self, now: Timestamp) -> Option<Duration> {
        let ((failed_at, _), earlier) = self.failures.split_last()?;
        pause(earlier.len(), *failed_at, now)
    }
}

/// What is left of the pause after a failure that followed `earlier` others.
pub fn pause(earlier: usize, failed_at: Timestamp, now: Timestamp) -> Option<Duration> {
    time_left(failed_at, PAUSES[earlier.min(PAUSES.len() - 1)], now)
}
