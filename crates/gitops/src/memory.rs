//! What the controller remembers of an application between reconciles. All of it can be worked out again.

use std::{sync::Arc, time::Instant};

use foldhash::HashMap;
use parking_lot::Mutex;
use skerry_tree::ObjectId;
use tokio::sync::watch;

use crate::target::Rendition;

#[derive(Default)]
pub struct Memory {
    pub uid: Arc<str>,
    /// Held while the repositories are asked.
    pub fetching: tokio::sync::Mutex<()>,
    pub target: Mutex<Target>,
    /// The manifests of the running sync.
    pub syncing: Mutex<Option<Arc<Rendition>>>,
    /// Whether each object was in sync, with a hash of all that this depended on.
    pub verdicts: Mutex<HashMap<ObjectId, (u64, bool)>>,
    /// A hash of what the tree was last told.
    pub declared: Mutex<Option<u64>>,
    /// Whether the status has been written since the server started.
    pub is_settled: watch::Sender<bool>,
}

#[derive(Default)]
pub struct Target {
    pub rendition: Option<Arc<Rendition>>,
    /// The rendition shows the repositories as they were at this time or later.
    pub as_of: Option<Instant>,
    /// What `as_of` should reach.
    pub wanted: Option<Instant>,
    /// When the refresh annotation was first seen.
    pub refresh: Option<Instant>,
    /// Whether to render again although nothing has changed.
    pub is_hard: bool,
    pub failures: u32,
}
