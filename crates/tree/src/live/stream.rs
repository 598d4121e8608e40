//! One reader's stream of trees. A tree is built only when the reader asks, so a slow one has no backlog.

use std::{sync::Arc, time::Duration};

use futures::{FutureExt, StreamExt, future::select_all, stream::BoxStream};
use skerry_reconcile::Key;
use tokio::{sync::watch, time::Instant};

use super::shared::Shared;
use crate::{Filter, Tree};

/// After a tree has been built, further changes gather for this long. A lone change finds the pause over.
const SHORTEST_PAUSE: Duration = Duration::from_millis(3);
/// The pause is at least this many times the building, so a large application cannot keep the cache locked.
const PAUSE_PER_WORK: u32 = 10;

pub fn trees(shared: Arc<Shared>, app: &Key, filter: Filter) -> BoxStream<'static, Tree> {
    let mut changes = shared.tree_signals.subscribe(app);
    changes.mark_changed();
    let reader = Reader { shared, app: app.clone(), filter, changes, hosts: Vec::new(), last: None, rest_until: None };
    futures::stream::unfold(reader, |mut reader| async { Some((reader.next().await?, reader)) }).fuse().boxed()
}

struct Reader {
    shared: Arc<Shared>,
    app: Key,
    filter: Filter,
    /// Closed when the application is forgotten.
    changes: watch::Receiver<()>,
    /// Of the nodes that its pods are on, which neighbours change too.
    hosts: Vec<watch::Receiver<()>>,
    last: Option<Tree>,
    rest_until: Option<Instant>,
}

impl Reader {
    async fn next(&mut self) -> Option<Tree> {
        loop {
            self.changed().await;
            if let Some(deadline) = self.rest_until.filter(|deadline| *deadline > Instant::now()) {
                tokio::time::sleep_until(deadline).await;
            }
            self.changes.has_changed().ok()?;
            if let Some(tree) = self.build().filter(|tree| self.last.as_ref() != Some(tree)) {
                self.last = Some(tree.clone());
                return Some(tree);
            }
        }
    }

    async fn changed(&mut self) {
        let signals = self.hosts.iter_mut().chain([&mut self.changes]);
        let _ = select_all(signals.map(|signal| signal.changed().boxed())).await;
    }

    fn build(&mut self) -> Option<Tree> {
        // Signals follow their change, so any that is cleared or made before the lock is released misses nothing.
        self.changes.mark_unchanged();
        self.hosts.clear();
        let (catalog, state) = (self.shared.catalog(), self.shared.state.read());
        let started = Instant::now();
        let view = state.view(&self.app, &self.filter, |id| catalog.is_watched(id))?;
        self.hosts.extend(view.bound_to.iter().map(|node| self.shared.host_signals.subscribe(node)));
        self.rest_until = Some(Instant::now() + SHORTEST_PAUSE.max(started.elapsed() * PAUSE_PER_WORK));
        Some(view.tree)
    }
}
