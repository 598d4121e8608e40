//! The stream of changes to applications.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::json;
use skerry_gitops::{APPLICATIONS, Application};
use skerry_reconcile::{Key, Subscription};
use tokio::sync::Notify;

use super::selection::{Selection, may_see};
use super::{Target, parse, view};
use crate::call::Call;
use crate::message::{Fields, Frames, Payload};
use crate::status::Result;

const WATCH: &[&str] = &["watch", "get"];

struct Change {
    app: Arc<Application>,
    exists: bool,
}

/// The newest change to each application, by uid. A slow reader thus skips states and holds up nobody.
#[derive(Default)]
struct Inbox {
    changes: Mutex<HashMap<Arc<str>, Change>>,
    filled: Notify,
}

struct Watch {
    call: Call,
    selection: Arc<Selection>,
    /// The one application that is watched, if the request names one.
    only: Option<Key>,
    inbox: Arc<Inbox>,
    /// Taken from the inbox, the oldest last.
    due: Vec<Change>,
    /// The uids of the applications that the client knows.
    known: HashSet<Arc<str>>,
    _subscription: Subscription,
}

pub async fn watch(call: Call) -> Result<Frames> {
    let mut query = call.message.clone();
    let only = Some(Target::of(&query).key).filter(|key| !key.name.is_empty());
    if let Some(key) = &only {
        call.require(WATCH, &APPLICATIONS, key)?;
        query["appNamespace"] = (*key.namespace).into();
    }
    let watch = Watch::start(call, Selection::of(query)?, only);
    Ok(stream::unfold(watch, async |mut watch| Some((watch.next().await, watch))).boxed())
}

impl Watch {
    fn start(call: Call, selection: Selection, only: Option<Key>) -> Self {
        let (selection, inbox) = (Arc::new(selection), Arc::<Inbox>::default());
        let _subscription = subscribe(&call, selection.clone(), inbox.clone());
        let mut watch = Self { call, selection, only, inbox, due: Vec::new(), known: HashSet::new(), _subscription };
        match &watch.only {
            Some(key) if watch.inbox.changes.lock().is_empty() => {
                watch.due.extend(watch.call.server.tombstones.find(key).map(|app| Change { app, exists: false }));
            }
            Some(_) => {}
            None => watch.skip_up_to(watch.call.message.text("resourceVersion").parse().unwrap_or(0)),
        }
        watch
    }

    /// Leaves out what the client has from a list.
    fn skip_up_to(&mut self, version: u64) {
        let mut changes = self.inbox.changes.lock();
        let listed = changes.extract_if(|_, change| change.exists && change.app.meta.resource_version <= version);
        self.known.extend(listed.filter(|(_, change)| self.selection.matches(&change.app)).map(|(uid, _)| uid));
    }

    async fn next(&mut self) -> Result<Payload> {
        loop {
            let change = self.next_change().await;
            self.call = self.call.renewed().await?;
            if let Some(key) = &self.only {
                self.call.require(WATCH, &APPLICATIONS, key)?;
            }
            if let Some(kind) = self.event_type(&change) {
                let mut event = json!({"type": kind});
                event["application"] = view::of(&self.call, &change.app);
                return Ok(event.into());
            }
        }
    }

    async fn next_change(&mut self) -> Change {
        loop {
            if let Some(change) = self.due.pop() {
                return change;
            }
            self.inbox.filled.notified().await;
            self.due.extend(self.inbox.changes.lock().drain().map(|(_, change)| change));
            self.due.sort_by_key(|change| Reverse(change.app.meta.resource_version));
        }
    }

    /// An application that leaves the selection is deleted, as far as the client is concerned.
    fn event_type(&mut self, Change { app, exists }: &Change) -> Option<&'static str> {
        let was_known = self.known.remove(&app.meta.uid);
        if !may_see(&self.call, "watch", app) {
            return None;
        }
        let is_selected = self.selection.matches(app) && self.call.server.delivery.counts(app);
        if is_selected && *exists {
            self.known.insert(app.meta.uid.clone());
            return Some(if was_known { "MODIFIED" } else { "ADDED" });
        }
        (was_known || is_selected).then_some("DELETED")
    }
}

fn subscribe(call: &Call, selection: Arc<Selection>, inbox: Arc<Inbox>) -> Subscription {
    let applications = call.server.delivery.applications();
    let cache = applications.clone();
    applications.subscribe(move |change| {
        if selection.names(change.object) {
            let cached = cache.get(&change.object.meta.key()).filter(|held| held.meta.uid == change.object.meta.uid);
            let newest = Change { app: cached.unwrap_or_else(|| copy(change.object)), exists: change.new.is_some() };
            inbox.changes.lock().insert(change.object.meta.uid.clone(), newest);
            inbox.filled.notify_one();
        }
    })
}

fn copy(deleted: &Application) -> Arc<Application> {
    Arc::new(parse(&deleted.to_value()).expect("it has been read before"))
}
