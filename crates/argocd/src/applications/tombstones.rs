//! `argocd app delete --wait` starts its watch after the deletion, and waits for ever unless that watch reports it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use skerry_gitops::Application;
use skerry_reconcile::Key;

const CAPACITY: usize = 64;
const LIFETIME: Duration = Duration::from_secs(30);

/// The applications that were last deleted through this API.
#[derive(Default)]
pub struct Tombstones(Mutex<VecDeque<(Instant, Arc<Application>)>>);

impl Tombstones {
    pub fn add(&self, app: Arc<Application>) {
        let mut recent = self.0.lock();
        recent.retain(|(deleted, _)| deleted.elapsed() < LIFETIME);
        recent.truncate(CAPACITY - 1);
        recent.push_front((Instant::now(), app));
    }

    pub fn find(&self, key: &Key) -> Option<Arc<Application>> {
        let recent = self.0.lock();
        let found = recent.iter().find(|(deleted, app)| app.meta.key() == *key && deleted.elapsed() < LIFETIME);
        found.map(|(_, app)| app.clone())
    }
}
