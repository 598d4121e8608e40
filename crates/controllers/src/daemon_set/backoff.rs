//! Paces the replacement of pods that have ended, so that a node which rejects them is not flooded.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use jiff::Timestamp;
use skerry_reconcile::Meta;

const FIRST: Duration = Duration::from_secs(1);
const LONGEST: Duration = Duration::from_secs(15 * 60);

/// Of one DaemonSet.
#[derive(Default)]
pub struct Backoff {
    generation: (Arc<str>, i64),
    /// For each node, its last replacement and the pause after that.
    nodes: HashMap<Arc<str>, (Timestamp, Duration)>,
}

impl Backoff {
    /// Starts afresh when the spec changes, and for each node that has long been quiet.
    pub fn expire(&mut self, set: &Meta, now: Timestamp) {
        let generation = (set.uid.clone(), set.generation);
        self.nodes.retain(|_, (last, _)| generation == self.generation && since(*last, now) < LONGEST * 2);
        self.generation = generation;
    }

    /// Counts a replacement on the node, or says how long it has to wait.
    pub fn attempt(&mut self, node: &Arc<str>, now: Timestamp) -> Result<(), Duration> {
        let pause = match self.nodes.get(node) {
            Some((last, pause)) if since(*last, now) < *pause => return Err(*pause - since(*last, now)),
            Some((_, pause)) => (*pause * 2).min(LONGEST),
            None => FIRST,
        };
        self.nodes.insert(node.clone(), (now, pause));
        Ok(())
    }
}

fn since(then: Timestamp, now: Timestamp) -> Duration {
    now.duration_since(then).try_into().unwrap_or_default()
}
